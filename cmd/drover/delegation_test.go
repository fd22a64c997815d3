package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/drover-cli/drover/delegation"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/engine/session"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/confine"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

// team is a sandbox whose agents are the branches of one shell case, on AGENT.TURN.
// Each start is a line of the file starts, and each prompt is added to heard.AGENT.
type team struct{ *drovertest.Sandbox }

const leadAndHelper = "[agents.lead]\ndelegates = [\"helper\"]\n[agents.helper]\n"

func newTeam(t testing.TB, agents, branches string) team {
	const workflow = "def analyse(target):\n    return ask('write', 'Go.', outputs = ['report.md'], agent = 'lead')\n"
	return team{drovertest.Scripted(t, workflow, `prompt=$(cat)
printf '%s\n' "$prompt" >>"$SANDBOX/heard.$DROVER_AGENT"
echo "$DROVER_AGENT.$DROVER_TURN" >>"$SANDBOX/starts"
gate() { until [ -e "$SANDBOX/$1" ]; do sleep 0.02; done; }
case $DROVER_AGENT.$DROVER_TURN in
`+branches+`
*) echo "answer $DROVER_TURN" | tee report.md ;;
esac`, agents)}
}

func (s team) detach(args ...string) string {
	return strings.TrimSpace(s.Run(append([]string{"ask", "lead", "Go.", "--detach"}, args...)...).Exits(0).Stdout)
}

func (s team) delegations() []delegation.Record {
	var listed struct{ Delegations []delegation.Record }
	s.Run("delegations", "--json").Exits(0).Decode(&listed)
	return listed.Delegations
}

func (s team) sessions() []session.Session {
	var listed struct{ Sessions []session.Session }
	s.Run("sessions", "--json").Exits(0).Decode(&listed)
	return listed.Sessions
}

func (s team) awaitDelegations(status delegation.Status, n int) {
	s.Await(fmt.Sprint(n, " ", status), func() bool {
		return len(slices.DeleteFunc(s.delegations(), func(r delegation.Record) bool { return r.Status != status })) == n
	})
}

func (s team) kill(role string) {
	s.Await("the end of "+role, func() bool {
		pids := s.Processes(role)
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		return len(pids) == 0
	})
}

func (s team) awaitKeepers(n int) {
	s.Await(fmt.Sprint(n, " keepers"), func() bool { return len(s.Processes("__keep")) == n })
}

// started checks every start of a worker, in any order, and the records.
func (s team) started(want string) {
	s.T.Helper()
	got := slices.Sorted(slices.Values(s.Lines("starts")))
	if !slices.Equal(got, slices.Sorted(strings.FieldsSeq(want))) {
		s.T.Errorf("the starts are %v, want %s", got, want)
	}
	s.Run("doctor").Exits(0)
}

func (s team) heard(text string, times int) {
	s.T.Helper()
	if heard := s.Read("heard.lead"); strings.Count(heard, text) != times {
		s.T.Errorf("want %.50q %d times in what the lead heard:\n%.2000s", text, times, heard)
	}
}

const threeChildren = `lead.1) for task in a b c; do drover delegate helper $task; done; gate lead-may-end ;;
helper.1) gate helpers-may-end; echo "result-$prompt" ;;`

func TestResultsWaitForABusyParentAndShareATurn(t *testing.T) {
	t.Parallel()
	s := newTeam(t, leadAndHelper, threeChildren)
	s.Write("helpers-may-end", "")
	asking := s.Start("ask", "lead", "Go.")
	s.awaitDelegations(delegation.Completed, 3)
	s.heard("result-", 0)
	s.Write("lead-may-end", "")
	if reply := asking.Finish().Exits(0).Stdout; reply != "answer 2\n" {
		t.Errorf("the reply is %q", reply)
	}
	s.heard("result-", 3)
	s.started("lead.1 helper.1 helper.1 helper.1 lead.2")
}

