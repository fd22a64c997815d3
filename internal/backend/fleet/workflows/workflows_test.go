package workflows

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/engine/holds"
	"github.com/drover-cli/drover/internal/engine/ledger"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/backoff"
	"github.com/drover-cli/drover/internal/model/target"
)

// Temporal's documented defaults. The first of each pair is where it warns.
const (
	payloadWarning = 256 << 10
	eventsWarning  = 10_240
	historyBytes   = 50 << 20
	updatesInRun   = 2000
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func fresh(id, clone string) Record {
	digest := strings.Repeat("d", 64)
	method := model.Method{Name: "review", Commit: digest, Digest: digest, Results: "results/review"}
	plan := &model.Plan{Branch: "main", Method: method}
	return Record{Called: true, Clone: clone, Wanted: []Want{{clone, "main"}}, Run: model.Run{
		Latest: true,
		ID:     id, Plan: plan, Status: model.Pending,
		Target: target.Target{Identity: "example.com/a/b", Locator: "https://example.com/a/b"},
	}}
}

func size(t *testing.T, state any) int {
	t.Helper()
	text, err := json.Marshal(state)
	if err != nil {
		t.Fatal(err)
	}
	return len(text)
}

// fits checks a workflow's state as if every event of its history carried it.
// A workflow task can add the events of ten updates, Temporal's most in flight.
func fits(t *testing.T, what string, bytes int) {
	t.Helper()
	const events = historyLength + 10*6
	t.Logf("%s: %d bytes", what, bytes)
	if bytes > payloadWarning || events*bytes > historyBytes || events > min(eventsWarning, updatesInRun) {
		t.Errorf("%s has %d bytes, in histories of up to %d events", what, bytes, events)
	}
}

func TestTheLargestRecordFitsTemporalsLimits(t *testing.T) {
	r := fresh("run", "first")
	r.Target.Params = target.ParamsOf(map[string]string{"p": strings.Repeat("p", MaxTarget)})
	hostile := strings.Repeat("<", 1<<20) // six bytes each in JSON
	r.bind(Placement{Host: "host"}, epoch)
	r.settle(Delivery{Tree: "tree",
		Receipt: model.Receipt{Status: model.Published, ReadParams: true, Audit: Clip(hostile)}}, epoch)
	r.judge("first", model.Verdict{Run: "run", Refusal: hostile})
	for i := range 10_000 {
		again := fresh(fmt.Sprint("run", i), fmt.Sprint("clone", i))
		r.apply(Command{Verb: Submit, Fresh: &again}, epoch)
		if i%2 == 0 {
			r.had(again.Clone)
		}
	}
	if r.ID != "run" || len(r.Wanted) == 0 || len(r.Last.Have) == 0 || len(r.Last.Params) == 0 {
		t.Fatalf("the record is not the worst case: %+v", r)
	}
	fits(t, "the largest record", size(t, r))
	fits(t, "a usual record", size(t, fresh("run", "first")))
}

func TestTheControlDoesNotGrowWithTargets(t *testing.T) {
	const hosts, slots, targets = 100, 20, 100_000
	var c Control
	c.Apply(News{Begin: &Beginning{Settings: app.Settings{Terms: model.Terms{MaxCost: 1e9}}}}, epoch)
	report := func(i int, ending model.Ending) {
		claim := Claim{Key: KeyOf(fmt.Sprint(i), "review"), Run: model.NewRunID(epoch)}
		c.Apply(News{Report: &Report{
			Name: fmt.Sprintf("%040d-abcdef", i%hosts), Ended: &End{Claim: claim, Ending: ending},
			Host: Host{AtWork: slots, Charged: ledger.Spending{USD: float64(i/hosts) * 0.37, Tokens: int64(i/hosts) * 1e6}},
		}}, epoch)
	}
	for i := range targets {
		report(i, model.Ending{Status: model.Published, Acquired: true})
	}
	if want := int64(targets-hosts) * 1e6; c.Spent.Tokens != want {
		t.Errorf("%d tokens are booked, want %d", c.Spent.Tokens, want)
	}
	fits(t, "the control of 100 hosts", size(t, c))
	for i := range hosts * slots {
		report(i, model.Ending{Status: model.Attention})
	}
	fits(t, "the control with every slot in attention", size(t, c))
}

func TestCommandsMayBeSentTwice(t *testing.T) {
	r := fresh("old", "clone")
	r.bind(Placement{Host: "a"}, epoch)
	claim := r.Claim()
	r.apply(Command{Verb: Acknowledge, Run: "old", Replacement: "early"}, epoch)
	if !r.Holds(claim) {
		t.Fatal("a host that answers lost its run")
	}
	r.Unreachable = true
	for _, replacement := range []string{"new", "newer"} {
		r.apply(Command{Verb: Acknowledge, Run: "old", Replacement: replacement}, epoch)
	}
	if r.ID != "new" || r.Host != "" || r.Holds(claim) {
		t.Fatalf("after acknowledge: %+v", r)
	}
	r.apply(Command{Verb: Cancel, Run: "new"}, epoch)
	for range 2 {
		r.apply(Command{Verb: Retry, Run: "new"}, epoch)
	}
	if r.Grants != 1 || r.Status != model.Pending || r.Called {
		t.Fatalf("after retry: %+v", r)
	}
}

func TestACommandWithoutACapLiftsNoneFromWorkUnderWay(t *testing.T) {
	var c Control
	spend := func(total float64) {
		c.Apply(News{Report: &Report{Name: "a", Host: Host{Charged: ledger.Spending{USD: total}}}}, epoch)
	}
	spend(100)
	c.Apply(News{Begin: &Beginning{Settings: app.Settings{Terms: model.Terms{MaxCost: 5}}}}, epoch)
	spend(103)
	c.Apply(News{Begin: &Beginning{Busy: true}}, epoch)
	spend(103)
	if c.Pause(epoch) != "" {
		t.Fatalf("paused at $3: %s", c.Pause(epoch))
	}
	spend(105)
	if c.Pause(epoch) == "" {
		t.Fatal("the cap was lifted")
	}
	c.Apply(News{Begin: &Beginning{Backlogs: taken(c)}}, epoch)
	if c.Pause(epoch) == "" || len(c.Notes) != 1 {
		t.Fatalf("a command that names no cap lifted one that was reached: %+v", c)
	}
	again := app.Settings{Terms: model.Terms{MaxCost: 5}}
	c.Apply(News{Begin: &Beginning{Settings: again, Backlogs: taken(c)}}, epoch)
	if c.Pause(epoch) != "" || c.Floor != c.Invocation {
		t.Fatalf("after the pause, the same cap starts afresh: %+v", c)
	}
	spend(107)
	c.Apply(News{Begin: &Beginning{Settings: again, Backlogs: taken(c)}}, epoch)
	if left := c.Account().Cap(ledger.Cost).Left(); left != 3 {
		t.Fatalf("an interrupted command, typed again, has $%v left", left)
	}
}

// taken is the work of the last invocation, for a command that takes up all of it.
func taken(c Control) []Backlog { return []Backlog{{Invocation: c.Invocation, Taken: ledger.UnderWay}} }

func TestACapForOtherWorkLoosensNone(t *testing.T) {
	var c Control
	begin := func(amount float64, busy bool, backlogs ...Backlog) float64 {
		settings := app.Settings{Terms: model.Terms{MaxCost: amount}}
		c.Apply(News{Begin: &Beginning{Settings: settings, Busy: busy, Backlogs: backlogs}}, epoch)
		return c.Account().Cap(ledger.Cost).Left()
	}
	c.Apply(News{Report: &Report{Name: "a"}}, epoch)
	begin(5, false)
	c.Apply(News{Report: &Report{Name: "a", Host: Host{Charged: ledger.Spending{USD: 3}}}}, epoch)
	first := Backlog{Invocation: c.Invocation, Left: true}
	if left := begin(100, true, first); left != 2 {
		t.Errorf("work under way has $%v left", left)
	}
	if left := begin(100, false, first); left != 100 {
		t.Errorf("beside work at rest, other work has $%v left", left)
	}
	begin(0, false, first)
	if c.Settings.Terms.Capped() {
		t.Errorf("other work is under %+v", c.Settings.Terms)
	}
	waiting := Record{Run: model.Run{Status: model.Pending, Invocation: first.Invocation}}
	if shown := c.CapsOn(waiting); shown.MaxCost != 5 {
		t.Errorf("the work at rest is shown under %+v", shown)
	}
	if left := begin(0, false, Backlogs([]Record{waiting}, func(Record) bool { return true })...); left != 2 {
		t.Errorf("the work that was at rest has $%v left", left)
	}
	if len(c.AtRest) > 0 {
		t.Errorf("caps stay at rest: %+v", c.AtRest)
	}
}

func TestARetriedOrReplacedRunKeepsItsCap(t *testing.T) {
	capped := Caps{Invocations: []int64{1}, Terms: model.Terms{MaxCost: 5}}
	c := Control{Invocation: 2, AtRest: []Caps{capped}}
	retried := Record{Run: model.Run{ID: "r", Latest: true, Status: model.Pending, Invocation: 1}}
	retried.apply(Command{Verb: Cancel, Run: "r"}, epoch)
	retried.apply(Command{Verb: Retry, Run: "r"}, epoch)
	replaced := Record{Run: model.Run{ID: "r", Status: model.Attention, Invocation: 1}, Placed: 1, Unreachable: true}
	replaced.apply(Command{Verb: Acknowledge, Run: "r", Replacement: "next"}, epoch)
	for name, r := range map[string]Record{"retried": retried, "replaced": replaced} {
		if caps := c.CapsOn(r); r.Status != model.Pending || caps.MaxCost != 5 {
			t.Errorf("the %s run is %s, under %+v", name, r.Status, caps)
		}
	}
}

func TestOneHostProbesAndAStaleHoldStaysLifted(t *testing.T) {
	var c Control
	hold := holds.Hold{Key: "p", Wait: backoff.Wait{Until: epoch.Add(time.Second), Renewed: epoch}}
	tell := func(after time.Duration, r Report) { c.Apply(News{Report: &r}, epoch.Add(after)) }
	tell(0, Report{Name: "a", Held: []holds.Hold{hold}})
	for _, step := range []struct {
		after        time.Duration
		asks, prober string
	}{{time.Second, "a", "a"}, {2 * time.Second, "b", "a"}, {2*time.Second + ProbeLease, "b", "b"}} {
		tell(step.after, Report{Name: step.asks, Probes: []string{"p"}})
		if c.Holds["p"].Prober != step.prober {
			t.Fatalf("after %v the prober is %q, want %q", step.after, c.Holds["p"].Prober, step.prober)
		}
	}
	tell(time.Minute, Report{Name: "b", Lifted: []holds.Hold{hold}})
	tell(time.Hour, Report{Name: "a", Held: []holds.Hold{hold}})
	if len(c.Holds) > 0 {
		t.Fatalf("a returning host brought back %v", c.Holds)
	}
}

func TestANewCommandLetsTheFleetProbeOnce(t *testing.T) {
	var c Control
	hold := holds.Hold{Key: "k", Wait: backoff.Wait{Until: epoch.Add(time.Hour), Renewed: epoch}}
	ofOlderChild := holds.Hold{Profile: "p", Wait: hold.Wait}
	c.Apply(News{Report: &Report{Name: "a", Held: []holds.Hold{hold, ofOlderChild}}}, epoch)
	c.Apply(News{Begin: &Beginning{}}, epoch)
	if len(c.Holds) != 1 || !c.Holds["k"].Hold.Due(epoch) || len(c.HoldsInForce()) > 0 {
		t.Fatalf("after a new command: %+v", c.Holds)
	}
	// The probe meets the same limit, with the same end.
	hold.Renewed = epoch.Add(time.Second)
	c.Apply(News{Report: &Report{Name: "a", Held: []holds.Hold{hold}}}, hold.Renewed)
	if inForce := c.HoldsInForce(); len(inForce) != 1 || inForce[0].Due(hold.Renewed) {
		t.Fatalf("after the probe: %+v", c.Holds)
	}
}
