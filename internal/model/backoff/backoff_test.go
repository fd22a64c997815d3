package backoff

import (
	"testing"
	"time"
)

var start = time.Date(2027, 1, 2, 22, 0, 0, 0, time.UTC)

// probed is the wait after its probe has been turned away with no time named.
func probed(w Wait) Wait { return w.After(w.Until, time.Time{}, w.Until) }

func TestWaitsDoubleFromASecondToAQuarterOfAnHour(t *testing.T) {
	w := Wait{Until: start}
	for _, seconds := range []time.Duration{1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 900, 900} {
		w = probed(w)
		// A try from before the wait is no failed probe, and changes nothing.
		w = w.After(w.Renewed.Add(-time.Millisecond), time.Time{}, w.Renewed.Add(time.Millisecond))
		if got := w.Until.Sub(w.Renewed); got != seconds*time.Second || w.IsBrief() != (seconds <= 16) {
			t.Fatalf("waits %v, want %ds; brief: %t", got, seconds, w.IsBrief())
		}
	}
}

func TestANamedTimeIsKeptUnlessTheOperatorAsks(t *testing.T) {
	reset := start.Add(6 * Patience)
	w := Wait{}.After(start, reset, start)
	if w.Due(reset.Add(-time.Second)) || !w.Due(reset) {
		t.Errorf("%+v is not due at %v", w, reset)
	}
	w.ProbeNow = true
	later := start.Add(time.Hour)
	if !w.Due(later) || w.After(later, reset, later).Due(later) {
		t.Error("a new command does not probe exactly once")
	}
	if probed(Wait{}.After(start, reset, start)).Hopeless() {
		t.Error("the wait that was asked for used up the patience")
	}
}

func TestPatienceEndsAndANewCommandRenewsIt(t *testing.T) {
	w := Wait{Until: start}
	for !w.Hopeless() {
		w = probed(w)
	}
	if waited := w.Renewed.Sub(start); waited <= Patience || waited > Patience+Last {
		t.Errorf("gave up after %v", waited)
	}
	w.ProbeNow = true
	if probed(w).Hopeless() {
		t.Error("a new command gives up at once")
	}
}