func TestChildrenThatFinishedUnseenAreDeliveredOnceByRacingRecoveries(t *testing.T) {
	t.Parallel()
	s := newTeam(t, leadAndHelper, threeChildren)
	s.Write("lead-may-end", "")
	s.detach()
	s.AwaitLines("starts", 4)
	s.kill(session.DriverRole)
	s.Write("helpers-may-end", "")
	s.awaitKeepers(0)
	drovertest.KillAll(s.State)
	s.awaitDelegations(delegation.Dispatched, 3)
	for _, recovery := range []*drovertest.Process{s.Start("recover"), s.Start("recover"), s.Start("recover")} {
		recovery.Finish().Exits(0)
	}
	s.heard("result-", 3)
	s.started("lead.1 helper.1 helper.1 helper.1 lead.2")
}

func TestResumeAndAskBeginWithRecovery(t *testing.T) {
	t.Parallel()
	for _, command := range [][]string{{"resume"}, {"ask", "other", "Hello."}} {
		const script = "lead.1) drover delegate helper a ;;\nhelper.1) gate open; echo result-a ;;"
		s := newTeam(t, leadAndHelper+"[agents.other]\n", script)
		s.detach()
		s.AwaitLines("starts", 2)
		s.kill(session.DriverRole)
		s.Write("open", "")
		s.Run(command...).Exits(0)
		s.Await("the delivery", func() bool { return s.sessions()[0].Status == session.Answered })
		s.heard("result-a", 1)
	}
}

func TestAskReplacesAKilledDriverAndOutlivesItself(t *testing.T) {
	t.Parallel()
	s := newTeam(t, leadAndHelper, "lead.1) drover delegate helper a ;;\nhelper.1) gate open; echo result-a ;;")
	asking := s.Start("ask", "lead", "Go.")
	s.AwaitLines("starts", 2)
	first := s.Processes(session.DriverRole)
	_ = syscall.Kill(first[0], syscall.SIGKILL)
	s.Await("another driver", func() bool {
		now := s.Processes(session.DriverRole)
		return len(now) == 1 && now[0] != first[0]
	})
	_ = syscall.Kill(-asking.Process.Pid, syscall.SIGINT)
	asking.Finish().Exits(3)
	s.Write("open", "")
	s.Await("the delivery", func() bool { return s.sessions()[0].Status == session.Answered })
	s.started("lead.1 helper.1 lead.2")
}

func TestASecondAskQueuesBehindTheRunningTurn(t *testing.T) {
	t.Parallel()
	s := newTeam(t, leadAndHelper, "lead.1) gate one; echo first ;;\nlead.2) gate two; echo second ;;")
	first := s.Start("ask", "lead", "One.")
	s.AwaitLines("starts", 1)
	second := s.Start("ask", "lead", "Two.", "--session", s.sessions()[0].ID[:6])
	s.Await("the queued turn", func() bool { return len(s.sessions()[0].Turns) == 2 })
	s.started("lead.1")
	s.Write("one", "")
	replies := first.Finish().Exits(0).Stdout
	s.Write("two", "")
	replies += second.Finish().Exits(0).Stdout
	if replies != "first\nsecond\n" {
		t.Errorf("the replies are %q", replies)
	}
}

func TestALongResultArrivesWholeAndAsText(t *testing.T) {
	t.Parallel()
	s := newTeam(t, leadAndHelper, `lead.1) drover delegate helper "/clear"; drover delegate helper long
	drover delegate --wait helper long >"$SANDBOX/waited" ;;
helper.1) if [ "$prompt" = long ]; then cat "$SANDBOX/long"; else echo "$prompt"; fi ;;`)
	long := strings.Repeat("é @/etc/passwd $(id) \"<a>\" %s\n", 3<<20/30)
	s.Write("long", long)
	s.Run("ask", "lead", "Go.").Exits(0)
	s.heard("---\n"+long+"--- end", 1)
	s.heard("---\n/clear\n--- end", 1)
	if s.Read("waited") != long {
		t.Error("the synchronous result differs")
	}
}

