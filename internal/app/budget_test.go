package app

import (
	"testing"

	"github.com/drover-cli/drover/internal/engine/ledger"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
)

func budgetAfter(runs ...usage.Usage) *Budget {
	var b Budget
	for _, used := range runs {
		b.Learn(used, 1)
	}
	return &b
}

func costCap(amount, spent float64) ledger.Account {
	return ledger.Account{Terms: model.Terms{MaxCost: amount}, SpentUSD: spent}
}

var (
	wholeRun    = usage.Usage{KnownUSD: 4}
	cheapUpdate = usage.Usage{KnownUSD: 0.1, Update: true}
)

func TestOnlyAsManyRunsStartAsTheCapCanFinish(t *testing.T) {
	for name, test := range map[string]struct {
		budget *Budget
		caps   ledger.Account
		want   int
	}{
		"money for two":               {budgetAfter(wholeRun), costCap(11, 0), 2},
		"money for less than one":     {budgetAfter(wholeRun), costCap(1, 0), 1},
		"updates and free runs":       {budgetAfter(wholeRun, cheapUpdate, usage.Usage{}), costCap(11, 0), 2},
		"nothing known":               {budgetAfter(), costCap(500, 0), 1},
		"a first launch, a small cap": {budgetAfter(), costCap(8, 1), 1},
		"a first launch, a large cap": {budgetAfter(), costCap(50, 1), 5},
	} {
		started := 0
		for test.budget.Leaves(test.caps, started, ledger.Spending{USD: test.caps.SpentUSD}) {
			started++
		}
		if started != test.want {
			t.Errorf("%s: %d runs start, want %d", name, started, test.want)
		}
	}
}

func TestWhatCannotFinishAnAnalysisMayFinishAnUpdate(t *testing.T) {
	budget := budgetAfter(wholeRun, cheapUpdate)
	if _, halt := budget.Shortfall(costCap(5, 4), false); halt == nil {
		t.Error("a run of $4 starts with $1 left")
	}
	if _, halt := budget.Shortfall(costCap(5, 4), true); halt != nil {
		t.Errorf("an update is refused: %v", halt)
	}
	if _, halt := budget.Shortfall(costCap(1, 0), false); halt != nil {
		t.Errorf("an untouched cap buys nothing: %v", halt)
	}
}
