package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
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
	// The new run of b reuses the answer that the old one bought.
	r.wantStarts("a draft", "b draft", "a draft")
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

func TestRecoveryOfAForcedBatchThatStoppedRepeatsNoTargetOrStep(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigTwoSteps, "")
	forced := append([]string{"analyse", "--force", "--jobs", "1"}, r.folders("a", "b")...)
	gone := r.remote("c")
	forced = append(forced, gone)
	r.Write("hook", `[ "$name $role" != "b review" ] || exit 1`)
	r.Write("ssh-hook", `echo "ERROR: Repository not found." >&2; exit 1`)
	r.Run(forced...).Exits(2)
	r.Write("hook", "")
	r.wantText(r.Run(forced...).Exits(2).Stderr, "finishes an earlier --force", "is retried")
	r.Write("ssh-hook", "")
	r.Run(forced...).Exits(0)
	r.wantStarts("a draft", "a review", "b draft", "b review", "b review", "c draft", "c review")
}

func TestAForcedRunThatStalledKeepsItsAnswersWhenTheStallIsRaised(t *testing.T) {
	t.Parallel()
	const hasty = "[profiles.hasty]\nharness = 'command'\ncommand = ['./tools/worker.sh']\nstall = '1s'\n"
	workflow := strings.Replace(rigTwoSteps, `step("review")`, `step("review", attempts = 1)`, 1)
	r := newRig(t, workflow, "[methods.m]\nroles = { review = 'hasty' }\n"+hasty)
	forced := []string{"analyse", "--force", r.folders("a")[0]}
	drafts := func(want int) {
		t.Helper()
		if got := strings.Count(r.Read("journal"), "start a draft"); got != want {
			t.Fatalf("%d drafts were bought, want %d", got, want)
		}
	}
	r.hold("review")
	r.Run(forced...).Exits(2)
	r.release("review")
	r.Commit(map[string]string{"drover.toml": strings.Replace(r.Read("workspace/drover.toml"), "'1s'", "'1h'", 1)})
	r.Run(forced...).Exits(0)
	drafts(1)
	r.Run(forced...).Exits(0)
	drafts(2)
}

func TestAdviceToForceNamesTheOneTarget(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	r.analyse(1, "a", "b").Finish().Exits(0)
	r.Commit(map[string]string{string(r.Status().Targets[0].Result) + "/report.md": "by hand"})
	r.Write("sources/a/new", "")
	printed := r.Run(append([]string{"analyse"}, r.folders("a", "b")...)...).Exits(2)
	advice := regexp.MustCompile("`drover ([^`]* --force)`").FindStringSubmatch(printed.Stdout)
	if advice == nil {
		t.Fatalf("no command in:\n%s", printed.Stdout)
	}
	r.Run(strings.Fields(advice[1])...).Exits(0)
	r.wantStarts("a draft", "b draft", "a draft")
}

func TestAKilledAskTypedAgainJoinsItsTurn(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "[agents.lead]\n")
	r.Write("hook", `echo turn >>"$SANDBOX/turns"
while [ -e "$SANDBOX/hold/lead" ]; do sleep 0.02; done; echo reply; exit 0`)
	// typeTwice kills the command during its turn, and returns the session that it names when typed again.
	typeTwice := func(launches int, afterTheReply bool, args ...string) string {
		r.hold("lead")
		killed := r.Start(args...)
		r.AwaitLines("turns", launches)
		r.must(killed.Process.Kill())
		killed.Finish()
		r.release("lead")
		if afterTheReply {
			r.Run("recover").Exits(0)
		}
		again := r.Run(args...).Exits(0)
		r.wantText(again.Stdout, "reply")
		if got := len(r.Lines("turns")); got != launches {
			t.Fatalf("%d launches, want %d", got, launches)
		}
		return regexp.MustCompile(`session ([0-9a-f]{16})`).FindStringSubmatch(again.Stderr)[1]
	}
	session := typeTwice(1, false, "ask", "lead", "Go.")
	// Once its reply has been shown, the same prompt is a new one.
	typeTwice(2, true, "ask", "lead", "Go.")
	typeTwice(3, false, "ask", "lead", "--session", session, "Go.")
}

func TestEditingPricesRepeatsNothingAndARoleHasItsOwnProfile(t *testing.T) {
	t.Parallel()
	const cheap = "[profiles.cheap]\nharness = 'command'\ncommand = ['./tools/worker.sh', 'cheap']\n"
	r := newRig(t, rigTwoSteps, "[methods.m]\nroles = { draft = 'cheap' }\n"+cheap)
	r.analyse(1, "a").Finish().Exits(0)
	r.Commit(map[string]string{"drover.toml": r.Read("workspace/drover.toml") + "prices = { input = 1, output = 2 }\n"})
	if marks := r.Status().Targets[0].Marks; len(marks) > 0 {
		t.Errorf("the result is marked: %v", marks)
	}
	r.wantStatuses(r.analyse(1, "a").Finish().Exits(0).Summary(), "current")
	r.wantStarts("a cheap", "a review")
	r.wantText(r.Read("workspace/"+string(r.Status().Targets[0].Result)+"/provenance.json"), `"profile": "cheap"`)
}
