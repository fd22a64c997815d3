package main

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

// namedReport asks once for a report, and names the target in the prompt.
const namedReport = `def analyse(target):
    return ask("write", "Report on <" + target.name.split("/")[-1] + ">.", ["report.md"])
`

// withReporter is withAgent with namedReport for its method.
func withReporter(t *testing.T, cli agenttest.CLI, mock *agenttest.Model) *drovertest.Sandbox {
	t.Helper()
	s, _ := withAgent(t, cli, mock)
	s.Commit(map[string]string{"methods/review/workflow.star": namedReport})
	return s
}

func writesReport(request agenttest.Request) agenttest.Reply {
	return request.Step(agenttest.Write("report.md", "Fine."), agenttest.Say("Done."))
}

func isAbout(request agenttest.Request, target string) bool {
	return strings.Contains(strings.Join(request.Prompts(), "\n"), "<"+target+">")
}

func requestsAbout(mock *agenttest.Model, target string) (count int) {
	for _, request := range mock.Requests() {
		if isAbout(request, target) {
			count++
		}
	}
	return count
}

// lastAttempt is the attempt that a target's last launch belonged to.
func lastAttempt(s *drovertest.Sandbox, target string) int {
	var detail struct{ Launches []struct{ Attempt int } }
	s.Run("inspect", target, "--json").Decode(&detail)
	return detail.Launches[len(detail.Launches)-1].Attempt
}

func TestABriefOutageIsWaitedOutEvenByACommandThatPausesAtLimits(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	mock := agenttest.NewModel(t, func(request agenttest.Request) agenttest.Reply {
		if requests.Add(1) == 1 {
			return agenttest.Fail(agenttest.Overloaded)
		}
		return writesReport(request)
	})
	s := withReporter(t, agenttest.Claude, mock)
	s.Run("analyse", s.Sources("a")[0], "--on-limit", "pause").Exits(0)
	if attempt := lastAttempt(s, "a"); attempt != 1 {
		t.Errorf("the answer came in attempt %d", attempt)
	}
}

// The oldest held launch probes, so an error of that one request could hold all others for good.
func TestAServerErrorOfOneRequestHoldsNoOtherTargetUp(t *testing.T) {
	t.Parallel()
	mock := agenttest.NewModel(t, func(request agenttest.Request) agenttest.Reply {
		if isAbout(request, "broken") {
			return agenttest.Fail(agenttest.ServerError)
		}
		return writesReport(request)
	})
	s := withReporter(t, agenttest.Claude, mock)
	sources := s.Sources("broken", "sound")
	batch := s.Start("analyse", sources[0])
	s.Await("the hold", func() bool { return len(s.Status().Holds) == 1 })
	s.Run("add", sources[1]).Exits(0)
	s.Await("the other target", func() bool { return s.Status().Counts[model.Integrated] == 1 })
	s.Run("cancel", "broken").Exits(0)
	batch.Finish().Exits(model.ExitStopped)
}

func TestARefusalIsNotSentAgainAndAnUnknownErrorOnlyOnce(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	mock := agenttest.NewModel(t, func(request agenttest.Request) agenttest.Reply {
		switch {
		case mended.Load():
			return writesReport(request)
		case isAbout(request, "flagged"):
			return agenttest.Fail(agenttest.Flagged)
		}
		return agenttest.Raw(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `data: {"type":"response.failed","response":{"error":{"code":"novel","message":"?"}}}`+"\n\n")
		}))
	})
	s := withReporter(t, agenttest.Codex, mock)
	command := append([]string{"analyse", "--json"}, s.Sources("flagged", "odd")...)
	for range 2 {
		expectCounts(t, s.Run(command...).Exits(model.ExitStopped).Summary(), map[model.Status]int{model.Stopped: 2})
	}
	if flagged, odd := requestsAbout(mock, "flagged"), requestsAbout(mock, "odd"); flagged != 1 || odd != 2 {
		t.Errorf("the refused request was sent %d times, and the other %d", flagged, odd)
	}
	mended.Store(true)
	s.Run("retry", "--all").Exits(0)
	expectCounts(t, s.Run("resume", "--json").Exits(0).Summary(), map[model.Status]int{model.Integrated: 2})
}

// Under a cap the first launches wait to learn a price, and must not each walk into the hold.
func TestLaunchesThatWaitedForACapDoNotMeetAHoldOneByOne(t *testing.T) {
	t.Parallel()
	const atOnce = `def analyse(target):
    return parallel([lambda: ask("write", "Report.", ["report.md"]) for _ in range(3)])[0]
`
	s := drovertest.Scripted(t, atOnce, `echo start >>"$SANDBOX/starts"
echo $(($(date +%s) + 3600)) >"$DROVER_RESET_FILE"; exit 75
`, "reports_usage = true\n")
	s.Run("analyse", "--max-cost", "100", "--on-limit", "pause", s.Sources("a")[0]).Exits(model.ExitUnfinished)
	if starts := s.Lines("starts"); len(starts) != 1 {
		t.Errorf("%d launches met the limit", len(starts))
	}
}

func TestAHeldSessionSaysSoAndANewCommandProbes(t *testing.T) {
	t.Parallel()
	s := newTeam(t, leadAndHelper,
		`lead.1) if mkdir "$SANDBOX/once"; then echo $(($(date +%s) + 3600)) >"$DROVER_RESET_FILE"; exit 75; fi ;;`)
	s.Run("ask", "lead", "Go.", "--detach").Exits(0)
	s.Await("the hold to be shown", func() bool {
		return strings.Contains(s.Run("sessions").Stderr, "is on hold for a usage limit until")
	})
	var listed struct{ Holds []model.Hold }
	s.Run("sessions", "--json").Exits(0).Decode(&listed)
	if len(listed.Holds) != 1 || listed.Holds[0].Until.IsZero() {
		t.Errorf("the JSON has the holds %+v", listed.Holds)
	}
	s.Run("recover").Exits(0)
	s.started("lead.1 lead.1")
}

func TestAHeldDelegationSaysSoOverMCP(t *testing.T) {
	t.Parallel()
	s := newTeam(t, leadAndHelper,
		`helper.1) if mkdir "$SANDBOX/once"; then echo $(($(date +%s) + 3600)) >"$DROVER_RESET_FILE"; exit 75; fi ;;`)
	c := newMCPClient(s.Sandbox)
	id := mcpCall[mcpDelegation](c, "delegate", `{"agent": "helper", "task": "Go."}`).ID
	type held struct{ Holds []model.Hold }
	s.Await("the hold to be shown", func() bool { return len(mcpCall[held](c, "collect", `{}`).Holds) == 1 })
	if holds := mcpCall[held](c, "delegation", `{"id": %q}`, id).Holds; len(holds) != 1 || holds[0].Until.IsZero() {
		t.Errorf("the delegation shows %+v", holds)
	}
	s.Run("recover").Exits(0)
}
