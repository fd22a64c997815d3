package launch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/lease"
	"github.com/drover-cli/drover/internal/sys/wakeup"
)

// Scope is the folder of something that owns launches: a run, or a tree of
// sessions. Through it any process can wait for all their keepers or cancel
// them, without reading their records and without their driver.
type Scope string

func (s Scope) path(name string) string { return filepath.Join(string(s), name) }

// busyLock is shared by every living keeper of the scope.
func (s Scope) busyLock() string { return s.path("keepers.lock") }

// Busy reports whether any keeper of the scope is alive.
func (s Scope) Busy() bool { return lease.Shared(s.busyLock()) }

// AwaitIdle returns once no keeper of the scope is alive. It is for a caller that
// starts no driver meanwhile, so a worker that waits for one is suspended.
func (s Scope) AwaitIdle(ctx context.Context) error {
	if !s.Busy() {
		return nil
	}
	// Without this lock, for want of disk space, the wait is still right for all other workers.
	if waiting, err := lease.Share(ctx, s.driverlessLock()); err == nil {
		defer waiting.Release()
	}
	return lease.AwaitFree(ctx, s.busyLock())
}

// driverlessLock is shared by everyone in AwaitIdle.
func (s Scope) driverlessLock() string { return s.path("driverless.lock") }

func (s Scope) driverless() bool { return lease.Shared(s.driverlessLock()) }

// CancelMarker is the file whose existence cancels the whole scope.
func (s Scope) CancelMarker() string { return s.path("cancelled") }

// Cancel ends the scope's workers and bars new ones until Uncancel.
func (s Scope) Cancel() error { return s.Raise(s.CancelMarker()) }

// Cancelled reports whether Cancel is in force.
func (s Scope) Cancelled() bool { return durable.Exists(s.CancelMarker()) }

// Uncancel lets the scope start workers again.
func (s Scope) Uncancel() error {
	crash.Point("before uncancel")
	defer crash.Point("after uncancel")
	err := os.Remove(s.CancelMarker())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("lift the cancellation: %w", err)
	}
	return durable.Sync(string(s))
}

// Raise creates a marker and wakes everyone in the scope to look at it.
func (s Scope) Raise(marker string) error {
	if err := durable.Mark(marker); err != nil {
		return err
	}
	s.Wake()
	return nil
}

// Wake signals every listener in the scope.
func (s Scope) Wake() { wakeup.SignalAll(string(s)) }

// Listen receives the signals of Wake, through a FIFO with a name of the listener's own.
func (s Scope) Listen(name string) (*wakeup.Listener, error) { return wakeup.Listen(s.fifoPath(name)) }

func (s Scope) fifoPath(name string) string { return s.path(name + fifoSuffix) }

// LogPath is where drover's own processes in the scope write their diagnostics.
func (s Scope) LogPath() string { return s.path("drover.log") }

// OpenLog opens LogPath for a child process's stderr.
func (s Scope) OpenLog() (*os.File, error) {
	log, err := os.OpenFile(s.LogPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open drover's log: %w", err)
	}
	return log, nil
}
