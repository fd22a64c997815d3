package local

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/lease"
	"github.com/drover-cli/drover/internal/sys/logfile"
)

// Detach hands the invocation, and the lock with it, to a process in a session of its
// own that writes to LogPath. The caller must Close c and not Run it.
func (c *Controller) Detach() error {
	config, err := json.Marshal(c.ControllerConfig)
	if err != nil {
		return fmt.Errorf("encode the invocation: %w", err)
	}
	defer c.queue.State.HoldPins(context.Background())()
	drover, err := c.queue.State.PinSelf()
	if err != nil {
		return err
	}
	// A log that keeps its holes is still bounded.
	_ = logfile.Compact(c.queue.LogPath(), logfile.Head)
	log, err := os.OpenFile(c.queue.LogPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return fmt.Errorf("open the controller's log: %w", err)
	}
	defer log.Close()
	detached := exec.Command(drover.Path, app.DetachedRole)
	detached.Dir = c.queue.Workspace.Root
	detached.Stdout, detached.Stderr = log, log
	detached.Env = append(detached.Environ(), "DROVER_STATE="+c.queue.State.Root())
	detached.ExtraFiles = []*os.File{c.lock.File()}
	detached.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// The config may hold credentials, so it goes by pipe and not by argument or file.
	pipe, err := detached.StdinPipe()
	if err != nil {
		return fmt.Errorf("start the detached controller: %w", err)
	}
	if err := detached.Start(); err != nil {
		return fmt.Errorf("start the detached controller: %w", err)
	}
	crash.Point("after start detached controller")
	_, err = pipe.Write(config)
	_ = pipe.Close()
	go func() { _ = detached.Wait() }()
	if err != nil {
		return fmt.Errorf("hand the work to the detached controller: %w", err)
	}
	return nil
}

// TakeOver is the other end of Detach.
func (q *Queue) TakeOver(ctx context.Context, lock *lease.Lease, config io.Reader) (*Controller, error) {
	var given ControllerConfig
	if err := json.NewDecoder(config).Decode(&given); err != nil {
		return nil, fmt.Errorf("read the work to take over: %w", err)
	}
	records, err := q.records(ctx)
	if err != nil {
		return nil, err
	}
	return q.newController(lock, records, given), nil
}
