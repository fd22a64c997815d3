package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/model"
)

// Living runs are adopted and take up slots.
func TestRecoveryAdoptsLivingRuns(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	r.hold("a", "b", "c", "d")
	controller := r.analyse(2, "a", "b", "c", "d")
	r.awaitStarts(2)
	r.killController(controller)
	r.wantStatuses(r.Status(), "running", "running", "pending", "pending")

	resumed := r.Start("resume")
	r.release("a")
	r.awaitStarts(3)
	r.Await("the first result", func() bool { return r.Status().Counts[model.Integrated] == 1 })
	r.wantStatuses(r.Status(), "integrated", "running", "running", "pending")
	r.release("b", "c", "d")
	resumed.Finish().Exits(0)
	r.wantStarts("a draft", "b draft", "c draft", "d draft")
	r.wantSound(4)
}

func TestRecoveryCountsRunsOfAnEarlierCommandAgainstTheSlots(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	r.hold("a")
	controller := r.analyse(1, "a")
	r.awaitStarts(1)
	r.killController(controller)
	r.kill(job.ChildRole)

	second := r.analyse(1, "b")
	r.Await("intake", func() bool { return len(r.Status().Targets) == 2 })
	r.wantStatuses(r.Status(), "running", "pending")
	r.release("a")
	second.Finish().Exits(0)
	if order := r.journal(); order[1].event != "end" {
		t.Errorf("the second run began beside the first: %v", order)
	}
	r.Run("resume").Exits(0)
	r.wantSound(2)
}

func TestRecoveryCollectsRunsThatOutlivedTheController(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigTwoSteps, "")
	r.hold("draft")
	controller := r.analyse(2, "a", "b")
	r.awaitStarts(2)
	r.killController(controller)
	r.release("draft")
	r.awaitQuiet()
	r.wantStatuses(r.Status(), "published", "published")
	r.wantStatuses(r.analyse(2, "b", "a").Finish().Exits(0).Summary(), "integrated", "integrated")
	r.wantStarts("a draft", "a review", "b draft", "b review")
	r.wantSound(2)
}

// The steps of parallel finish in another order than the dead child saw.
func TestRecoveryReplaysAKilledChild(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigEverything, "")
	r.hold("left", "right")
	controller := r.analyse(1, "a")
	r.awaitStarts(4)
	r.kill(job.ChildRole)
	r.release("right")
	r.Await("right to end", func() bool { return strings.Contains(r.Read("journal"), "end a right") })
	r.killController(controller)
	r.release("left")
	r.Run("resume").Exits(0)
	r.wantStarts("a draft", "a draft", "a left", "a right", "a run", "a audit")
	r.wantSound(1)
}

