package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

// The checks of the working copy never block recovery.
func TestRecoveryByTheSameCommandIgnoresUncommittedEdits(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	r.hold("b")
	controller := r.analyse(1, "a", "b", "c")
	r.awaitStarts(2)
	r.killController(controller)
	r.Write("workspace/methods/m/workflow.star", "half an edit")
	r.Write("workspace/CLAUDE.md", "new")
	r.release("b")

	r.wantText(r.analyse(1, "a", "b", "c", "new").Finish().Exits(1).Stderr, "uncommitted changes", "drover resume")
	again := r.analyse(1, "a", "b", "c").Finish().Exits(0)
	r.wantStatuses(again.Summary(), "integrated", "integrated", "integrated")
	r.wantText(again.Stderr, "only the recorded runs go on", "CLAUDE.md")
	// With nothing left to recover, the edits are refused as ever.
	r.wantText(r.analyse(1, "a", "b", "c").Finish().Exits(1).Stderr, "uncommitted changes")
	r.wantStarts("a draft", "b draft", "c draft")
}

// It makes no difference whether a controller saw the old runs end.
func TestRecoveryWithAChangedMethodSupersedesRunsThatEndedUnseen(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	r.Write("hook", `[ $name != a ] || { while [ -e "$SANDBOX/hold/draft" ]; do sleep 0.02; done; exit 1; }`)
	r.hold("draft")
	controller := r.analyse(2, "a", "b")
	r.awaitStarts(2)
	r.killController(controller)
	r.release("draft")
	r.awaitQuiet()
	r.wantStatuses(r.Status(), "stopped/attempts_spent", "published")

	r.Write("hook", "")
	r.Commit(map[string]string{"methods/m/workflow.star": rigOneStep + "# mended\n"})
	r.wantStatuses(r.analyse(2, "a", "b").Finish().Exits(0).Summary(), "integrated", "integrated")
	r.wantStarts("a draft", "b draft", "a draft", "b draft")
	r.wantText(r.Git("log", "--format=%s"), "Update m of")
}

func TestRecoveryResumesOnlyTheNamedMethod(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	r.Commit(map[string]string{"methods/other/workflow.star": rigOneStep})
	r.Run("add", r.folders("a")[0]).Exits(0)
	r.Run("add", "--method", "other", r.folders("b")[0]).Exits(0)
	r.wantText(r.Run("resume", "--method", "misspelt").Exits(1).Stderr, "misspelt")
	r.wantStatuses(r.Run("resume", "--method", "other", "--json").Exits(0).Summary(), "integrated")
	r.wantStatuses(r.Status(), "pending", "integrated")
	r.wantStarts("b draft")
}

// Typing the same command again is safe also if it has --force.
func TestRecoveryOfAForcedBatchRepeatsNoFinishedRun(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	forced := append([]string{"analyse", "--force", "--jobs", "1"}, r.folders("a", "b", "c")...)
	r.hold("b")
	controller := r.Start(forced...)
	r.Await("the first commit", func() bool { return r.Status().Counts[model.Integrated] == 1 })
	r.awaitStarts(2)
	r.killController(controller)
	r.release("b")
	r.wantText(r.Run(forced...).Exits(0).Stderr, "finishes an earlier --force")
	r.wantSound(3)

	r.Run(forced...).Exits(0)
	r.wantStarts("a draft", "b draft", "c draft", "a draft", "b draft", "c draft")
}

// Attention pauses claims, and must not make what is finished look undone.
func TestRecoveryTypedAgainDuringAttentionLeavesFinishedTargetsFinished(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	r.hold("c")
	controller := r.analyse(1, "a", "b", "c")
	r.awaitStarts(3)
	r.Await("two commits", func() bool { return r.Status().Counts[model.Integrated] == 2 })
	drovertest.KillAll(r.State)
	controller.Finish()

	changed := r.folders("b")[0]
	if err := os.WriteFile(filepath.Join(changed, "new"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	retyped := r.analyse(1, "a", "b", "c").Finish().Exits(3).Summary()
	r.wantStatuses(retyped, "integrated", "attention/unsettled_launch", "pending")
	r.wantStarts("a draft", "b draft", "c draft")
}
