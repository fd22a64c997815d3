package node

import (
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestWhoGetsASlot(t *testing.T) {
	for name, c := range map[string]struct {
		before          func(*slots)
		begun, reserved bool
	}{
		"a free slot":                       {func(*slots) {}, false, true},
		"a full host":                       {func(s *slots) { s.reserve("other", false) }, true, false},
		"a run that asks twice":             {func(s *slots) { s.reserve("run", false) }, false, true},
		"a slot that an adopted run has":    {func(s *slots) { s.seize("other", true) }, true, false},
		"a claim that was never reserved":   {func(s *slots) { s.seize("other", false) }, false, true},
		"a draining host":                   {(*slots).close, true, false},
		"a new run while a begun one waits": {func(s *slots) { s.queue() }, false, false},
		"a begun run while it waits":        {func(s *slots) { s.queue() }, true, true},
		"a reservation that was given up": {func(s *slots) {
			s.reserve("other", false)
			s.unreserve("other")
		}, false, true},
		"a late expiry of an occupied slot": {func(s *slots) {
			s.reserve("other", false)
			s.seize("other", false)
			s.unreserve("other")
		}, false, false},
	} {
		s := newSlots(1)
		c.before(s)
		if got := s.reserve("run", c.begun); got != c.reserved {
			t.Errorf("%s: reserved is %v", name, got)
		}
	}
}
