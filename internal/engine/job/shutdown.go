package job

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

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
	if errors.Is(err, model.ErrCancelled) {
		return err
	}
	select {
	case <-host.Terminated():
		return errShutDown
	default:
		return err
	}
}

func diedOfTermination(process *os.ProcessState) bool {
	status, ok := process.Sys().(syscall.WaitStatus)
	return ok && status.Signaled() && (status.Signal() == syscall.SIGTERM || status.Signal() == syscall.SIGHUP)
}