func TestAFailedDeliveryIsAttentionUntilAcknowledged(t *testing.T) {
	t.Parallel()
	const branches = "lead.1) drover delegate helper a ;;\nhelper.1) gate open; printf result-a ;;\n"
	for name, c := range map[string]struct {
		delivery, starts string
		upset            func(s team)
	}{
		"the worker fails": {`test -e "$SANDBOX/mended"`, "lead.2", func(s team) { s.Write("open", "") }},
		"its keeper is killed": {"gate mended", "lead.2", func(s team) {
			s.Write("open", "")
			s.AwaitLines("starts", 3)
			drovertest.KillAll(s.State)
		}},
		"the parent is deleted": {"true", "", func(s team) {
			s.Await("the parent's turn", func() bool { return s.sessions()[0].Turns[0].Status == session.TurnAnswered })
			_ = os.RemoveAll(s.sessions()[0].Folder)
			s.Write("open", "")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newTeam(t, leadAndHelper, branches+"lead.2) "+c.delivery+" ;;")
			id := s.detach()
			s.AwaitLines("starts", 2)
			c.upset(s)
			s.Run("recover").Exits(3)
			s.Write("mended", "")
			s.Run("recover").Exits(3)
			s.Run("ask", "lead", "More.", "--session", id).Exits(3)
			if root := s.sessions()[0]; root.Code != model.DeliveryFailed || len(root.Turns) != 2 {
				t.Errorf("the session is %+v", root)
			}
			if result := s.delegations()[0].Result; string(result) != `"result-a"` {
				t.Errorf("the result is %s", result)
			}
			s.started("lead.1 helper.1 " + c.starts)
			s.Run("acknowledge", "--all").Exits(0)
			s.Run("recover").Exits(0)
			s.started("lead.1 helper.1 lead.2 " + c.starts)
		})
	}
}

func TestAcknowledgeAllowsAFailingDeliveryOneLaunch(t *testing.T) {
	t.Parallel()
	s := newTeam(t, leadAndHelper, "lead.1) drover delegate helper a ;;\nlead.2) exit 1 ;;")
	s.Run("ask", "lead", "Go.").Exits(3)
	s.Run("acknowledge", s.sessions()[0].ID).Exits(0)
	s.Run("recover").Exits(3)
	s.started("lead.1 helper.1 lead.2 lead.2")
}

func TestAChildAcknowledgedBesideALiveDriverGoesOnAtOnce(t *testing.T) {
	t.Parallel()
	s := newTeam(t, leadAndHelper, `lead.1) drover delegate helper a; gate open ;;
helper.1) mkdir "$SANDBOX/once" && kill -9 $PPID; echo result-a ;;`)
	id := s.detach()
	s.Await("attention", func() bool { all := s.sessions(); return len(all) == 2 && all[1].Status == model.Attention })
	s.Await("the acknowledgement", func() bool { return s.Run("acknowledge", id).Code == 0 })
	s.awaitDelegations(delegation.Completed, 1)
	s.Write("open", "")
	s.Run("recover").Exits(0)
	s.started("lead.1 helper.1 helper.1 lead.2")
}

const threeLevels = "[agents.lead]\ndelegates = [\"middle\"]\n" +
	"[agents.middle]\ndelegates = [\"helper\"]\n[agents.helper]\n"