// Only acknowledge clears a launch that nobody saw end, and its files never become the result of another.
func TestRecoveryFromAKilledKeeper(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigTwoSteps, "")
	r.Write("hook", `if [ $role = review ]; then
	echo "$name found [$(ls)] given [$(ls "$DROVER_INPUT/previous" 2>/dev/null)]" >>"$SANDBOX/folders"
	echo "$DROVER_LAUNCH" >scrap; echo $$ >>"$SANDBOX/pids"
fi`)
	r.hold("review")
	controller := r.analyse(1, "a", "b")
	r.AwaitLines("pids", 1)
	r.kill(launch.KeeperRole)
	summary := controller.Finish().Exits(3).Summary()
	r.wantStatuses(summary, "attention/unsettled_launch", "pending")
	a, worker := summary.Targets[0].Identity, r.Lines("pids")[0]

	r.wantText(r.Run("inspect", a).Exits(0).Stdout,
		"has not rebooted", "still alive", "  "+worker+" ", "kill ", "drover acknowledge "+a, "drover resume")
	if next := strings.Fields(r.inspect(a).Next[0].Command); next[0] != "kill" || !slices.Contains(next, worker) {
		t.Errorf("the first step is %q", next)
	}
	r.wantText(r.Run("acknowledge", a).Exits(1).Stderr, "still alive", worker)
	r.wantText(r.Run("clean", a).Exits(1).Stderr, "still alive")

	// Nothing but acknowledge clears it, also when the worker has gone.
	r.release("review")
	r.awaitQuiet()
	r.Run("resume").Exits(3)
	r.Run("resume", "--target", a).Exits(3)
	r.Run("analyse", "--force", r.Path("sources/a")).Exits(3)
	r.Run("retry", a).Exits(1)
	r.Run("cancel", a).Exits(1)
	r.Run("clean").Exits(0)
	r.wantText(r.Run("acknowledge", "--use-answer", a).Exits(1).Stderr, "no unsettled launch has a complete answer")
	r.wantStatuses(r.Status(), "attention/unsettled_launch", "pending")
	r.wantStarts("a draft", "a review")

	// One acknowledgement allows one replacement.
	r.hold("review")
	r.acknowledge(a)
	r.wantStarts("a draft", "a review")
	controller = r.Start("resume", "--jobs", "1")
	r.AwaitLines("pids", 2)
	r.kill(launch.KeeperRole)
	controller.Finish().Exits(3)
	r.acknowledge(a)
	r.release("review")
	r.Run("resume").Exits(0)
	r.wantStarts("a draft", "a review", "a review", "a review", "b draft", "b review")
	r.wantSound(2)
	if folders := r.Read("folders"); strings.Count(folders, "found []") != 4 || strings.Count(folders, "scrap]") != 2 {
		t.Errorf("each launch should start empty, and a replacement get the old files as input:\n%s", folders)
	}
}

func TestRecoveryAfterAReboot(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigTwoSteps, rigInstall)
	r.hold("review")
	controller := r.Start("analyse", r.remote("a"))
	r.awaitStarts(3)
	r.powerCut()
	controller.Finish()
	r.release("review")
	r.wantStatuses(r.Status(), "attention/unsettled_launch")
	r.wantText(r.Run("inspect", "team/a").Exits(0).Stdout, "has rebooted since")
	next := r.inspect("team/a").Next
	if len(next) != 2 || !strings.HasPrefix(next[0].Command, "drover acknowledge forge.invalid/team/a --method ") ||
		next[1].Command != "drover resume" {
		t.Fatalf("the next steps are %+v", next)
	}
	// The torn source must come back at its old revision.
	r.Write("forge/team/a/README.md", "# moved on\n")
	r.GitIn(r.Path("forge/team/a"), "commit", "-qam", "Move on")
	r.Write("home/.gitconfig", "[uploadpack]\nallowAnySHA1InWant = true\n")
	r.acknowledge("team/a")
	r.Run("resume").Exits(0)
	r.wantStarts("a install", "a draft", "a review", "a install", "a review")
	r.wantSound(1)
}

func TestRecoveryOfAnInterruptedAuditKeepsTheResult(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep+rigAudit, "")
	r.hold("audit")
	controller := r.Start("analyse", "--clean", r.folders("a")[0])
	r.awaitStarts(2)
	r.killController(controller)
	r.kill(job.ChildRole)
	r.release("audit")
	r.awaitQuiet()
	summary := r.Run("resume", "--json").Exits(3).Summary()
	r.wantStatuses(summary, "attention/audit_interrupted")
	r.wantText(r.Git("show", "HEAD:"+string(summary.Targets[0].Result)+"/report.md"), "a draft 1")
	if len(r.glob("runs/*/evidence")) != 1 {
		t.Fatal("--clean removed a run that is in doubt")
	}
	r.acknowledge("sources/a")
	r.Run("resume").Exits(0)
	r.wantStarts("a draft", "a audit")
	r.wantSound(1)
	if left := r.glob("runs/*"); len(left) > 0 {
		t.Errorf("--clean left %s", left)
	}
}

