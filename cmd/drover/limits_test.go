package main

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

// limitedWorker meets a usage limit from its third launch on, until the file "reset" exists.
const limitedWorker = `echo "$DROVER_TARGET $DROVER_ATTEMPT $DROVER_TURN" >>"$SANDBOX/starts"
if test $(wc -l <"$SANDBOX/starts") -ge 3 -a ! -e "$SANDBOX/reset"; then
  cat "$SANDBOX/until" >"$DROVER_RESET_FILE"
  echo partial >report.md
  exit 75
fi
echo 'The source says: "usage limit reached".' | tee report.md
`

// Fifty targets and a limit from the third launch on.
func TestAUsageLimitHoldsLaunchesAndSurvivesARestart(t *testing.T) {
	t.Parallel()
	s := drovertest.Scripted(t, oneAsk, limitedWorker, "")
	reset := time.Now().Add(time.Hour).Truncate(time.Second)
	s.Write("until", fmt.Sprint(reset.Unix()))
	names := numbered("t", 50)
	for _, name := range names {
		s.Write(name+"/file", name)
	}
	s.Write("list.txt", strings.Join(names, "\n"))

	summary := s.Run("batch", s.Path("list.txt"), "--on-limit", "pause", "--json").Exits(3).Summary()
	launched := len(s.Lines("starts"))
	if done := summary.Counts[model.Integrated]; done > 2 || summary.Counts[model.Pending] != 50-done || launched > 2+4 {
		t.Fatalf("after %d launches: %v", launched, summary.Counts)
	}
	if holds := s.Status().Holds; len(holds) != 1 || !holds[0].Until.Equal(reset) {
		t.Errorf("status shows the holds %v, want one until %v", holds, reset)
	}
	text := s.Run("status").Stdout
	if !strings.Contains(text, "on hold for a usage limit until "+reset.UTC().Format("Jan 2 15:04:05")) {
		t.Errorf("status does not show the hold's end:\n%s", text)
	}
	s.Run("resume", "--on-limit", "pause").Exits(3)
	s.Run("resume", "--stop-after", "1s").Exits(3)
	if now := len(s.Lines("starts")); now > launched+2 || now == launched {
		t.Errorf("two new commands made %d launches under the hold, want a probe each", now-launched)
	}
}

func TestAHoldBindsOneModelAndANewCommandLiftsIt(t *testing.T) {
	t.Parallel()
	s := drovertest.Scripted(t, oneAsk, limitedWorker, "")
	s.Write("until", fmt.Sprint(time.Now().Add(6*24*time.Hour).Unix()))
	s.Write("starts", "-\n-\n")
	sources := s.Sources("a", "b")
	turns := s.Path("turns")
	s.Write("list.txt", sources[0])
	s.Run("batch", s.Path("list.txt"), "--on-limit", "pause", "--turns", turns).Exits(3)
	if taken := s.Read("turns"); taken != "" {
		t.Errorf("a held target has had its turn: %s", taken)
	}
	s.Write("reset", "")

	s.Commit(map[string]string{"drover.toml": s.Read("workspace/drover.toml") + "model = \"another\"\n"})
	s.Run("analyse", sources[1], "--on-limit", "pause").Exits(0)
	if holds := s.Status().Holds; len(holds) > 0 {
		t.Errorf("the other model's hold is shown, though it held nothing up: %v", holds)
	}
	done := s.Run("resume", "--on-limit", "pause", "--json").Exits(0).Summary()
	expectCounts(t, done, map[model.Status]int{model.Integrated: 2})
}

// Without a reset time the oldest held launch probes, alone, and spends no attempt.
func TestOneLaunchProbesAHoldAndItsReplyLiftsIt(t *testing.T) {
	drovertest.Slow(t)
	t.Parallel()
	s := drovertest.Scripted(t, oneAsk, limitedWorker, "")
	s.Write("until", "")
	s.Write("starts", "-\n-\n")
	sources := s.Sources("oldest", "b", "c")
	batch := s.Start("analyse", sources[0], "--json")
	s.Await("the hold", func() bool { return len(s.Status().Holds) == 1 })
	s.Run("add", sources[1], sources[2]).Exits(0)
	s.AwaitLines("starts", 2+3)
	for _, start := range s.Lines("starts")[2:] {
		if !strings.HasSuffix(start, "/oldest 1 1") {
			t.Errorf("under the hold, %q was launched", start)
		}
	}
	s.Write("reset", "")
	summary := batch.Finish().Exits(0).Summary()
	expectCounts(t, summary, map[model.Status]int{model.Integrated: 3})
	report := s.Read("workspace/" + string(summary.Targets[0].Result) + "/report.md")
	if strings.Contains(report, "partial") || summary.Paused != "" {
		t.Errorf("report %q, paused %q", report, summary.Paused)
	}
}

const threeAsks = `def analyse(target):
    return [ask("write", "Report.", ["report.md"]) for _ in range(3)][-1]
`

const paidWorker = `echo "${DROVER_TARGET##*/}" >>"$SANDBOX/starts"
echo '{"cost_usd": 0.1, "input_tokens": 70, "output_tokens": 30, "model": "scripted-1"}' >"$DROVER_USAGE_FILE"
echo done >report.md
`

