package main

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/session"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

const gatedChild = "lead.1) drover delegate helper a ;;\nhelper.1) gate open; echo result-a ;;"

func TestResumeWaitsForSessionsAndAnInterruptEndsOnlyTheWaiting(t *testing.T) {
	t.Parallel()
	s := newTeam(t, leadAndHelper, gatedChild)
	s.detach()
	s.AwaitLines("starts", 2)
	s.kill(session.DriverRole)
	resuming := s.Start("resume")
	s.Await("another driver", func() bool { return len(s.Processes(session.DriverRole)) == 1 })
	// While it waits it is no controller.
	s.Await("the controller's lock", func() bool { return s.Run("prepare", s.Workspace).Code == 0 })
	s.Run("clean", s.Workspace).Exits(0)
	_ = syscall.Kill(-resuming.Process.Pid, syscall.SIGINT)
	if said := resuming.Finish().Exits(3).Stdout; !strings.Contains(said, "running") {
		t.Errorf("resume said %s", said)
	}
	s.kill(session.DriverRole)
	s.Write("open", "")
	var summary struct{ Sessions []session.Session }
	s.Run("resume", "--json").Decode(&summary)
	if len(summary.Sessions) != 1 || summary.Sessions[0].Status != session.Answered {
		t.Errorf("resume left %+v", summary.Sessions)
	}
	s.started("lead.1 helper.1 lead.2")
}

func TestResumeWaitsOutALimitAndReportsAttention(t *testing.T) {
	t.Parallel()
	s := newTeam(t, leadAndHelper, `lead.1) drover delegate helper a ;;
helper.1) if mkdir "$SANDBOX/once"; then echo $(($(date +%s) + 3)) >"$DROVER_RESET_FILE"; exit 75; fi ;;
lead.2) test -e "$SANDBOX/mended" ;;`)
	s.Run("ask", "lead", "Go.", "--on-limit", "pause").Exits(3)
	// This worker reports no cost, so it cannot go on under a cap.
	s.Run("resume", "--max-cost", "1").Exits(3)
	s.started("lead.1 helper.1")
	for range 2 {
		if said := s.Run("resume").Exits(3).Stdout; !strings.Contains(said, "drover acknowledge "+s.sessions()[0].ID) {
			t.Errorf("resume said %s", said)
		}
	}
	s.Write("mended", "")
	s.Run("acknowledge", "--all").Exits(0)
	s.Run("resume").Exits(0)
	s.started("lead.1 helper.1 helper.1 lead.2 lead.2")
}

func TestRecoverPointsToResumeForTheSessionsOfAnAnalysis(t *testing.T) {
	t.Parallel()
	s := newTeam(t, leadAndHelper, gatedChild)
	analysis := s.Start("analyse", s.Sources("a")[0])
	s.AwaitLines("starts", 2)
	_ = analysis.Process.Kill()
	analysis.Finish()
	s.kill(job.ChildRole)
	s.Write("open", "")
	s.awaitKeepers(0)
	s.Await("the advice", func() bool { return strings.Contains(s.Run("recover").Exits(0).Stderr, "drover resume") })
}

