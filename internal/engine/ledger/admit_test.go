package ledger

import (
	"errors"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/sys/lease"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newLedger(t *testing.T) *Ledger {
	l := In(t.TempDir())
	t.Cleanup(func() { must(t, l.Close()) })
	return l
}

func TestWhichCapBarsALaunch(t *testing.T) {
	l := newLedger(t)
	for name, c := range map[string]struct {
		terms model.Terms
		// other makes the next launch one of another run than the one that spent.
		other bool
		want  *model.Halt
	}{
		"no cap":             {},
		"cost to spare":      {terms: model.Terms{MaxCost: 0.81}},
		"cost to the cent":   {terms: model.Terms{MaxCost: 0.8}, other: true, want: &model.Halt{Code: model.Budget}},
		"tokens to spare":    {terms: model.Terms{MaxTokens: 101}},
		"tokens":             {terms: model.Terms{MaxTokens: 100}, want: &model.Halt{Code: model.Budget}},
		"this run's cost":    {terms: model.Terms{MaxCostPerRun: 0.8}, want: &model.Halt{Code: model.TargetBudget}},
		"another run's cost": {terms: model.Terms{MaxCostPerRun: 0.8}, other: true},
	} {
		must(t, l.Begin(t.Context(), name, c.terms))
		must(t, l.Charge(t.Context(), name, name, name+" 1", usage.Usage{KnownUSD: 0.7, InputTokens: 100}))
		must(t, l.Charge(t.Context(), name, name, name+" 2", usage.Usage{KnownUSD: 0.1}))
		next := Applicant{Account: name, Run: name, Profile: "p"}
		if c.other {
			next.Run = "other"
		}
		_, err := l.Admit(t.Context(), next)
		if c.want == nil {
			must(t, err)
		} else if halt, ok := errors.AsType[*model.Halt](err); !ok || halt.Code != c.want.Code {
			t.Errorf("%s: %v, want the code %v", name, err, c.want.Code)
		}
	}
}

func TestAHeldLaunchGivesUpWhenItsAccountStopsWaiting(t *testing.T) {
	l := newLedger(t)
	must(t, l.Hold(t.Context(), Limit{Profile: "p", Launched: time.Now(), ResetAt: time.Now().Add(time.Hour)}))
	must(t, l.StopWaiting(t.Context(), QueueAccount))
	_, err := l.Admit(t.Context(), Applicant{Account: QueueAccount, Profile: "p"})
	if halt, ok := errors.AsType[*model.Halt](err); !ok || halt.Code != model.UsageLimit || l.Waiting("p") {
		t.Errorf("error %v; still waiting: %t", err, l.Waiting("p"))
	}
	_, err = l.Admit(t.Context(), Applicant{Account: QueueAccount, Profile: "another"})
	must(t, err)
}

func TestOnlyTheOldestLaunchProbesAndOnlyOnce(t *testing.T) {
	l := newLedger(t)
	ctx := t.Context()
	due := Hold{Hold: model.Hold{Profile: "p", Until: time.Unix(2, 0)}, Renewed: time.Unix(1, 0)}
	_, err := l.SwapHold(ctx, "p", Hold{}, due)
	must(t, err)
	join := func(since int64) *lease.Lease {
		place, err := l.joinLine(ctx, Applicant{Profile: "p", Since: time.Unix(since, 0)})
		must(t, err)
		return place
	}
	younger := join(10)
	defer leaveLine(younger)
	older := join(9)
	if l.tryProbe(ctx, due, younger) != nil {
		t.Fatal("the younger launch went first")
	}
	probe := l.tryProbe(ctx, due, older)
	if probe == nil {
		t.Fatal("the older launch may not probe")
	}
	leaveLine(older)
	if l.tryProbe(ctx, due, younger) != nil {
		t.Error("two launches probe at once")
	}
	must(t, l.Hold(ctx, Limit{Profile: "p", Launched: time.Now()}))
	probe.End()
	if l.tryProbe(ctx, due, younger) != nil {
		t.Error("a launch probes a hold that was just renewed")
	}
	if swapped, err := l.SwapHold(ctx, "p", due, Hold{}); err != nil || swapped {
		t.Errorf("an outdated view removed the renewed hold: %t, %v", swapped, err)
	}
}

func TestSharingKeepsThisHostsCharges(t *testing.T) {
	l := newLedger(t)
	must(t, l.Charge(t.Context(), QueueAccount, "run", "launch", usage.Usage{KnownUSD: 1, InputTokens: 10}))
	must(t, l.Share(t.Context(), QueueAccount, model.Terms{MaxCost: 5}, Spending{USD: 2, Tokens: 20}))
	got, err := l.Account(t.Context(), QueueAccount)
	if want := (Account{Terms: model.Terms{MaxCost: 5}, SpentUSD: 3, SpentTokens: 30}); err != nil || got != want {
		t.Errorf("account = %+v, error %v", got, err)
	}
}
