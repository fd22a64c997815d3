package node

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
)

// slots bounds a host's runs. A slot is reserved when a placement is answered,
// and occupied when the run's claim arrives.
type slots struct {
	mu    sync.Mutex
	limit int
	// held has a timer for each reservation, and nil for each run at work.
	held map[string]*time.Timer
	// begun counts the runs that are bound here already and wait for room. They go before new ones.
	begun   int
	closed  bool
	changed chan struct{}
}

func newSlots(limit int) *slots {
	return &slots{limit: limit, held: map[string]*time.Timer{}, changed: make(chan struct{})}
}

// change runs edit under the lock, and wakes everyone who waits.
func (s *slots) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
	close(s.changed)
	s.changed = make(chan struct{})
}

// await returns once ready, which is called under the lock, is true. It reports false if ctx ended first.
func (s *slots) await(ctx context.Context, ready func() bool) bool {
	for ctx.Err() == nil {
		s.mu.Lock()
		done, changed := ready(), s.changed
		s.mu.Unlock()
		if done {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return false
}

func (s *slots) room(begun bool) bool {
	return !s.closed && len(s.held) < s.limit && (begun || s.begun == 0)
}

func (s *slots) taken() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.held)
}

func (s *slots) runs() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.held))
}

// close ends all reserving.
func (s *slots) close() { s.change(func() { s.closed = true }) }

// queue holds new runs back until the returned function is called.
func (s *slots) queue() (leave func()) {
	s.change(func() { s.begun++ })
	return sync.OnceFunc(func() { s.change(func() { s.begun-- }) })
}

// reserve keeps a slot for a while, since the run may be cancelled before its claim comes.
func (s *slots) reserve(run string, begun bool) (reserved bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, has := s.held[run]; has || !s.room(begun) {
		return has
	}
	s.held[run] = time.AfterFunc(workflows.Silence, func() { s.unreserve(run) })
	return true
}

func (s *slots) unreserve(run string) {
	s.change(func() {
		if expiry := s.held[run]; expiry != nil {
			expiry.Stop()
			delete(s.held, run)
		}
	})
}

// seize occupies the run's reserved slot, or any for a run that is alive already.
func (s *slots) seize(run string, alive bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	expiry := s.held[run]
	if expiry != nil {
		expiry.Stop()
	} else if !alive {
		return false
	}
	s.held[run] = nil
	return true
}

// occupy waits for a free slot.
func (s *slots) occupy(ctx context.Context, run string) bool {
	return s.await(ctx, func() bool {
		free := len(s.held) < s.limit
		if free {
			s.held[run] = nil
		}
		return free
	})
}

func (s *slots) release(run string) { s.change(func() { delete(s.held, run) }) }
