package turn

import (
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/launch"
)

func TestFaultsAddUpOnlyWhileATurnStandsStill(t *testing.T) {
	for advanced, want := range map[bool]action{true: backOff, false: fail} {
		var a activeTurn
		var next decision
		for range maxRelaunches + 1 {
			a.absorb("1.1", launch.Record{}, harness.Report{Class: harness.Transient, Advanced: advanced})
			next = a.retries.limit(decision{action: backOff, weight: 1}, time.Time{})
		}
		if next.action != want {
			t.Errorf("advanced is %t, and the last decision %q", advanced, next.action)
		}
	}
}
