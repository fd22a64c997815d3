package launch

import (
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"syscall"
	"time"

	"github.com/drover-cli/drover/internal/sys/lease"
)

// TrimmerRole is the hidden command under which the drover binary runs TrimOrphan.
const TrimmerRole = "__trim"

// StartTrimmer has a process of its own bound the logs of a worker that has outlived its keeper.
func (l Launch) StartTrimmer(drover string) error {
	if len(l.Processes()) == 0 {
		return nil
	}
	trimmer := exec.Command(drover, TrimmerRole, string(l))
	trimmer.Dir = "/"
	trimmer.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := trimmer.Start(); err != nil {
		return fmt.Errorf("start trimming an orphan's logs: %w", err)
	}
	go func() { _ = trimmer.Wait() }()
	return nil
}

// TrimOrphan bounds an unsettled launch's logs until its processes are gone. It is not
// the worker's parent and cannot see how it ends, so the launch stays unsettled.
func TrimOrphan(l Launch, secrets []string, watcher Watcher) error {
	lock, err := lease.Try(l.path("trimmer.lock"))
	if errors.Is(err, lease.ErrHeld) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("lock an orphan's logs: %w", err)
	}
	defer lock.Release()
	reservation, err := l.readReservation()
	if err != nil {
		return err
	}
	logs, err := l.openLogs(reservation, newMasker(secrets), watcher)
	if err != nil {
		return err
	}
	stop := logs.maintain()
	defer stop()
	for len(l.Survivors()) > 0 {
		select {
		case <-time.After(checkEvery):
		case err := <-logs.flooded:
			slog.Debug("killing an orphan that floods its log", "launch", l, "error", err)
			for _, process := range l.Processes() {
				_ = syscall.Kill(process.PID, syscall.SIGKILL)
			}
		}
	}
	return nil
}
