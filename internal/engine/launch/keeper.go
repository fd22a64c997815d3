package launch

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/drover-cli/drover/internal/engine/mailbox"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/host"
	"github.com/drover-cli/drover/internal/sys/lease"
	"github.com/drover-cli/drover/internal/sys/logfile"
	"github.com/drover-cli/drover/internal/sys/wakeup"
)

// ExitDiskFault is the status with which drover's own processes report a disk
// fault, since they may be unable to write it anywhere. It is EX_IOERR.
const ExitDiskFault = 74

const (
	// lingerGrace is how long a worker may take to exit after its final event.
	lingerGrace = 3 * time.Second
	// lookEvery paces the keeper's look at its worker's progress.
	lookEvery = 500 * time.Millisecond
)

type keeper struct {
	launch      Launch
	reservation Reservation
	masker      *masker
	logs        *logs
	bell        *wakeup.Listener
	signals     chan os.Signal
}

// Keep is the keeper process: it starts the reserved worker, sees every
// descendant out, and writes the settlement.
func Keep(l Launch, watcher Watcher) error {
	launchLock, busyLock := lease.Inherit(3), lease.Inherit(4)
	defer runtime.KeepAlive(launchLock)
	defer runtime.KeepAlive(busyLock)

	k := keeper{launch: l, signals: make(chan os.Signal, 1)}
	signal.Notify(k.signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	var secrets []string
	if err := json.Unmarshal([]byte(os.Getenv(secretsVariable)), &secrets); err != nil {
		return fmt.Errorf("a keeper is started by drover alone: %w", err)
	}
	k.masker = newMasker(secrets)
	err := errors.Join(os.Unsetenv(secretsVariable), os.Setenv(markerVariable, l.ID()), host.AdoptOrphans())
	if err != nil {
		return err
	}
	if k.reservation, _, err = durable.ReadJSON[Reservation](l.reservation()); err != nil {
		return err
	}
	// The bell stays up unless the launch is settled: see Scope.SignsOfDoubt.
	if k.bell, err = k.reservation.Scope.Listen(l.ID()); err != nil {
		return err
	}
	if durable.Exists(l.Mailbox()) {
		presence, err := mailbox.Keep(l.Mailbox())
		if err != nil {
			return err
		}
		defer presence.Close()
	}
	files, err := l.openStreams()
	if err != nil {
		return err
	}
	if k.logs, err = l.openLogs(k.reservation, k.masker, watcher); err != nil {
		return err
	}
	if err := l.reserveSettlement(); err != nil {
		return err
	}
	if err := durable.Mark(l.startedMark()); err != nil {
		// No worker was started, so the mark would only raise a false doubt.
		_ = os.Remove(l.startedMark())
		return err
	}
	settlement := k.work(files)
	crash.Point("after worker ended")
	for told := false; ; told = true {
		// An answer in hand is worth waiting for: someone will make room. Not so
		// after an I/O error, when a second sync can succeed with the data lost.
		err := l.settle(k.reservation, settlement, k.masker)
		if !model.IsDiskFault(err) || errors.Is(err, syscall.EIO) {
			return err
		}
		if !told {
			fmt.Fprintln(os.Stderr, "waiting for the disk, to settle a launch:", err)
		}
		time.Sleep(time.Second)
	}
}

// openStreams gives the worker files, not pipes, so that it outlives its keeper.
func (l Launch) openStreams() ([]*os.File, error) {
	const logFlags = os.O_WRONLY | os.O_CREATE | os.O_APPEND
	stdin, errIn := os.Open(l.Stdin())
	stdout, errOut := os.OpenFile(l.Stdout(), logFlags, 0o600)
	stderr, errErr := os.OpenFile(l.Stderr(), logFlags, 0o600)
	return []*os.File{stdin, stdout, stderr}, errors.Join(errIn, errOut, errErr)
}

// work runs the worker and returns when none of its processes is left.
func (k *keeper) work(files []*os.File) Settlement {
	if end := k.calledOff(); end != "" {
		return Settlement{End: end, ExitCode: -1}
	}
	family, err := startFamily(k.reservation.Argv, k.reservation.Dir, files)
	if err != nil {
		// The program itself has been found, so these two speak of its interpreter.
		if errors.Is(err, syscall.ENOEXEC) || errors.Is(err, syscall.ENOENT) {
			err = fmt.Errorf("%w; a script must begin with a #! line that names an installed program", err)
		}
		return Settlement{End: Unstartable, ExitCode: -1, Message: err.Error()}
	}
	crash.Point("after start worker")
	stopTending := k.logs.tend()
	settlement := k.supervise(family)
	family.end()
	stopTending()
	settlement.DiskFull = k.logs.sawFullDisk.Load() && k.mayHaveLostAWrite(settlement)
	return settlement
}

// mayHaveLostAWrite reports whether a full disk may account for what the worker left.
func (k *keeper) mayHaveLostAWrite(settlement Settlement) bool {
	// A plain program's output is taken as it is, and few programs notice a failed write.
	if settlement.ExitCode != 0 || k.reservation.Harness == "" {
		return true
	}
	// A paid reply is doubted only if it ends where a full disk would have ended it.
	return k.reservation.StdoutData > 0 && k.logs.heard.Load()%logfile.Block == 0
}

func (k *keeper) supervise(family *family) Settlement {
	// Time spent waiting for a delegated child is not the worker's own.
	began := time.Now()
	worked := func() time.Duration { return time.Since(began) - mailbox.Waited(k.launch.Mailbox()) }

	var deadline <-chan time.Time
	if k.reservation.Timeout > 0 {
		deadline = time.After(k.reservation.Timeout)
	}
	look := time.Tick(lookEvery)
	var heard int64
	var lastHeard time.Duration
	for {
		var end End
		select {
		case settlement := <-family.workerExited:
			return settlement
		case <-k.signals:
			end = Cancelled
		case err := <-k.logs.flooded:
			return Settlement{End: Flooded, ExitCode: -1, Message: err.Error()}
		case <-k.bell.Signals:
			end = k.calledOff()
		case <-deadline:
			if left := k.reservation.Timeout - worked(); left > 0 {
				deadline = time.After(max(left, lookEvery/5))
			} else {
				end = TimedOut
			}
		case <-look:
			before := heard
			heard = k.logs.heard.Load()
			switch now := worked(); {
			case mailbox.Unserved(k.launch.Mailbox()) && k.reservation.Scope.driverless():
				end = Suspended
			case heard != before:
				lastHeard = now
			case k.logs.final.Load() && now-lastHeard >= lingerGrace:
				end = Lingered
			case k.reservation.Stall > 0 && now-lastHeard >= k.reservation.Stall:
				end = Stalled
			}
		}
		if end != "" {
			return Settlement{End: end, ExitCode: -1}
		}
	}
}

func (k *keeper) calledOff() End {
	switch {
	case k.reservation.Scope.Cancelled() || slices.ContainsFunc(k.reservation.CancelMarkers, durable.Exists):
		return Cancelled
	case durable.Exists(k.launch.suspendMark()):
		return Suspended
	}
	return ""
}
