package ledger

import (
	"errors"
	"testing"

	"go.uber.org/goleak"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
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
		run := name
		if c.other {
			run = "other"
		}
		err := l.Afford(t.Context(), name, run)
		if c.want == nil {
			must(t, err)
		} else if halt, ok := errors.AsType[*model.Halt](err); !ok || halt.Code != c.want.Code {
			t.Errorf("%s: %v, want the code %v", name, err, c.want.Code)
		}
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
