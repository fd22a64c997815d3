package ledger

import (
	"errors"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
)

func TestWhatACommandDoesToACap(t *testing.T) {
	typed := func(amount float64) model.Terms { return model.Terms{MaxCost: amount} }
	byDefault := func(amount float64) model.Terms { return model.Terms{MaxCost: amount, CostByDefault: true} }
	half, reached := Account{Terms: typed(10), SpentUSD: 5}, Account{Terms: typed(10), SpentUSD: 10}
	short := Account{Terms: typed(10), SpentUSD: 9, FellShort: [kinds]bool{Cost: true}}
	standing := Account{Terms: byDefault(10), SpentUSD: 10}
	for name, test := range map[string]struct {
		old          Account
		terms        model.Terms
		progress     Progress
		amount, left float64
		note         string
	}{
		"names none":                 {half, model.Terms{}, UnderWay, 10, 5, "still binds"},
		"names none after a stop":    {half, model.Terms{}, Stopped, 10, 5, "still binds"},
		"names none at the cap":      {reached, model.Terms{}, UnderWay, 10, 0, "still binds"},
		"names another kind":         {reached, model.Terms{MaxTokens: 5}, UnderWay, 10, 0, "still binds"},
		"retyped when interrupted":   {half, typed(10), UnderWay, 10, 5, "$5.00 left"},
		"retyped at the cap":         {reached, typed(10), UnderWay, 10, 10, "granted anew"},
		"retyped short of a run":     {short, typed(10), UnderWay, 10, 10, "granted anew"},
		"retyped after a stop":       {half, typed(10), Stopped, 10, 10, "granted anew"},
		"another amount":             {half, typed(3), UnderWay, 3, 3, ""},
		"lifted":                     {reached, typed(model.NoCap), UnderWay, 0, 0, ""},
		"new work":                   {reached, model.Terms{}, "", 0, 0, ""},
		"a default over a typed cap": {reached, byDefault(50), UnderWay, 10, 0, "still binds"},
		"a default, reached":         {standing, byDefault(10), UnderWay, 10, 10, "granted anew"},
		"a default, edited":          {standing, byDefault(50), UnderWay, 50, 50, ""},
	} {
		next, notes := test.old.Under(test.terms, test.progress)
		got, said := next.Cap(Cost), strings.Join(notes, "\n")
		wrongNote := !strings.Contains(said, test.note) || test.note == "" && said != ""
		if got.Amount != test.amount || got.Left() != test.left || wrongNote {
			t.Errorf("%s: %+v, saying %q", name, got, said)
		}
	}
}

// A child of the first release reads and charges the queue's account alone.
func TestARunOfTheFirstReleaseSharesItsCommandsCap(t *testing.T) {
	dir := t.TempDir()
	old, own := In(dir), ForTarget(dir, "new")
	defer old.Close()
	defer own.Close()
	work := []Work{{Key: "old", Progress: UnderWay, OnQueueAccount: true}, {Key: "new"}}
	_, err := old.Bind(t.Context(), Command{Terms: model.Terms{MaxCost: 2}, Work: work, OneBatch: true})
	must(t, err)
	must(t, old.Charge(t.Context(), QueueAccount, "1", "a", usage.Usage{KnownUSD: 1}))
	must(t, own.Charge(t.Context(), QueueAccount, "2", "b", usage.Usage{KnownUSD: 1}))
	_, err = old.Bind(t.Context(), Command{Work: work[:1]})
	must(t, err)
	for _, l := range []*Ledger{old, own} {
		if l.Afford(t.Context(), QueueAccount, "3") == nil {
			t.Errorf("target %q may spend more", l.target)
		}
	}
}

func TestALaunchWaitsWhileOthersHaveSetAsideWhatIsLeft(t *testing.T) {
	l := In(t.TempDir())
	defer l.Close()
	must(t, l.Begin(t.Context(), "a", model.Terms{MaxCost: 3.5}))
	try := func(launch string) *Reservation {
		t.Helper()
		reservation, err := l.reserve(t.Context(), Spender{Account: "a", Launch: launch}, false)
		must(t, err)
		return reservation
	}
	first := try("1")
	if try("2") != nil {
		t.Fatal("a second launch started before the price of one was known")
	}
	one := usage.Usage{KnownUSD: 1}
	must(t, l.Learn(t.Context(), Worker{}, one))
	must(t, l.Charge(t.Context(), "a", "run", "1", one))
	first.Release()
	var last *Reservation
	for i, left := range []float64{2.5, 1.5, 0.5} {
		last = try(string(rune('2' + i)))
		if last == nil || last.Left.USD != left {
			t.Fatalf("got %+v, want $%v left", last, left)
		}
		defer last.Release()
	}
	if try("5") != nil {
		t.Fatal("a launch started with nothing left")
	}
	// A killed driver leaves its file, and no lock.
	last.lock.Release()
	again := try("5")
	defer again.Release()
	if again == nil {
		t.Fatal("a dead driver's reservation still counts")
	}
	must(t, l.Charge(t.Context(), "a", "run", "2", usage.Usage{KnownUSD: 3}))
	_, err := l.Reserve(t.Context(), Spender{Account: "a", Launch: "6"})
	if halt, ok := errors.AsType[*model.Halt](err); !ok || halt.Code != model.Budget {
		t.Errorf("at the cap: %v", err)
	}
}

func TestWhatIsNotReportedIsEstimated(t *testing.T) {
	l := In(t.TempDir())
	defer l.Close()
	caps := model.Terms{MaxCost: 100}
	if _, counted, err := l.Estimate(t.Context(), caps, Worker{}, usage.Unknown()); counted || err != nil {
		t.Fatalf("with nothing to go by: counted is %v, %v", counted, err)
	}
	must(t, l.Learn(t.Context(), Worker{Role: "write"}, usage.Usage{KnownUSD: 2, InputTokens: 1000}))
	for name, test := range map[string]struct {
		used usage.Usage
		want float64
	}{
		"nothing":         {usage.Unknown(), 2},
		"streamed tokens": {usage.Unknown().Add(usage.Usage{InputTokens: 5000}), 10},
		"streamed cost":   {usage.Unknown().Add(usage.Usage{KnownUSD: 0.5}), 0.5},
	} {
		used, counted, err := l.Estimate(t.Context(), caps, Worker{Role: "review"}, test.used)
		if got := SpendingOf(used).USD; got != test.want || !counted || err != nil {
			t.Errorf("%s counts as $%v (%v, %v)", name, got, counted, err)
		}
	}
}
