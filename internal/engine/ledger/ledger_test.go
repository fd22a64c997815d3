package ledger

import (
	"errors"
	"os"
	"testing"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestALaunchIsChargedOnce(t *testing.T) {
	l := In(t.TempDir())
	defer l.Close()
	must(t, l.Begin(t.Context(), QueueAccount, model.Terms{MaxCost: 1}))
	for range 3 {
		must(t, l.Charge(t.Context(), QueueAccount, "run", "first", usage.Usage{KnownUSD: 0.6}))
	}
	must(t, l.Afford(t.Context(), QueueAccount, "run"))
	must(t, l.Charge(t.Context(), QueueAccount, "run", "second", usage.Usage{KnownUSD: 0.4}))
	halt, ok := errors.AsType[*model.Halt](l.Afford(t.Context(), QueueAccount, "other"))
	if !ok || halt.Code != model.Budget {
		t.Errorf("at the cap: %v", halt)
	}
	must(t, l.Afford(t.Context(), "another account", "run"))
}

func TestWorkWithoutCostsMakesNoDatabase(t *testing.T) {
	dir := t.TempDir()
	l := In(dir)
	must(t, l.Begin(t.Context(), QueueAccount, model.Terms{}))
	must(t, l.Afford(t.Context(), QueueAccount, "run"))
	must(t, l.Charge(t.Context(), QueueAccount, "run", "launch", usage.Unknown()))
	must(t, l.DropProfileHolds(t.Context()))
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Errorf("made %v", entries)
	}
}
