package local

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/drover-cli/drover/internal/app"
)

func oneAtATime(observe func(app.Event)) func(app.Event) {
	var mu sync.Mutex
	return func(event app.Event) {
		mu.Lock()
		defer mu.Unlock()
		observe(event)
	}
}

func (c *Controller) reportHolds(ctx context.Context) {
	// Children that cannot read the ledger report it; here it is only news.
	holds, _ := c.queue.Ledger.Holds(ctx)
	was := c.holds
	c.holds = map[string]time.Time{}
	for _, hold := range holds {
		until, known := was[hold.Profile]
		if c.holds[hold.Profile] = hold.Until; !until.Equal(hold.Until) {
			c.observe(app.Event{Note: hold.String()})
		}
		if delete(was, hold.Profile); !known {
			c.notifier.notify(ctx, eventHold)
		}
	}
	for profile := range was {
		c.observe(app.Event{Note: "the hold on profile " + profile + " is lifted"})
	}
}

// The values of DROVER_EVENT for the on_finish command.
const (
	eventFinished  = "finished"
	eventAttention = "attention"
	eventHold      = "hold"
)

// notifyTimeout keeps a hung on_finish command from holding the controller.
const notifyTimeout = time.Minute

// notifier calls the workspace's on_finish command, one call after another and
// beside the queue's work. Its failure is only ever a note.
type notifier struct {
	controller *Controller
	command    []string
	last       chan struct{}
}

func (c *Controller) newNotifier() *notifier {
	settings, err := c.queue.Workspace.Config()
	if err != nil {
		c.observe(app.Event{Note: "on_finish is not called: " + err.Error()})
	}
	n := &notifier{controller: c, command: settings.OnFinish, last: make(chan struct{})}
	close(n.last)
	return n
}

func (n *notifier) notify(ctx context.Context, event string) {
	if len(n.command) == 0 {
		return
	}
	// The summary is of this moment, and waits in a file because it may be large.
	summary, err := n.saveSummary(ctx, event)
	before, done := n.last, make(chan struct{})
	n.last = done
	go func() {
		defer close(done)
		if <-before; err == nil {
			err = n.call(ctx, event, summary)
		}
		if err != nil {
			n.controller.observe(app.Event{Note: "on_finish failed: " + err.Error()})
		}
	}()
}

func (n *notifier) wait() { <-n.last }

func (n *notifier) saveSummary(ctx context.Context, event string) (*os.File, error) {
	summarise := n.controller.Status
	if event == eventFinished {
		summarise = n.controller.Summary
	}
	summary, err := summarise(ctx)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(string(n.controller.queue.State), "summary")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name())
	if err = summary.WriteJSON(file); err == nil {
		_, err = file.Seek(0, 0)
	}
	return file, err
}

func (n *notifier) call(ctx context.Context, event string, summary *os.File) error {
	defer summary.Close()
	ctx, cancel := context.WithTimeout(ctx, notifyTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, n.command[0], n.command[1:]...)
	cmd.Dir, cmd.Stdin = n.controller.queue.Workspace.Root, summary
	cmd.Env = append(cmd.Environ(), "DROVER_EVENT="+event)
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, time.Second
	if out, err := cmd.CombinedOutput(); err != nil && (cmd.ProcessState == nil || !cmd.ProcessState.Success()) {
		return fmt.Errorf("%w: %.300s", err, bytes.TrimSpace(out))
	}
	return nil
}
