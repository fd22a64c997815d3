package model

import (
	"testing"
	"time"
)

var noon = time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)

func TestTimeLeftDealsTargetsOutToSlots(t *testing.T) {
	running := []Target{{Started: noon.Add(-50 * time.Minute)}, {Started: noon.Add(-2 * time.Minute)}}
	for pending, want := range []time.Duration{8, 10, 18, 20} {
		if got := timeLeft(10*time.Minute, running, pending, noon); got != want*time.Minute {
			t.Errorf("with %d pending: %v, want %dm", pending, got, want)
		}
	}
}

func TestPaceGoesByTheLatestWholeRuns(t *testing.T) {
	var p Pace
	took := func(status Status, d time.Duration) {
		p.Note(Target{Status: status, Started: noon, Ended: noon.Add(d)})
	}
	took(Integrated, time.Hour)
	for range PaceSample {
		took(Integrated, time.Minute)
		took(Stopped, time.Second)
	}
	if got := p.Usual(); got != time.Minute {
		t.Errorf("got %v", got)
	}
}
