package app

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/state"
	"github.com/drover-cli/drover/internal/workspace"
)

// Occasion is why the on_finish command is called. It gets it as DROVER_EVENT.
type Occasion string

// The occasions.
const (
	OnFinished  Occasion = "finished"
	OnAttention Occasion = "attention"
	OnHold      Occasion = "hold"
)

// notifyTimeout keeps a hung on_finish command from holding up the invocation.
const notifyTimeout = time.Minute

// Summarizer gives the summaries of an Invocation.
type Summarizer interface {
	Status(ctx context.Context) (model.Summary, error)
	Summary(ctx context.Context) (model.Summary, error)
}

// Notifier calls the workspace's on_finish command, one call after another and
// beside the work. A failure is only ever a note. One goroutine uses it.
type Notifier struct {
	root    string
	state   state.Dir
	command []string
	work    Summarizer
	observe func(Event)
	// last is closed when the latest call has ended.
	last chan struct{}
}

// NewNotifier reads the on_finish command from the workspace's settings. The state folder must exist.
func NewNotifier(ws workspace.Workspace, dir state.Dir, work Summarizer, observe func(Event)) *Notifier {
	settings, err := ws.Config()
	if err != nil {
		observe(Event{Note: "on_finish is not called: " + err.Error()})
	}
	last := make(chan struct{})
	close(last)
	return &Notifier{root: ws.Root, state: dir, command: settings.OnFinish, work: work, observe: observe, last: last}
}

// Notify queues a call with the summary of this moment.
func (n *Notifier) Notify(ctx context.Context, occasion Occasion) {
	if len(n.command) == 0 {
		return
	}
	summary, err := n.saveSummary(ctx, occasion)
	if err != nil {
		n.observe(Event{Note: "on_finish failed: " + err.Error()})
		return
	}
	previous := n.last
	done := make(chan struct{})
	n.last = done
	go func() {
		defer close(done)
		defer summary.Close()
		<-previous
		if err := n.call(ctx, occasion, summary); err != nil {
			n.observe(Event{Note: "on_finish failed: " + err.Error()})
		}
	}()
}

// Wait returns when all calls have ended.
func (n *Notifier) Wait() { <-n.last }

// saveSummary keeps the summary in a nameless file until its call, because it may be large.
func (n *Notifier) saveSummary(ctx context.Context, occasion Occasion) (*os.File, error) {
	summarize := n.work.Status
	if occasion == OnFinished {
		summarize = n.work.Summary
	}
	summary, err := summarize(ctx)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(string(n.state), "summary")
	if err != nil {
		return nil, fmt.Errorf("save the summary: %w", err)
	}
	_ = os.Remove(file.Name())
	if err := summary.WriteJSON(file); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("save the summary: %w", err)
	}
	return file, nil
}

func (n *Notifier) call(ctx context.Context, occasion Occasion, summary *os.File) error {
	if _, err := summary.Seek(0, io.SeekStart); err != nil {
		return fmt.Errorf("read the saved summary: %w", err)
	}
	slog.Debug("call on_finish", "event", occasion)
	ctx, cancel := context.WithTimeout(ctx, notifyTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, n.command[0], n.command[1:]...)
	cmd.Dir = n.root
	cmd.Stdin = summary
	cmd.Env = append(cmd.Environ(), "DROVER_EVENT="+string(occasion))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = time.Second
	out, err := cmd.CombinedOutput()
	// A command that succeeds may leave a process behind that keeps its output open.
	if cmd.ProcessState != nil && cmd.ProcessState.Success() {
		return nil
	}
	return fmt.Errorf("%w: %.300s", err, bytes.TrimSpace(out))
}
