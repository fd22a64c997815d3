package main

import (
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/launch"
)

// shutDown sends SIGTERM to every process of the sandbox, so that none acts before all have it.
func (r *rig) shutDown() {
	var stopped []int
	for more := true; more; {
		more = false
		for _, pid := range r.Processes("") {
			if !slices.Contains(stopped, pid) {
				_ = syscall.Kill(pid, syscall.SIGSTOP) // it may have ended
				stopped = append(stopped, pid)
				more = true
			}
		}
	}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGCONT} {
		for _, pid := range stopped {
			_ = syscall.Kill(pid, signal)
		}
	}
}

func TestAfterAShutdownResumeAloneGoesOn(t *testing.T) {
	t.Parallel()
	for phase, want := range map[string][]string{
		"install": {"a install", "a install", "a draft", "a audit"},
		"clone":   {"a install", "a draft", "a audit"},
		"draft":   {"a install", "a draft", "a draft", "a audit"},
		"audit":   {"a install", "a draft", "a audit", "a audit"},
	} {
		t.Run(phase, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, rigOneStep+rigAudit, rigInstall)
			r.hold(phase)
			controller := r.Start("analyse", r.remote("a"))
			r.Await(phase, func() bool {
				return strings.Contains(r.Read("journal"), "start a "+phase) || phase == "clone" && r.Read("connections") != ""
			})
			r.shutDown()
			// The phase is still held, so whatever was started again would keep these two waiting.
			controller.Finish().Exits(3)
			r.awaitQuiet()
			r.wantStatuses(r.Status(), "pending/interrupted")
			r.release(phase)
			r.Run("resume").Exits(0)
			r.wantStarts(want...)
			if journal := r.Read("journal"); strings.Contains(journal, "draft 2") {
				t.Errorf("the shutdown spent an attempt:\n%s", journal)
			}
		})
	}
}

func TestSIGTERMToOneProcessIsNoShutdown(t *testing.T) {
	t.Parallel()
	for _, role := range []string{job.ChildRole, launch.KeeperRole} {
		t.Run(role, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, rigOneStep, "")
			r.hold("draft")
			controller := r.analyse(1, "a")
			r.awaitStarts(1)
			pid := r.Processes(role)[0]
			r.must(syscall.Kill(pid, syscall.SIGTERM))
			r.awaitGone(pid)
			r.release("draft")
			controller.Finish().Exits(0)
		})
	}
}

func TestABatchUnderNohupOutlivesAHangUp(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	r.hold("a")
	batch := exec.Command("nohup", append([]string{r.Drover, "analyse", "--jobs", "1"}, r.folders("a", "b")...)...)
	batch.Dir, batch.Env = r.Workspace, r.Env
	r.must(batch.Start())
	r.awaitStarts(1)
	r.must(batch.Process.Signal(syscall.SIGHUP))
	r.release("a")
	r.must(batch.Wait())
	r.wantSound(2)
}
