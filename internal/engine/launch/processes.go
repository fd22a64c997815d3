package launch

import (
	"errors"
	"syscall"
	"time"

	"github.com/drover-cli/drover/internal/sys/host"
)

const (
	// termGrace is how long processes get between SIGTERM and SIGKILL.
	termGrace = 2 * time.Second
	// killEvery repeats SIGKILL for processes forked since the last one.
	killEvery = 20 * time.Millisecond
)

// processTree is a worker and all its descendants. The keeper is their subreaper, so
// "no children left" from wait proves that every one of them has ended.
type processTree struct {
	worker       int
	workerExited chan Settlement
	gone         chan struct{}
}

// watchTree begins to reap a worker that was just started, and its descendants.
func watchTree(worker int) *processTree {
	t := &processTree{worker: worker, workerExited: make(chan Settlement, 1), gone: make(chan struct{})}
	go t.reap()
	return t
}

func (t *processTree) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if errors.Is(err, syscall.ECHILD) {
			close(t.gone)
			return
		}
		if err != nil || pid != t.worker {
			continue
		}
		code := status.ExitStatus()
		if status.Signaled() {
			code = 128 + int(status.Signal())
		}
		select {
		case t.workerExited <- Settlement{End: Exited, ExitCode: code, Signaled: status.Signaled()}:
		default: // a later process has reused the worker's PID
		}
	}
}

// end returns when the whole tree is gone, ending whoever is left.
func (t *processTree) end() {
	// Most workers leave nobody behind, which spares the scan of all processes.
	wait := killEvery
	signal := syscall.SIGTERM
	for {
		select {
		case <-t.gone:
			host.EndStrays(t.worker)
			return
		case <-time.After(wait):
		}
		for _, pid := range host.Descendants(t.worker) {
			_ = syscall.Kill(pid, signal)
		}
		wait = killEvery
		if signal == syscall.SIGTERM {
			wait = termGrace
			signal = syscall.SIGKILL
		}
	}
}
