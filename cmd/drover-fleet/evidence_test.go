package main

import (
	"bufio"
	"strings"
	"syscall"
	"testing"

	"github.com/drover-cli/drover/internal/model"
)

func TestEvidenceStaysOutOfHistoriesAndNeedsItsHost(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a Temporal server")
	}
	t.Parallel()
	s := newServer(t)
	// The log is larger than one payload may be.
	r := newRig(t, s, oneAsk, counted+"yes private-words | head -n 200000\n"+reports, "")
	r.Env = append(r.Env, "DROVER_DEBUG=1")
	a := r.host("a", 1)
	work(r.Sandbox, 0, "1 integrated", "batch", r.list("x"))

	operator := r.clone("operator")
	logs := operator.Run("logs", "x").Exits(0)
	r.want("lines of the log", strings.Count(logs.Stdout, "private-words"), 200000)
	r.wantIn(logs.Stderr, "process=drover-fleet")
	r.wantIn(logs.Stdout, "process=__child", "process=__keep")
	r.want("the histories have the log", strings.Contains(s.payloads("default"), "private-words"), false)

	a.kill()
	r.wantIn(operator.Run("logs", "x").Exits(1).Stderr, "is unreachable", "start the worker")
	inspected := operator.Run("inspect", "x").Exits(0)
	r.wantIn(inspected.Stdout, "integrated")
	r.wantIn(inspected.Stderr, "is unreachable")
	a.start()
	r.Await("the host to answer again", func() bool { return len(r.inspect("x").Launches) == 1 })
}

func TestAHostThatReconnectsAfterAServerRestartKeepsItsRun(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a Temporal server")
	}
	t.Parallel()
	s := newServer(t)
	r := newRig(t, s, oneAsk, counted+gated+reports, "")
	a := r.host("a", 1)
	submitter := r.Start("batch", r.list("x"))
	r.pid("x", "a")
	kill(submitter)
	// A frozen worker stands for one that is still backing off.
	_ = a.worker.Process.Signal(syscall.SIGSTOP)
	s.kill()
	s.start()
	before := r.awaitUnreachable()

	acknowledge := r.Command("acknowledge", "x")
	stderr, err := acknowledge.StderrPipe()
	r.want("the pipe's error", err, nil)
	r.want("the error of starting acknowledge", acknowledge.Start(), nil)
	var said []string
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		said = append(said, lines.Text())
		if strings.Contains(lines.Text(), "to reconnect") {
			_ = a.worker.Process.Signal(syscall.SIGCONT)
		}
	}
	_ = acknowledge.Wait()
	r.want("the exit code", acknowledge.ProcessState.ExitCode(), model.ExitFailed)
	r.wantIn(strings.Join(said, "\n"), "answers again and keeps the run")

	r.Write("open", "")
	r.want("the run", work(r.Sandbox, 0, "1 integrated", "resume").Targets[0].Run, before.Run)
	r.wantStarts("x")
}
