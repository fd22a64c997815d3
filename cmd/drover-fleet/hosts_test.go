package main

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

func (r *rig) awaitUnreachable() (target model.Target) {
	r.T.Helper()
	r.Await("an unreachable host", func() bool {
		targets := r.Status().Targets
		if len(targets) > 0 {
			target = targets[0]
		}
		return target.Code == model.HostUnreachable
	})
	return target
}

func silentHostKeepsItsTargetAndAdoptsIt(t *testing.T, s *server) {
	r := newRig(t, s, oneAsk, counted+gated+reports, "")
	a := r.host("a", 1)
	first := r.Start("batch", r.list("x"))
	r.pid("x", "a")
	kill(first)
	a.kill()
	b := r.host("b", 1)
	r.want("status", r.awaitUnreachable().Status, model.Running)
	r.wantIn(r.Run("status").Stdout, "is unreachable", "drover-fleet acknowledge")

	// Back, it counts the adopted run against its one slot: the new targets all go to b.
	a.start()
	r.Write("open-b", "")
	work(r.Sandbox, 0, "3 integrated", "batch", r.list("p", "q", "r"))
	r.want("starts", fmt.Sprint(r.Lines("starts")[0], len(r.Lines("starts"))), "x a4")
	b.kill()
	r.Write("open", "")
	work(r.Sandbox, 0, "4 integrated", "resume")
	r.wantStarts("p", "q", "r", "x")
}

func replacedHostCannotPublish(t *testing.T, s *server) {
	// x ends while its host is frozen, and y is still at work when the host thaws.
	const staysOnA = `[ "$name$FLEET_HOST" = ya ] && echo $$ > "$SANDBOX/pid-y-a" && exec sleep 600`
	r := newRig(t, s, oneAsk, counted+staysOnA+"\n"+gated+reports, "")
	a := r.host("a", 2)
	first := r.Start("batch", r.list("x", "y"))
	r.pid("x", "a")
	spender := r.pid("y", "a")
	kill(first)
	r.wantIn(r.Run("acknowledge", "x").Exits(1).Stderr, "is running, so there is nothing to acknowledge")
	_ = a.worker.Process.Signal(syscall.SIGSTOP)
	r.Write("open", "")
	r.Await("both to be unreachable", func() bool {
		targets := r.Status().Targets
		return targets[0].Code == model.HostUnreachable && targets[1].Code == model.HostUnreachable
	})
	r.host("b", 2)
	work(r.clone("operator"), 0, "2 pending", "acknowledge", "--all")
	summary := work(r.Sandbox, 0, "2 integrated", "resume")

	_ = a.worker.Process.Signal(syscall.SIGCONT)
	r.Await("the old host to stop spending", func() bool { return !alive(spender) })
	_ = a.worker.Process.Signal(syscall.SIGINT)
	r.wantIn(a.worker.Finish().Exits(0).Stderr, "was replaced")
	a.worker = nil
	work(r.Sandbox, 0, "2 integrated", "resume")
	r.want("the report", r.Read("workspace/"+string(summary.Targets[0].Result)+"/report.md"), "x by b\n")
	r.want("result commits", commits(r.Sandbox), 2)
	r.want("result refs", len(r.originRefs("results")), 0)
	r.wantStarts("x", "x", "y", "y")
}

func cancelEndsWorkersAndNeedsNoHost(t *testing.T, s *server) {
	r := newRig(t, s, oneAsk, counted+gated+reports, "")
	list := r.list("x")
	work(r.Sandbox, 0, "1 pending", "batch", list, "--detach")
	work(r.Sandbox, 0, "1 stopped", "cancel", "x")
	r.Await("the detached command to end", func() bool { return len(r.Processes(app.DetachedRole)) == 0 })
	work(r.Sandbox, 2, "1 stopped", "batch", list)
	work(r.Sandbox, 0, "1 pending", "retry", r.locator("x"))

	r.host("a", 1)
	submitter := r.Start("resume", "--json")
	worker := r.pid("x", "a")
	stopped := work(r.clone("operator"), 0, "1 stopped", "cancel", "--all")
	r.want("the worker is alive", alive(worker), false)
	r.want("cause", stopped.Targets[0].Code, model.Cancelled)
	finished(r.Sandbox, submitter, 2, "1 stopped")

	r.Write("open", "")
	work(r.Sandbox, 0, "1 pending", "retry", "--all")
	r.Run("resume", "--detach").Exits(0)
	r.Await("the detached command to commit", func() bool { return commits(r.Sandbox) == 1 })
}

