package job

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/host"
)

// A machine that shuts down sends SIGTERM to every process, and SIGKILL some time later. Nothing may be started
// again in between, since it would be killed with no witness.

// signalSpread is how long after another process this one may get its SIGTERM.
const signalSpread = 2 * time.Second

var errShutDown = model.Haltf(model.Interrupted, "interrupted by a shutdown; it goes on from where it was")

// isShutdown is for when SIGTERM has ended a process of the run. It reports whether this process gets one too.
func isShutdown(ctx context.Context) bool {
	select {
	case <-host.Terminated():
		return true
	case <-ctx.Done():
		return true
	case <-time.After(signalSpread):
		return false
	}
}

// unlessTerminated excuses an error that may come of a shutdown, such as the end of a git that reads the results.
// If it does not, the next entry meets it again.
func unlessTerminated(err error) error {
	if errors.Is(err, model.ErrCancelled) || host.TerminatedAt().IsZero() {
		return err
	}
	return errShutDown
}

// mayBeShuttingDown reports whether this process has had SIGTERM, unless the run's install went on
// undisturbed, which shows that the others have not.
func (j Job) mayBeShuttingDown() bool {
	at := host.TerminatedAt()
	if at.IsZero() {
		return false
	}
	install, _ := j.Install().Read() // an unreadable record shows nothing
	return install.Settlement.End != launch.Exited || install.Settlement.At.Before(at)
}

func diedOfTermination(process *os.ProcessState) bool {
	status, ok := process.Sys().(syscall.WaitStatus)
	return ok && status.Signaled() && (status.Signal() == syscall.SIGTERM || status.Signal() == syscall.SIGHUP)
}