func TestCancellingAParentCancelsItsDescendants(t *testing.T) {
	t.Parallel()
	for _, driverAlive := range []bool{true, false} {
		s := newTeam(t, threeLevels, `lead.1) drover delegate middle a; gate never ;;
middle.1) drover delegate helper b; drover delegate --wait helper c ;;
helper.1) gate never ;;`)
		id := s.detach()
		s.AwaitLines("starts", 4)
		if !driverAlive {
			s.kill(session.DriverRole)
		}
		s.Run("cancel", id).Exits(0)
		for _, member := range s.sessions() {
			if member.Code != model.Cancelled {
				t.Errorf("not cancelled: %+v", member)
			}
		}
		s.Await("the end of every process", func() bool { return len(s.Processes("")) == 0 })
		s.Run("recover").Exits(0)
		s.started("lead.1 middle.1 helper.1 helper.1")

		if reply := s.Run("ask", "lead", "Again.", "--session", id).Exits(0).Stdout; reply != "answer 3\n" {
			t.Errorf("the reply is %q", reply)
		}
		s.heard("cancelled by the operator", 1)
		s.started("lead.1 middle.1 helper.1 helper.1 lead.2 lead.3")
	}
}

func TestChildrenWaitForASeatAlsoAfterACrash(t *testing.T) {
	t.Parallel()
	s := newTeam(t, "[agents.lead]\ndelegates = [\"helper\"]\nmax_children = 2\n[agents.helper]\n",
		`lead.1) for task in a b c d; do drover delegate helper $task; done ;;
helper.1) touch "$SANDBOX/at.$prompt"; ls "$SANDBOX" | grep -c '^at\.' >>"$SANDBOX/crowd"
	gate open; rm "$SANDBOX/at.$prompt"; echo "result-$prompt" ;;`)
	s.detach("--workers", "9")
	s.awaitDelegations(delegation.Dispatched, 4)
	s.AwaitLines("crowd", 2)
	s.kill(session.DriverRole)
	recovery := s.Start("recover")
	// A child that still waits can be cancelled, and its parent hears of that.
	waiting := s.sessions()[4]
	s.Run("cancel", waiting.ID).Exits(0)
	s.Await("the cancelled child's delivery", func() bool {
		return strings.Contains(s.Read("heard.lead"), "cancelled by the operator")
	})
	s.Write("open", "")
	recovery.Finish().Exits(0)
	if crowd := s.Lines("crowd"); len(crowd) != 3 || slices.Max(crowd) != "2" {
		t.Errorf("the children saw this many at work: %v", crowd)
	}
	s.heard("result-", 3)
}

func TestDelegationStopsAtDepthFive(t *testing.T) {
	t.Parallel()
	agents := "[agents.a6]\n"
	for depth := range 6 {
		agents += fmt.Sprintf("[agents.a%d]\ndelegates = [\"a%d\"]\n", depth, depth+1)
	}
	s := newTeam(t, agents, `a*) drover delegate --wait "a$((${DROVER_AGENT#a} + 1))" deeper 2>&1; true ;;`)
	if reply := s.Run("ask", "a0", "Go.", "--workers", "1").Exits(0).Stdout; !strings.Contains(reply, "stops at depth 5") {
		t.Errorf("the reply is %q", reply)
	}
	s.started("a0.1 a1.1 a2.1 a3.1 a4.1 a5.1")
}

func TestAHaltedChildIsResumedAndItsRelaunchedParentGetsTheSameChildren(t *testing.T) {
	t.Parallel()
	s := newTeam(t, leadAndHelper, `lead.1) drover delegate helper a >>"$SANDBOX/ids"
	gate first-done; drover delegate --wait helper b ;;
helper.1) if [ "$prompt" = b ] && mkdir "$SANDBOX/once"; then exit 75; fi; echo "result-$prompt" ;;`)
	asking := s.Start("ask", "lead", "Go.", "--on-limit", "pause", "--json")
	s.awaitDelegations(delegation.Completed, 1)
	s.Write("first-done", "")
	var reply session.Reply
	asking.Finish().Exits(3).Decode(&reply)
	if reply.Code != model.UsageLimit {
		t.Fatalf("the reply is %+v", reply)
	}
	s.Run("recover").Exits(0)
	if ids := s.Lines("ids"); len(ids) != 2 || ids[0] != ids[1] || len(s.delegations()) != 1 {
		t.Errorf("the delegations are %v", ids)
	}
	s.heard("result-a", 1)
	s.started("lead.1 helper.1 helper.1 helper.1 lead.1 lead.2")
}

