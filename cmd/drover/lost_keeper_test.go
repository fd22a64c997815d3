package main

import (
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/engine/session"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

func TestACallEndsWhenItsKeeperIsLost(t *testing.T) {
	t.Parallel()
	s := newTeam(t, leadAndHelper, `lead.1) gate orphaned
	drover delegate helper a 2>>"$SANDBOX/refusals"; drover delegate --wait helper b 2>>"$SANDBOX/refusals" ;;`)
	controller := s.Start("analyse", s.Sources("a")[0])
	s.AwaitLines("starts", 1)
	s.kill(launch.KeeperRole)
	controller.Finish().Exits(3)
	s.Write("orphaned", "")
	s.AwaitLines("refusals", 2)
	s.Await("the acknowledgement", func() bool { return s.Run("acknowledge", "a").Code == 0 })
	if refusals := s.Read("refusals"); strings.Count(refusals, "nobody can answer") != 2 {
		t.Errorf("the worker was told:\n%s", refusals)
	}
	s.started("lead.1")
}

func TestAWaitingCallEndsWhenDriverAndKeeperAreLost(t *testing.T) {
	t.Parallel()
	s := newTeam(t, leadAndHelper, `lead.1) drover delegate --wait helper a 2>>"$SANDBOX/refusals" ;;
helper.1) gate never ;;`)
	s.detach()
	s.AwaitLines("starts", 2)
	s.kill(session.DriverRole)
	s.kill(launch.KeeperRole)
	s.AwaitLines("refusals", 1)
}

// The child that would answer is refused by its guard, and the controller must not wait for the worker.
func TestAWorkerThatWaitsForNoDriverIsSuspended(t *testing.T) {
	t.Parallel()
	s := newTeam(t, leadAndHelper, `lead.1) mkdir "$SANDBOX/once" && echo >>"$DROVER_WORKTREE/drover.toml" &&
	echo yes >"$SANDBOX/tampered"
	gate open; drover delegate --wait helper a >report.md ;;`)
	controller := s.Start("analyse", "--json", s.Sources("a")[0])
	s.AwaitLines("tampered", 1)
	for _, pid := range s.Processes(job.ChildRole) {
		_ = syscall.Kill(pid, syscall.SIGKILL)
		(&rig{Sandbox: s.Sandbox}).awaitGone(pid)
	}
	s.Write("open", "")
	if code := controller.Finish().Exits(1).Summary().Targets[0].Code; code != model.GuardRefused {
		t.Fatalf("the run ended with %s", code)
	}
	s.Run("retry", "a").Exits(0)
	s.Run("resume").Exits(0)
	s.started("lead.1 lead.1 helper.1")
}

const (
	// twoBranches has a target named a work on two sides at once.
	twoBranches = rigSteps + `
def analyse(target):
    if target.name != "a":
        return {"report.md": step("draft")}
    return {"report.md": "".join(parallel([lambda: step("left"), lambda: step("right")]))}
`
	notePIDs = `echo "$PPID $$" >"$SANDBOX/pids.$role"`
)

// loseLeft kills the keeper and the worker of a's left branch, lets b finish, and
// returns when that has left a slot free for c.
func (r *rig) loseLeft() {
	r.awaitStarts(3)
	r.AwaitLines("pids.left", 1)
	for field := range strings.FieldsSeq(r.Read("pids.left")) {
		pid, err := strconv.Atoi(field)
		r.must(err)
		r.must(syscall.Kill(pid, syscall.SIGKILL))
		r.awaitGone(pid)
	}
	r.release("left", "b")
	r.Await("b's result", func() bool { return r.Status().Counts[model.Integrated] == 1 })
	summary := r.Status()
	r.wantStatuses(summary, "attention/unsettled_launch", "integrated", "pending")
	r.wantText(string(summary.Paused), "needs attention")
}

func newBranchingRig(t *testing.T) *rig {
	r := newRig(t, twoBranches, "")
	r.Write("hook", notePIDs)
	r.hold("left", "right", "b")
	return r
}

func TestAKeeperLostInOneBranchPausesClaimsAtOnce(t *testing.T) {
	t.Parallel()
	r := newBranchingRig(t)
	controller := r.analyse(2, "a", "b", "c")
	r.loseLeft()

	// The pause depends on no process but the other branch's own.
	r.killController(controller)
	r.kill(job.ChildRole)
	r.wantStatuses(r.Status(), "attention/unsettled_launch", "integrated", "pending")
	r.wantText(r.Run("clean", "sources/a").Exits(1).Stderr, "running")
	resumed := r.Start("resume", "--json", "--jobs", "2")
	r.Await("the new child", func() bool { return len(r.Processes(job.ChildRole)) > 0 })
	r.release("right")
	r.wantStatuses(resumed.Finish().Exits(3).Summary(), "attention/unsettled_launch", "integrated", "pending")
	r.wantStarts("a left", "a right", "b draft")

	r.acknowledge("sources/a")
	r.Run("resume").Exits(0)
	r.wantStarts("a left", "a left", "a right", "b draft", "c draft")
	r.wantSound(3)
}

func TestALostKeeperIsAcknowledgedWhileTheOtherBranchGoesOn(t *testing.T) {
	drovertest.Slow(t)
	t.Parallel()
	r := newBranchingRig(t)
	controller := r.analyse(2, "a", "b", "c")
	r.loseLeft()
	r.acknowledge("sources/a")
	r.Await("c's result", func() bool { return r.Status().Counts[model.Integrated] == 2 })
	r.wantStatuses(r.Status(), "running", "integrated", "integrated")
	r.release("right")
	controller.Finish().Exits(0)
	r.wantStarts("a left", "a left", "a right", "b draft", "c draft")
	r.wantSound(3)
}

func TestCancelEndsTheOtherBranchAndLeavesTheDoubt(t *testing.T) {
	t.Parallel()
	r := newBranchingRig(t)
	controller := r.analyse(2, "a", "b", "c")
	r.loseLeft()
	r.Run("cancel", "sources/a").Exits(0)
	r.wantStatuses(controller.Finish().Exits(3).Summary(), "attention/unsettled_launch", "integrated", "pending")
	r.awaitQuiet()
	r.wantStarts("a left", "a right", "b draft")
}

func TestDoubtInADelegationShowsWhileOthersWork(t *testing.T) {
	t.Parallel()
	for code, branches := range map[model.Code]string{
		model.UnsettledLaunch: "lead.1) drover delegate middle a; gate open ;;\nmiddle.1) kill -9 $PPID ;;",
		model.DeliveryFailed: "lead.1) drover delegate middle a; gate open ;;\n" +
			"middle.1) drover delegate helper b ;;\nmiddle.2) exit 1 ;;",
	} {
		s := newTeam(t, threeLevels, branches)
		controller := s.Start("analyse", s.Sources("a")[0])
		s.AwaitLines("starts", 2)
		s.Await(string(code), func() bool { return s.Status().Targets[0].Code == code })
		s.Write("open", "")
		controller.Finish().Exits(3)
	}
}