func interruptsDrain(t *testing.T, s *server) {
	r := newRig(t, s, oneAsk, counted+gated+reports, "")
	r.host("a", 2)
	r.host("b", 2)
	submitter := r.Start("batch", r.list("x", "y", "z"), "--jobs", "1", "--json")
	r.AwaitLines("starts", 1)
	_ = submitter.Process.Signal(syscall.SIGINT)
	r.Await("the pause", func() bool { return r.Status().Paused != "" })
	r.Write("open", "")
	finished(r.Sandbox, submitter, 3, "2 pending, 1 integrated")
	// A later command clears the pause for its own targets alone.
	work(r.Sandbox, 0, "1 integrated", "batch", r.list("w"))
	r.want("starts", len(r.started()), 2)
	work(r.Sandbox, 0, "4 integrated", "resume")
	r.wantStarts("w", "x", "y", "z")
}

func attentionPausesUntilAcknowledged(t *testing.T, s *server) {
	r := newRig(t, s, oneAsk, counted+gated+reports, "")
	a := r.host("a", 1)
	r.Write("open", "")
	work(r.Sandbox, 0, "1 integrated", "batch", r.list("w"))
	r.remove("open")
	submitter := r.Start("batch", r.list("x"), "--json")
	r.pid("x", "a")
	a.kill()
	drovertest.KillAll(a.State)
	a.start()
	finished(r.Sandbox, submitter, 3, "1 attention")

	r.Write("open", "")
	r.host("b", 1)
	paused := work(r.Sandbox, 3, "1 pending, 1 integrated", "batch", r.list("w", "y"))
	r.wantIn(string(paused.Paused), "1 target needs attention")
	r.wantStarts("w", "x")
	work(r.Sandbox, 0, "1 pending", "acknowledge", "x")
	work(r.Sandbox, 0, "3 integrated", "resume")
	r.wantStarts("w", "x", "x", "y")
	r.want("starts of x on b", r.Read("pid-x-b"), "")
}

func hostRunsInstallAndDelegations(t *testing.T, s *server) {
	r := newRig(t, s, "def analyse(target):\n    return ask('work', 'go', outputs = ['report.md'], agent = 'lead')\n", `
case $DROVER_AGENT.$DROVER_TURN in
lead.1) drover delegate helper task ;;
lead.2) cat > report.md ;;
*) cat "$DROVER_WORKTREE/installed" ;;
esac`, `[methods.m]
install = ["sh", "-c", "test -e $SANDBOX/ready && echo installed on $FLEET_HOST > installed"]
[agents.lead]
delegates = ["helper"]
[agents.helper]
`)
	a, list := r.host("a", 1), r.list("x")
	r.want("cause", work(r.Sandbox, 1, "1 failed", "batch", list).Targets[0].Code, model.PreparationFailed)
	// Nothing was paid for, so the retry is not bound to the host that failed.
	a.kill()
	r.host("b", 1)
	r.Write("ready", "")
	r.Run("retry", "x").Exits(0)
	done := work(r.Sandbox, 0, "1 integrated", "resume").Targets[0]
	r.wantIn(r.Read("workspace/"+string(done.Result)+"/report.md"), "installed on b")
}

func keeperLostInOneBranchPausesTheFleetAtOnce(t *testing.T, s *server) {
	r := newRig(t, s, `
def analyse(target):
    roles = ["slow", "lost"] if target.name == "x" else ["quick"]
    return parallel([lambda role = role: ask(role, "go", outputs = ["report.md"]) for role in roles])[0]
`, counted+`case $DROVER_ROLE in
lost) mkdir "$SANDBOX/once" && kill -9 $PPID ;;
slow) `+gated+`;;
esac
`+reports, "")
	r.host("a", 1)
	first := r.Start("batch", r.list("x"), "--json")
	r.AwaitLines("starts", 2)
	r.Await("attention", func() bool { return r.Status().Counts[model.Attention] == 1 })

	r.host("b", 1)
	paused := work(r.Sandbox, 3, "1 pending", "batch", r.list("y"))
	r.wantIn(string(paused.Paused), "1 target needs attention")
	r.wantStarts("x", "x")

	work(r.Sandbox, 0, "1 running", "acknowledge", "x")
	work(r.Sandbox, 0, "1 integrated", "resume", "--target", "y")
	r.Write("open", "")
	finished(r.Sandbox, first, 0, "1 integrated")
	r.wantStarts("x", "x", "x", "y")
}
