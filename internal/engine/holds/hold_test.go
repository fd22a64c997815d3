package holds

import (
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/model"
)

var start = time.Date(2027, 1, 2, 22, 0, 0, 0, time.UTC)

// refuse has a launch that began a moment ago turned away at now.
func (r *record) refuse(cause model.HoldCause, atWork int, now, resetAt time.Time) {
	r.meet(Refusal{Key: "k", Cause: cause, Launched: now.Add(-time.Nanosecond), ResetAt: resetAt}, atWork, now)
}

func TestRetryAfterIsTheLeastThatIsWaited(t *testing.T) {
	var r record
	now := start
	for _, seconds := range []time.Duration{3, 3, 4, 8} {
		r.refuse(model.HeldForOutage, 1, now, now.Add(3*time.Second))
		if got := r.Hold.Until.Sub(now); got != seconds*time.Second {
			t.Fatalf("waits %v, want %ds", got, seconds)
		}
		now = r.Hold.Until
	}
}

func TestWaitsGoOnDoublingAfterALiftThatDidNotLast(t *testing.T) {
	for cause, want := range map[model.HoldCause]time.Duration{
		model.HeldForUsageLimit: 4 * time.Second, model.HeldForOutage: 4 * time.Second,
		model.HeldForRateLimit: time.Second,
	} {
		var r record
		now := start
		for range 3 {
			now = now.Add(10 * time.Second)
			r.refuse(cause, 1, now, time.Time{})
			r.Lifted = r.Hold.Until
		}
		if got := r.Hold.Until.Sub(now); got != want {
			t.Errorf("%s: waits %v, want %v", cause, got, want)
		}
	}
}

func TestWhichReplyLiftsAHold(t *testing.T) {
	before, after := start.Add(-time.Second), start.Add(time.Second)
	for name, c := range map[string]struct {
		cause                      model.HoldCause
		resetAt, launched, replied time.Time
		want                       bool
	}{
		"a probe's":                   {cause: model.HeldForUsageLimit, launched: after, replied: after, want: true},
		"an earlier launch's":         {cause: model.HeldForUsageLimit, launched: before, replied: after},
		"any that ends in an outage":  {cause: model.HeldForOutage, launched: before, replied: after, want: true},
		"one from before an outage":   {cause: model.HeldForOutage, launched: before, replied: before},
		"one that beats a named time": {model.HeldForOutage, start.Add(time.Hour), before, after, false},
	} {
		var r record
		r.refuse(c.cause, 1, start, c.resetAt)
		if got := r.liftedBy(c.launched, c.replied); got != c.want {
			t.Errorf("%s: %t", name, got)
		}
	}
}

func TestARateLimitHalvesTheLaunchesAndQuietTimeRaisesThem(t *testing.T) {
	var r record
	now := start
	expect := func(after time.Duration, want int) {
		t.Helper()
		if got := r.atOnce(now.Add(after)); got != want {
			t.Fatalf("%d at once after %v, want %d", got, after, want)
		}
	}
	for _, atWork := range []int{12, 6} {
		now = now.Add(time.Second)
		r.refuse(model.HeldForRateLimit, atWork, now, time.Time{})
		// A probe is alone, so its failure says nothing about how many may work.
		now = now.Add(time.Hour)
		r.refuse(model.HeldForRateLimit, 1, now, time.Time{})
		r.Lifted = now
		expect(0, atWork/2)
	}
	expect(2*raiseEvery, 5)
	expect(r.Throttle.end(r.Lifted).Sub(now)-time.Second, 11)
	expect(r.Throttle.end(r.Lifted).Sub(now), 0)

	r = record{}
	r.refuse(model.HeldForOutage, 12, now, time.Time{})
	expect(0, 0)
}