func TestCleanTakesFinishedSessionsAndOthersOnlyByName(t *testing.T) {
	t.Parallel()
	const script = "lead.1) drover delegate helper a ;;\nbad.1) exit 1 ;;\nslow.1) gate never ;;"
	s := newTeam(t, leadAndHelper+"[agents.bad]\n[agents.slow]\n", script)
	s.Run("ask", "lead", "Go.").Exits(0)
	s.Run("ask", "bad", "Go.").Exits(2)
	s.Run("ask", "slow", "Go.", "--detach").Exits(0)
	s.AwaitLines("starts", 5)
	all := s.sessions()
	finished, child, stopped, running := all[0], all[1], all[2], all[3]
	left := func(want ...bool) {
		t.Helper()
		for i, member := range all {
			if _, err := os.Stat(member.Folder); (err == nil) != want[i] {
				t.Errorf("the folder of %s: %v", member.Agent, err)
			}
		}
		s.Run("doctor").Exits(0)
	}
	s.Run("clean", "--sources").Exits(0)
	s.Run("clean", child.ID).Exits(1)
	s.Run("clean", running.ID).Exits(1)
	left(true, true, true, true)

	var done struct{ Sessions struct{ Removed, Kept int } }
	s.Run("clean", "--json").Exits(0).Decode(&done)
	if done.Sessions.Removed != 1 || done.Sessions.Kept != 2 {
		t.Errorf("clean did %+v", done)
	}
	left(false, false, true, true)
	shown := s.Run("sessions", finished.ID).Exits(0).Stdout
	if !strings.Contains(shown, "answer 2") || len(s.delegations()) != 1 {
		t.Errorf("the cleaned session is %s", shown)
	}
	said := s.Run("ask", "lead", "More.", "--session", finished.ID).Exits(1).Stderr
	if !strings.Contains(said, "has been cleaned") {
		t.Errorf("ask said %s", said)
	}

	s.kill(session.DriverRole)
	s.kill("__keep")
	if said := s.Run("clean", running.ID).Exits(1).Stderr; !strings.Contains(said, "alive") {
		t.Errorf("clean said %s", said)
	}
	drovertest.KillAll(s.State)
	s.Run("clean").Exits(0)
	left(false, false, true, true)
	s.Run("clean", finished.ID, stopped.ID, running.ID).Exits(0)
	left(false, false, false, false)
	if len(s.sessions())+len(s.delegations()) > 0 {
		t.Errorf("clean left %+v", s.sessions())
	}
}

func TestDoctorChecksTheAgentsOfAWorkspaceWithoutAMethod(t *testing.T) {
	t.Parallel()
	s := drovertest.New(t)
	const settings = "default_profile = 'p'\n[profiles.p]\nharness = 'command'\ncommand = ['cat']\n" + leadAndHelper
	s.Commit(map[string]string{"drover.toml": settings})
	s.Run("doctor").Exits(0)
	s.Run("doctor", "--method", "review").Exits(1)
	for _, program := range []string{"no-such-program", "./no-such-script"} {
		profile := "profile = 'q'\n[profiles.q]\nharness = 'command'\ncommand = ['" + program + "']\n"
		s.Commit(map[string]string{"drover.toml": settings + profile})
		if said := s.Run("doctor").Exits(1).Stdout; !strings.Contains(said, "no-such-") {
			t.Errorf("doctor said %s", said)
		}
	}
}

func TestAWorkerCannotBeginASessionOrWaitForItsOwn(t *testing.T) {
	t.Parallel()
	s := newTeam(t, leadAndHelper, `lead.1) cd "$SANDBOX/workspace"
drover ask helper Escape. 2>&1; drover ask lead Again. --session "$DROVER_SESSION" 2>&1; drover recover 2>&1; true ;;`)
	if reply := s.Run("ask", "lead", "Go.").Exits(0).Stdout; strings.Count(reply, "drover delegate") != 3 {
		t.Errorf("the reply is %q", reply)
	}
	s.started("lead.1")
}

func TestADelegationsIDNamesItsChild(t *testing.T) {
	t.Parallel()
	s := newTeam(t, leadAndHelper, gatedChild)
	asking := s.Start("ask", "lead", "Go.")
	s.AwaitLines("starts", 2)
	var summary struct{ Sessions []session.Session }
	s.Run("cancel", s.delegations()[0].ID, "--json").Exits(0).Decode(&summary)
	if len(summary.Sessions) != 1 || summary.Sessions[0].Agent != "helper" || summary.Sessions[0].Code != model.Cancelled {
		t.Errorf("cancel left %+v", summary.Sessions)
	}
	asking.Finish().Exits(0)
	s.heard("cancelled by the operator", 1)
}

func TestAskOnABranchThatIsBehindTakesTheRevisionItSuggests(t *testing.T) {
	t.Parallel()
	s := newTeam(t, leadAndHelper, "")
	s.Commit(map[string]string{"newer": ""})
	s.Git("switch", "-qc", "work", "HEAD^")
	if said := s.Run("ask", "lead", "Go.").Exits(1).Stderr; !strings.Contains(said, "--revision HEAD") {
		t.Errorf("ask said %s", said)
	}
	s.Run("ask", "lead", "Go.", "--revision", "HEAD").Exits(0)
	s.Run("ask", "lead", "More.", "--revision", "main", "--session", s.sessions()[0].ID).Exits(1)
	s.Git("switch", "-q", "main")
	s.started("lead.1")
}
