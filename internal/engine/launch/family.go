package launch

import (
	"errors"
	"os"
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

// family is a worker and all its descendants. The keeper is their subreaper, so
// "no children left" from wait proves that every one of them has ended.
type family struct {
	worker       int
	workerExited chan Settlement
	gone         chan struct{}
}

func startFamily(argv []string, dir string, files []*os.File) (*family, error) {
	worker, err := os.StartProcess(argv[0], argv, &os.ProcAttr{
		Dir: dir, Files: files, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return nil, err
	}
	f := &family{worker: worker.Pid, workerExited: make(chan Settlement, 1), gone: make(chan struct{})}
	go f.reap()
	return f, nil
}

func (f *family) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if errors.Is(err, syscall.ECHILD) {
			close(f.gone)
			return
		}
		if err != nil || pid != f.worker {
			continue
		}
		code := status.ExitStatus()
		if status.Signaled() {
			code = 128 + int(status.Signal())
		}
		select {
		case f.workerExited <- Settlement{End: Exited, ExitCode: code, Signaled: status.Signaled()}:
		default: // the worker's PID came round again
		}
	}
}

// end returns when the whole family is gone, ending whoever is left.
func (f *family) end() {
	// Most workers leave nobody behind, which spares the scan of all processes.
	patience, signal := killEvery, syscall.SIGTERM
	for {
		select {
		case <-f.gone:
			host.EndStrays(f.worker)
			return
		case <-time.After(patience):
		}
		for _, pid := range host.Descendants(f.worker) {
			_ = syscall.Kill(pid, signal)
		}
		patience = killEvery
		if signal == syscall.SIGTERM {
			patience, signal = termGrace, syscall.SIGKILL
		}
	}
}
