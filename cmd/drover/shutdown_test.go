package main

import (
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
)

// shutDown sends SIGTERM to every process of the sandbox.
func (r *rig) shutDown() { terminate(func() []int { return r.Processes("") }) }

// terminate sends SIGTERM to some processes, so that none acts before all have it.
func terminate(processes func() []int) {
	var stopped []int
	for more := true; more; {
		more = false
		for _, pid := range processes() {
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

// The controller is not the parent of an adopted child, so it cannot see what has ended it.
func TestAShutdownStartsNoAdoptedRunAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	r.hold("draft")
	killed := r.analyse(1, "a")
	r.awaitStarts(1)
	r.must(killed.Process.Kill())
	killed.Finish()
	controller := r.Start("analyse", "--jobs", "2", r.folders("b")[0], r.folders("a")[0])
	r.awaitStarts(2)
	r.must(controller.Process.Signal(syscall.SIGTERM))
	r.awaitDrain()
	others := slices.DeleteFunc(r.Processes(""), func(pid int) bool { return pid == controller.Process.Pid })
	terminate(func() []int { return others })
	controller.Finish().Exits(3)
	r.wantStatuses(r.Status(), "pending/interrupted", "pending/interrupted")
	r.release("draft")
	r.Run("resume").Exits(0)
}

func TestSIGTERMToTheControllerAloneLetsAnInstalledRunFinish(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, rigInstall)
	r.hold("install")
	controller := r.analyse(1, "a", "b")
	r.awaitStarts(1)
	r.must(controller.Process.Signal(syscall.SIGTERM))
	r.awaitDrain()
	r.release("install")
	controller.Finish().Exits(3)
	r.wantStatuses(r.Status(), "integrated", "pending")
}

func TestAfterAShutdownAnAgentContinuesItsConversation(t *testing.T) {
	t.Parallel()
	for _, cli := range agenttest.CLIs() {
		t.Run(string(cli), func(t *testing.T) {
			t.Parallel()
			var restarted atomic.Bool
			mock := agenttest.NewModel(t, func(request agenttest.Request) agenttest.Reply {
				if !restarted.Load() {
					return agenttest.Steps(agenttest.Write("notes.md", "half"), agenttest.Fail(agenttest.Stall))(request)
				}
				return agenttest.Steps(agenttest.Write("report.md", "whole"), agenttest.Say("Done."))(request)
			})
			s, user := withAgent(t, cli, mock)
			s.Commit(map[string]string{"methods/brief/prompt.md": "Describe the zebra."})
			r := &rig{Sandbox: s}
			controller := r.Start("analyse", "--method", "brief", r.Sources("a")[0])
			r.Await("the second request", func() bool { return len(mock.Requests()) == 2 })
			r.shutDown()
			stderr := controller.Finish().Exits(3).Stderr
			r.awaitQuiet()
			restarted.Store(true)
			r.Run("resume").Exits(0)
			if prompts := mock.Last().Prompts(); strings.Count(strings.Join(prompts, " "), "Describe the zebra.") != 1 {
				t.Errorf("the prompts are %q", prompts)
			}

			_, missing := harness.LookPath("rg", harness.EnvOf(user.Env)["PATH"])
			if said := strings.Contains(stderr, "install ripgrep"); said != (cli == agenttest.Pi && missing != nil) {
				t.Errorf("intake must say so if, and only if, the agent cannot search:\n%s", stderr)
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
