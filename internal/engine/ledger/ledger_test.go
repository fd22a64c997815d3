package ledger

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWaitsDoubleFromASecondToAQuarterOfAnHour(t *testing.T) {
	var hold Hold
	now := time.Now()
	for _, seconds := range []time.Duration{1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 900, 900} {
		before := now.Add(-time.Millisecond)
		hold = hold.after(Limit{Launched: now}, now.Add(time.Millisecond))
		// A launch from before the hold is no failed probe, and changes nothing.
		hold = hold.after(Limit{Launched: before}, now.Add(2*time.Millisecond))
		if got := hold.Until.Sub(hold.Renewed); got != seconds*time.Second {
			t.Fatalf("waits %v, want %ds", got, seconds)
		}
		now = hold.Until
	}
}

func TestOnlyALaunchAfterTheHoldLiftsIt(t *testing.T) {
	l := In(t.TempDir())
	early := time.Now()
	defer l.Close()
	must(t, l.Hold(t.Context(), Limit{Profile: "p", Launched: early, ResetAt: early.Add(time.Hour)}))
	for _, step := range []struct {
		profile  string
		launched time.Time
		held     bool
	}{{"p", early, true}, {"other", time.Now(), true}, {"p", time.Now(), false}} {
		must(t, l.Lift(t.Context(), step.profile, step.launched))
		if _, held, err := l.holdOn(t.Context(), "p"); err != nil || held != step.held {
			t.Fatalf("after %+v: held is %v, %v", step, held, err)
		}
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
	_, err := l.Admit(t.Context(), Applicant{Account: QueueAccount, Profile: "p"})
	must(t, err)
	must(t, l.Charge(t.Context(), QueueAccount, "run", "launch", usage.Unknown()))
	must(t, l.Lift(t.Context(), "p", time.Now()))
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Errorf("made %v", entries)
	}
}

func TestWaitsGoOnDoublingAfterALiftThatDidNotLast(t *testing.T) {
	l := In(t.TempDir())
	defer l.Close()
	for _, want := range []time.Duration{time.Second, 2 * time.Second, 4 * time.Second} {
		must(t, l.Hold(t.Context(), Limit{Profile: "p", Launched: time.Now()}))
		if hold, _, err := l.holdOn(t.Context(), "p"); err != nil || hold.Until.Sub(hold.Renewed) != want {
			t.Fatalf("waits %v, want %v; %v", hold.Until.Sub(hold.Renewed), want, err)
		}
		must(t, l.Lift(t.Context(), "p", time.Now()))
	}
}
