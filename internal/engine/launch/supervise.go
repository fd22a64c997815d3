package launch

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/drover-cli/drover/internal/engine/mailbox"
	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/host"
	"github.com/drover-cli/drover/internal/sys/logfile"
)

const (
	// lingerGrace is how long a worker may take to exit after its final event.
	lingerGrace = 3 * time.Second
	// checkEvery paces the keeper's check of its worker's progress.
	checkEvery = 500 * time.Millisecond
	// These are how long a keeper waits for a signal of its own after its worker has died of
	// SIGTERM, and after any other failure. Some workers catch the signal and exit with 1.
	terminationGrace = 2 * time.Second
	failureGrace     = 50 * time.Millisecond
)

// work runs the worker and returns when none of its processes is left.
func (k *keeper) work(files []*os.File) Settlement {
	if end := k.requestedEnd(); end != "" {
		return Settlement{End: end, ExitCode: -1}
	}
	worker, err := k.startWorker(files)
	if err != nil {
		// The program itself has been found, so these two speak of its interpreter.
		if errors.Is(err, syscall.ENOEXEC) || errors.Is(err, syscall.ENOENT) {
			err = fmt.Errorf("%w; a script must begin with a #! line that names an installed program", err)
		}
		return Settlement{End: Unstartable, ExitCode: -1, Message: err.Error()}
	}
	tree := watchTree(worker.Pid)
	crash.Point("after start worker")
	slog.Debug("started the worker", "launch", k.launch, "pid", worker.Pid)
	stopMaintaining := k.logs.maintain()
	settlement := k.supervise(tree)
	tree.end()
	stopMaintaining()
	settlement.DiskFull = k.logs.sawFullDisk.Load() && k.mayHaveLostAWrite(settlement)
	return settlement
}

func (k *keeper) startWorker(files []*os.File) (worker *os.Process, err error) {
	argv := k.reservation.Argv
	attributes := &os.ProcAttr{Dir: k.reservation.Dir, Files: files, Sys: &syscall.SysProcAttr{Setsid: true}}
	err = host.WithUsualTimers(func() error {
		worker, err = os.StartProcess(argv[0], argv, attributes)
		return err //nolint:wrapcheck // see below
	})
	return worker, err //nolint:wrapcheck // it names the program and the step, and is shown as it is
}

// mayHaveLostAWrite reports whether a full disk may account for what the worker left.
func (k *keeper) mayHaveLostAWrite(settlement Settlement) bool {
	// A plain program's output is taken as it is, and few programs notice a failed write.
	if settlement.ExitCode != 0 || k.reservation.Harness == "" {
		return true
	}
	// A paid reply is doubted only if it ends where a full disk would have ended it.
	return k.reservation.StdoutData > 0 && k.logs.printed.Load()%logfile.Block == 0
}

// supervise returns when the worker has exited, or must be ended.
func (k *keeper) supervise(tree *processTree) Settlement {
	// Time spent waiting for a delegated child is not the worker's own.
	began := time.Now()
	worked := func() time.Duration { return time.Since(began) - mailbox.Waited(k.launch.Mailbox()) }

	var deadline <-chan time.Time
	if k.reservation.Timeout > 0 {
		deadline = time.After(k.reservation.Timeout)
	}
	check := time.Tick(checkEvery)
	silence := silenceWatch{stall: k.reservation.Stall}
	for {
		var end End
		select {
		case settlement := <-tree.workerExited:
			if !k.signalFollows(settlement) {
				return settlement
			}
			end = Suspended
		case <-k.signals:
			end = Suspended
		case err := <-k.logs.flooded:
			return Settlement{End: Flooded, ExitCode: -1, Message: err.Error()}
		case <-k.wakeups.Signals:
			end = k.requestedEnd()
		case <-deadline:
			if left := k.reservation.Timeout - worked(); left > 0 {
				deadline = time.After(max(left, checkEvery/5))
			} else {
				end = TimedOut
			}
		case <-check:
			end = silence.verdict(k.observe(worked()))
		}
		if end != "" {
			return Settlement{End: end, ExitCode: -1}
		}
	}
}

// signalFollows reports whether the keeper is signalled soon after its worker has failed. A shutdown
// reaches the two in any order, and the worker is not to blame for it.
func (k *keeper) signalFollows(exit Settlement) bool {
	if exit.ExitCode == 0 {
		return false
	}
	wait := failureGrace
	if exit.ExitCode == 128+int(syscall.SIGTERM) {
		wait = terminationGrace
	}
	select {
	case <-k.signals:
		return true
	case <-time.After(wait):
		return false
	}
}

// observation is what the keeper sees of its worker at one moment.
type observation struct {
	// worked is the time since the start, without that spent waiting for delegated children.
	worked time.Duration
	// printed is the size of stdout.
	printed int64
	// final says that stdout ends in a terminal event.
	final bool
	// stranded says that the worker waits on a delegation, and no driver will come to answer it.
	stranded bool
}

func (k *keeper) observe(worked time.Duration) observation {
	return observation{
		worked: worked, printed: k.logs.printed.Load(), final: k.logs.final.Load(),
		stranded: mailbox.Unserved(k.launch.Mailbox()) && k.reservation.Scope.driverless(),
	}
}

// silenceWatch decides when a worker that prints nothing more is to be ended.
type silenceWatch struct {
	// stall is how long a worker may stay silent; 0 means for ever.
	stall time.Duration
	// last is the latest observation in which stdout had changed.
	last observation
}

// verdict returns how the launch ends, or "" if it goes on.
func (w *silenceWatch) verdict(now observation) End {
	silent := now.worked - w.last.worked
	switch {
	case now.stranded:
		return Suspended
	case now.printed != w.last.printed:
		w.last = now
	case now.final && silent >= lingerGrace:
		return Lingered
	case w.stall > 0 && silent >= w.stall:
		return Stalled
	}
	return ""
}

// requestedEnd returns the end that a marker file asks for, or "".
func (k *keeper) requestedEnd() End {
	switch {
	case k.reservation.Scope.Cancelled() || slices.ContainsFunc(k.reservation.CancelMarkers, durable.Exists):
		return Cancelled
	case durable.Exists(k.launch.suspendMark()):
		return Suspended
	}
	return ""
}