func TestRecoveryRedoesAnInstallWhoseKeeperDied(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, rigInstall)
	r.Write("hook", `[ $role != install ] || { ls half >>"$SANDBOX/found"; touch half; echo $$ >>"$SANDBOX/pids"; }`)
	r.hold("install")
	controller := r.analyse(1, "a")
	r.AwaitLines("pids", 1)
	r.kill(launch.KeeperRole)
	r.AwaitLines("pids", 2)
	if old, _ := os.ReadFile("/proc/" + r.Lines("pids")[0] + "/cmdline"); len(old) > 0 || r.Read("found") != "" {
		t.Errorf("the old installer (%q) or its files (%q) are still there", old, r.Read("found"))
	}
	r.release("install")
	controller.Finish().Exits(0)
	r.wantSound(1)
}

func TestRecoveryRepairsAHalfMadeClone(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	r.hold("clone")
	controller := r.Start("analyse", r.remote("a"))
	r.AwaitLines("connections", 1)
	r.powerCut()
	controller.Finish()
	if len(r.glob("runs/*/.source.partial-*")) == 0 {
		t.Fatal("the clone had not begun")
	}
	r.release("clone")
	r.Run("resume").Exits(0)
	r.wantSound(1)
}

// Lost records are never replaced by a new run.
func TestRecoveryNeverAllocatesAReplacement(t *testing.T) {
	t.Parallel()
	for _, lost := range []string{"evidence", "binding.json", "."} {
		t.Run(lost, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, rigTwoSteps, "")
			r.hold("review")
			controller := r.analyse(1, "a")
			r.awaitStarts(2)
			r.killController(controller)
			r.kill(job.ChildRole)
			r.release("review")
			r.awaitQuiet()
			if lost == "." {
				// Only the queue's own record can show that a whole folder is gone.
				r.Run("cancel", "--all").Exits(0)
				r.Run("retry", "--all").Exits(0)
			}
			r.must(os.RemoveAll(filepath.Join(r.glob("runs/*")[0], lost)))
			summary := r.Run("resume", "--json").Exits(1).Summary()
			r.wantStatuses(summary, "failed/guard_refused")
			r.wantText(string(summary.Targets[0].Reason), "are missing")
			r.wantStarts("a draft", "a review")
		})
	}
}

// A request that differs from the record starts nothing until it is acknowledged.
func TestRecoveryRefusesADifferentRequestAtARecordedPlace(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigTwoSteps, "")
	site := crashSite{point: "before write request.json", skip: 1, powerCut: true}
	if !r.crashAt(site).run("analyse", r.folders("a")[0]) {
		t.Fatal("the point was not reached")
	}
	request := r.glob("runs/*/evidence/*/request.json")[0]
	text, err := os.ReadFile(request)
	r.must(err)
	r.must(os.WriteFile(request, []byte(strings.Replace(string(text), `"digest": "`, `"digest": "other`, 1)), 0o600))
	for range 2 {
		r.wantStatuses(r.Run("resume", "--json").Exits(3).Summary(), "attention/replay_mismatch")
	}
	r.wantStarts("a draft")
	r.acknowledge("sources/a")
	r.Run("resume").Exits(0)
	r.Run("doctor").Exits(0)
	r.wantStarts("a draft", "a draft", "a review")
}

func TestRecoveryCancelsWhateverIsLeftAlive(t *testing.T) {
	t.Parallel()
	for killed, name := range []string{"beside a controller", "without a controller", "without a pinned child"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, rigTwoSteps, "")
			r.Write("hook", "setsid sleep 600 &")
			r.hold("review")
			controller := r.analyse(1, "a", "b")
			r.awaitStarts(2)
			if killed > 0 {
				r.killController(controller)
			}
			if killed > 1 {
				r.kill(job.ChildRole)
			}
			r.wantStatuses(r.Run("cancel", "--all", "--json").Exits(0).Summary(), "stopped/cancelled", "stopped/cancelled")
			review := r.inspect("sources/a").Launches[1]
			if alive := launch.Living()[review.ID]; review.End != "cancelled" || len(alive) > 0 {
				t.Fatalf("after cancel the launch is %+v, with %v alive", review, alive)
			}
			if killed == 0 {
				controller.Finish().Exits(2)
			}
			r.release("review")
			r.Run("resume").Exits(2)
			r.Run("retry", "--all").Exits(0)
			r.Run("resume").Exits(0)
			r.wantStarts("a draft", "a review", "a review", "b draft", "b review")
			r.replaceable[review.ID] = true
			r.wantSound(2)
		})
	}
}