func TestCapsStopLaunchesAndLeaveTheRestResumable(t *testing.T) {
	t.Parallel()
	s := drovertest.Scripted(t, threeAsks, paidWorker, "reports_usage = true\n")
	expect := func(starts string, args ...string) drovertest.Summary {
		t.Helper()
		code := model.ExitUnfinished
		if len(starts) == 12 {
			code = model.ExitDone
		}
		summary := s.Run(append(args, "--json")...).Exits(code).Summary()
		if got := strings.Join(s.Lines("starts"), ""); got != starts {
			t.Fatalf("after %v the launches are %s, want %s", args, got, starts)
		}
		return summary
	}
	sources := s.Sources("a", "b", "c", "d")
	capped := expect("aa", append([]string{"analyse", "--jobs", "1", "--max-cost", "0.2"}, sources...)...)
	a := capped.Targets[0]
	if a.Status != model.Pending || a.Code != model.Budget || *a.CostUSD != 0.2 || capped.Paused == "" {
		t.Errorf("at the cap: %+v, paused %q", a, capped.Paused)
	}
	// Each cap stays until it is named.
	expect("aa", "resume")
	expect("aa", "resume", "--max-tokens", "500")
	// The run that has begun is served first, and none starts that the cap could not finish.
	expect("aaabbb", "resume", "--max-cost", "none")
	// One target's cap does not hold up the others.
	expect("aaabbbccdd", "resume", "--max-tokens", "none", "--max-cost-per-target", "0.2")
	expect("aaabbbccdd", "resume")
	all := expect("aaabbbccddcd", "resume", "--max-cost-per-target", "none")
	if math.Abs(all.Usage.KnownUSD-1.2) > 1e-9 || all.Usage.KnownTokens() != 1200 {
		t.Errorf("the queue used %+v", all.Usage)
	}
	provenance := s.Read("workspace/" + string(all.Targets[1].Result) + "/provenance.json")
	for _, want := range []string{`"model": "scripted-1"`, `"tokens": 300`, `"cost_usd": 0.3`} {
		if !strings.Contains(provenance, want) {
			t.Errorf("the provenance lacks %s:\n%s", want, provenance)
		}
	}
}

// With four free slots and money for two runs, two finish rather than four stall halfway.
func TestStartedRunsGetTheMoneyBeforeNewOnes(t *testing.T) {
	t.Parallel()
	s := drovertest.Scripted(t, threeAsks, paidWorker, "reports_usage = true\n")
	s.Run("analyse", s.Sources("earlier")[0]).Exits(0)
	args := append([]string{"analyse", "--max-cost", "0.6", "--json"}, s.Sources("a", "b", "c", "d")...)
	summary := s.Run(args...).Exits(3).Summary()
	expectCounts(t, summary, map[model.Status]int{model.Integrated: 2, model.Pending: 2})
	if starts := s.Lines("starts"); len(starts) != 3+6 {
		t.Errorf("launches: %v", starts)
	}
}

func TestACapThatCannotBeEnforcedIsRefused(t *testing.T) {
	t.Parallel()
	s := drovertest.Scripted(t, oneAsk, "echo done >report.md", "")
	source := s.Sources("a")[0]
	s.Run("add", source).Exits(0)
	for _, args := range [][]string{
		{"analyse", source, "--max-cost", "1"},
		{"analyse", source, "--max-tokens", "1"},
		{"resume", "--max-cost-per-target", "1"},
	} {
		if refused := s.Run(args...).Exits(1); !strings.Contains(refused.Stderr, "cannot be enforced") {
			t.Errorf("%v: %s", args, refused.Stderr)
		}
	}
	if done := s.Run("resume").Exits(0); !strings.Contains(done.Stdout, "cost unknown") {
		t.Errorf("an unreported cost is not shown as unknown:\n%s", done.Stdout)
	}
}

// A probe that kept others waiting while it waited for its own child would wait for ever.
func TestAProbeDoesNotBarItsOwnChild(t *testing.T) {
	t.Parallel()
	s := drovertest.Scripted(t, `def analyse(target):
    return ask("write", "Report.", ["report.md"], agent = "lead")
`, `echo "$DROVER_AGENT" >>"$SANDBOX/starts"
mkdir "$SANDBOX/limited-$DROVER_AGENT" 2>/dev/null && exit 75
case $DROVER_AGENT in
lead) drover delegate helper task --wait >report.md ;;
*) echo helped ;;
esac
`, "[agents.lead]\ndelegates = [\"helper\"]\n[agents.helper]\n")
	batch := s.Start("analyse", s.Sources("a")[0], "--json")
	s.AwaitLines("starts", 4)
	summary := batch.Finish().Exits(0).Summary()
	report := s.Read("workspace/" + string(summary.Targets[0].Result) + "/report.md")
	if !strings.Contains(report, "helped") {
		t.Errorf("the report is %q", report)
	}
}

func TestAnAnswerThatACapCannotCountPausesAndIsKept(t *testing.T) {
	t.Parallel()
	const worker = `echo "$DROVER_TARGET" >>"$SANDBOX/starts"; echo done >report.md`
	s := drovertest.Scripted(t, oneAsk, worker, "reports_usage = true\n")
	args := append([]string{"analyse", "--jobs", "1", "--max-cost", "5", "--json"}, s.Sources("a", "b")...)
	capped := s.Run(args...).Exits(3).Summary()
	if starts := s.Lines("starts"); len(starts) != 1 || !strings.Contains(string(capped.Paused), "cannot be enforced") {
		t.Fatalf("launches %v, paused %q", starts, capped.Paused)
	}
	lifted := s.Run("resume", "--max-cost", "none", "--json").Exits(0).Summary()
	expectCounts(t, lifted, map[model.Status]int{model.Integrated: 2})
	if starts := s.Lines("starts"); len(starts) != 2 {
		t.Errorf("launches: %v", starts)
	}
}
