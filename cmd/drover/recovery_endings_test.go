package main

import (
	"syscall"
	"testing"

	"github.com/drover-cli/drover/internal/engine/job"
)

func TestRecoveryCancelBetweenStepsIsAnOrdinaryStop(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSteps+`
def analyse(target):
    draft = step("draft")
    if target.name == "a":
        print("between steps")
        text = "x" * 1000000
        for _ in range(1000000):
            text.upper()
    return {"report.md": draft + step("review")}
`, "")
	controller := r.analyse(1, "a", "b")
	r.Await("the first step to end", func() bool {
		logs := r.glob("runs/*/drover.log")
		return len(logs) > 0 && r.Read(logs[0][len(r.Root):]) != ""
	})
	r.wantStatuses(r.Run("cancel", "sources/a", "--json").Exits(0).Summary(), "stopped/cancelled")
	r.wantStatuses(controller.Finish().Exits(2).Summary(), "stopped/cancelled", "integrated")
}

// An audit's failure never changes a result.
func TestRecoveryCommitsTheResultOfAChildThatCrashesInItsAudit(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep+rigAudit, "")
	r.hold("audit")
	controller := r.analyse(1, "a")
	r.awaitStarts(2)
	child := r.Processes(job.ChildRole)[0]
	r.must(syscall.Kill(child, syscall.SIGABRT))
	r.awaitGone(child)
	r.release("audit")
	summary := controller.Finish().Exits(3).Summary()
	r.wantStatuses(summary, "attention/audit_interrupted")
	r.wantText(r.Git("show", "HEAD:"+string(summary.Targets[0].Result)+"/report.md"), "a draft 1")
	r.acknowledge("sources/a")
	r.Run("resume").Exits(0)
	r.wantStarts("a draft", "a audit")
	r.wantSound(1)
}

func TestRecoveryDecisionsSeeAnInterruptedRunAsStatusDoes(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigTwoSteps, "")
	r.finishDraftUnseen()
	for _, decision := range []string{"retry", "acknowledge"} {
		r.wantStatuses(r.Run(decision, "sources/a", "--json").Exits(0).Summary(), "pending/interrupted")
	}
	r.Run("resume").Exits(0)
	r.wantSound(1)
}

func TestRecoveryCancelFreesTheSlotOfASourceThatDoesNotAnswer(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	remote := r.remote("a")
	r.Run("analyse", remote).Exits(0)
	r.hold("clone")
	connections := len(r.Lines("connections"))
	controller := r.Start("analyse", "--json", "--jobs", "1", remote, r.folders("b")[0])
	r.AwaitLines("connections", connections+1)
	r.Run("cancel", "team/a").Exits(0)
	r.wantStatuses(controller.Finish().Exits(2).Summary(), "stopped/cancelled", "integrated")
	if again := r.Lines("connections")[connections+1:]; len(again) > 0 {
		t.Errorf("the cancelled source was asked again: %q", again)
	}
}