func TestRecoveryAddFillsAFreeSlotOfTheRunningController(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	r.hold("a")
	controller := r.analyse(2, "a")
	r.awaitStarts(1)
	r.Run("add", r.folders("b")[0], r.Path("sources/a")).Exits(0)
	r.Await("the added target", func() bool { return r.Status().Counts[model.Integrated] == 1 })
	r.release("a")
	r.wantStatuses(controller.Finish().Exits(0).Summary(), "integrated", "integrated")
	r.wantSound(2)
}

func TestRecoveryKeepsTheUsersCommitAndTheRecordedMethod(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	r.hold("a")
	controller := r.analyse(1, "a", "b")
	r.awaitStarts(1)
	r.killController(controller)
	r.Commit(map[string]string{"methods/m/workflow.star": rigTwoSteps})
	mine := r.Git("rev-parse", "HEAD")
	r.release("a")
	r.Run("resume").Exits(0)
	r.Git("merge-base", "--is-ancestor", mine, "HEAD")
	r.wantStarts("a draft", "b draft")
	r.wantSound(2)
}

// The user commits between a crash and the repair, at the worst instants.
func TestRecoveryOfIntegrationSurvivesTheUsersNextCommit(t *testing.T) {
	t.Parallel()
	for _, point := range []string{"after place result files", "before move branch", "after move branch"} {
		t.Run(point, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, rigOneStep, "")
			if !r.crashAt(crashSite{point: point}).run("analyse", r.folders("a")[0]) {
				t.Fatal("the point was not reached")
			}
			r.awaitQuiet()
			r.Commit(map[string]string{"notes.md": "mine"})
			r.Run("resume").Exits(0)
			if deleted := r.Git("log", "--diff-filter=D", "--format=%s"); deleted != "" {
				t.Errorf("a commit deleted files: %s", deleted)
			}
			r.wantStarts("a draft")
			r.wantText(r.Git("ls-tree", "-r", "HEAD"), "notes.md", "report.md", "provenance.json")
			if dirty := r.Git("status", "--porcelain"); dirty != "" {
				t.Errorf("the workspace is dirty:\n%s", dirty)
			}
		})
	}
}

func TestRecoveryOfSixteenWorktreesAtOnceLeavesNoBranch(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	r.hold("draft")
	controller := r.analyse(16, rigNames(16)...)
	r.awaitStarts(16)
	r.killController(controller)
	r.release("draft")
	r.Run("resume").Exits(0)
	r.wantSound(16)
	if refs := r.Git("for-each-ref", "--format=%(refname)"); refs != "refs/heads/main" {
		t.Errorf("the workspace has the refs %s", refs)
	}
}

func rigNames(n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint("t", i))
	}
	return names
}

// Drover records no PID, so one that comes round again cannot mislead it. It
// goes by the launch's own marker, and leaves a process with another alone.
func TestRecoveryNeitherTrustsNorSignalsABystander(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, rigInstall)
	bystander := exec.Command("sleep", "600")
	bystander.Env = []string{"DROVER_LAUNCH=another"}
	r.must(bystander.Start())
	defer func() { _ = bystander.Process.Kill() }()
	for i, role := range []string{"install", "draft"} {
		r.hold(role)
		controller := r.analyse(1, "a")
		r.awaitStarts(2*i + 1)
		r.powerCut()
		controller.Finish()
		r.release(role)
	}
	r.Run("acknowledge", "--all").Exits(0)
	r.Run("resume").Exits(0)
	r.must(bystander.Process.Signal(syscall.SIGUSR1))
	_ = bystander.Wait()
	if bystander.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGUSR1 {
		t.Errorf("the bystander ended with %s", bystander.ProcessState)
	}
}