func TestWaitingForAChildIsNotTheWorkersOwnTime(t *testing.T) {
	drovertest.Slow(t)
	t.Parallel()
	// The child is held for longer than any launch may take.
	s := newTeam(t, leadAndHelper, `lead.1) drover delegate --wait helper a ;;
helper.1) if mkdir "$SANDBOX/once"; then echo $(($(date +%s) + 7)) >"$DROVER_RESET_FILE"; exit 75; fi ;;`)
	s.Run("ask", "lead", "Go.", "--timeout", "5s").Exits(0)
	s.started("lead.1 helper.1 helper.1")
}

func TestCancelAndRetryOfATargetCoverItsChildren(t *testing.T) {
	t.Parallel()
	s := newTeam(t, leadAndHelper, "lead.1) drover delegate helper a ;;\nhelper.1) gate open; echo result-a ;;")
	analysis := s.Start("analyse", s.Sources("a")[0])
	s.AwaitLines("starts", 2)
	s.awaitKeepers(1)
	s.Run("cancel", s.sessions()[0].ID).Exits(0)
	analysis.Finish().Exits(2)
	s.Write("open", "")
	s.Run("retry", "--all").Exits(0)
	s.Run("resume").Exits(0)
	s.heard("result-a", 1)
	s.started("lead.1 helper.1 helper.1 lead.2")
}

func TestAConfinedWorkerDelegatesAndItsChildInheritsNoGrant(t *testing.T) {
	t.Parallel()
	agenttest.Require(t, confine.Available())
	s := drovertest.New(t)
	s.Write("granted/note", "readable")
	s.Commit(map[string]string{
		"drover.toml": fmt.Sprintf("[profiles.p]\nharness = \"command\"\ncommand = [\"./worker.sh\"]\n"+
			"confine = true\nread = [%q]\n%s", s.Path("granted"), leadAndHelper),
		"worker.sh": `#!/bin/sh
look() { echo "$DROVER_AGENT: $(cat "$SANDBOX/granted/note" 2>/dev/null || echo denied)"; }
case $DROVER_AGENT.$DROVER_TURN in
lead.1) drover delegate helper "$(drover delegate --wait helper first)" ;;
lead.2) look; cat ;;
helper.1) look; cat ;;
esac`,
	})
	reply := s.Run("ask", "lead", "Go.").Exits(0).Stdout
	if !strings.HasPrefix(reply, "lead: readable") || strings.Count(reply, "helper: denied") != 2 {
		t.Errorf("the reply is %q", reply)
	}
}

// BenchmarkDelivery measures from a child's settlement to the start of its idle parent's worker.
func BenchmarkDelivery(b *testing.B) {
	s := newTeam(b, leadAndHelper, "lead.1) drover delegate helper a ;;\nhelper.1) sleep 0.1 ;;")
	var delays []float64
	for b.Loop() {
		var reply session.Reply
		s.Run("ask", "lead", "Go.", "--json").Exits(0).Decode(&reply)
		var shown struct {
			session.Session
			Descendants []session.Session
		}
		s.Run("sessions", reply.Session, "--json").Exits(0).Decode(&shown)
		settled, errChild := launch.Launch(shown.Descendants[0].Folder + "/1.1").Read()
		started, errParent := os.Stat(shown.Folder + "/2.1/started")
		if err := errors.Join(errChild, errParent); err != nil {
			b.Fatal(err)
		}
		delays = append(delays, started.ModTime().Sub(settled.Settlement.At).Seconds()*1000)
	}
	slices.Sort(delays)
	b.ReportMetric(delays[len(delays)/2], "median-ms")
	b.ReportMetric(delays[len(delays)*99/100], "p99-ms")
	b.ReportMetric(0, "ns/op")
}
