package launch

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/drover-cli/drover/internal/engine/mailbox"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/host"
	"github.com/drover-cli/drover/internal/sys/lease"
	"github.com/drover-cli/drover/internal/sys/wakeup"
)

// ExitDiskFault is the status with which drover's own processes report a disk
// fault, since they may be unable to write it anywhere. It is EX_IOERR.
const ExitDiskFault = 74

type keeper struct {
	launch      Launch
	reservation Reservation
	masker      *masker
	logs        *logs
	wakeups     *wakeup.Listener
	signals     chan os.Signal
}

// Keep is the keeper process: it starts the reserved worker, sees every
// descendant out, and writes the settlement.
func Keep(l Launch, watcher Watcher) error {
	launchLock, busyLock := lease.Inherit(3), lease.Inherit(4)
	defer runtime.KeepAlive(launchLock)
	defer runtime.KeepAlive(busyLock)

	k, err := newKeeper(l)
	if err != nil {
		return err
	}
	if durable.Exists(l.Mailbox()) {
		presence, err := mailbox.Keep(l.Mailbox())
		if err != nil {
			return fmt.Errorf("listen in the worker's mailbox: %w", err)
		}
		defer presence.Close()
	}
	files, err := l.openStreams()
	if err != nil {
		return err
	}
	k.logs, err = l.openLogs(k.reservation, k.masker, watcher)
	if err != nil {
		return err
	}
	if err := l.reserveSettlement(); err != nil {
		return err
	}
	if err := durable.Mark(l.startedMark()); err != nil {
		// No worker was started, so the mark would only raise a false doubt.
		_ = os.Remove(l.startedMark())
		return fmt.Errorf("mark the launch as started: %w", err)
	}
	settlement := k.work(files)
	crash.Point("after worker ended")
	slog.Debug("the worker ended", "launch", l, "end", settlement.End, "exit_code", settlement.ExitCode)
	return k.settle(settlement)
}

// newKeeper takes what the driver handed over, and makes this process the worker's keeper.
func newKeeper(l Launch) (*keeper, error) {
	k := &keeper{launch: l, signals: make(chan os.Signal, 1)}
	signal.Notify(k.signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	var secrets []string
	if err := json.Unmarshal([]byte(os.Getenv(secretsVariable)), &secrets); err != nil {
		return nil, fmt.Errorf("a keeper is started by drover alone: %w", err)
	}
	k.masker = newMasker(secrets)
	if err := os.Unsetenv(secretsVariable); err != nil {
		return nil, fmt.Errorf("hide the secrets from the worker: %w", err)
	}
	if err := os.Setenv(markerVariable, l.ID()); err != nil {
		return nil, fmt.Errorf("mark the worker's environment: %w", err)
	}
	if err := host.AdoptOrphans(); err != nil {
		return nil, fmt.Errorf("become the parent of the worker's orphans: %w", err)
	}
	var err error
	k.reservation, err = l.readReservation()
	if err != nil {
		return nil, err
	}
	// Only the settlement removes this FIFO, so one without a listener shows that a keeper died.
	k.wakeups, err = k.reservation.Scope.Listen(l.ID())
	if err != nil {
		return nil, fmt.Errorf("listen for cancellation: %w", err)
	}
	return k, nil
}

// settle waits out a full disk, since the answer is paid for and someone will make room.
// It gives up after an I/O error, when a second sync can succeed with the data lost.
func (k *keeper) settle(settlement Settlement) error {
	for try := 1; ; try++ {
		err := k.launch.settle(k.reservation, settlement, k.masker)
		if !model.IsDiskFault(err) || errors.Is(err, syscall.EIO) {
			return err
		}
		if try == 1 {
			fmt.Fprintln(os.Stderr, "waiting for the disk, to settle a launch:", err)
		}
		time.Sleep(time.Second)
	}
}

// openStreams gives the worker files, not pipes, so that it outlives its keeper.
func (l Launch) openStreams() ([]*os.File, error) {
	stdin, err := os.Open(l.Stdin())
	if err != nil {
		return nil, fmt.Errorf("open the worker's input: %w", err)
	}
	files := []*os.File{stdin}
	for _, path := range []string{l.Stdout(), l.Stderr()} {
		log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return nil, fmt.Errorf("open the worker's log: %w", err)
		}
		files = append(files, log)
	}
	return files, nil
}
