package driver

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"
)

// childGroup tracks a session's children while it is being driven, and bounds how many work at once.
type childGroup struct {
	// changed receives after an asynchronous child has ended or halted.
	changed chan struct{}
	// closed is closed when the parent is no longer driven.
	closed chan struct{}
	slots  *semaphore.Weighted

	mu sync.Mutex
	// reserved are the children that were at work when the group was made, and so have a slot.
	reserved map[string]bool
	// halts has an entry for each asynchronous child: nil unless it has halted.
	halts   map[string]error
	running int
	// hasResult says that a result may be waiting for delivery.
	hasResult bool
}

func newChildGroup(slots int) *childGroup {
	return &childGroup{
		changed:  make(chan struct{}, 1),
		closed:   make(chan struct{}),
		slots:    semaphore.NewWeighted(int64(slots)),
		reserved: map[string]bool{},
		halts:    map[string]error{},
	}
}

// reserveSlot keeps a slot for a child that outlived the last driver, before any other can take it.
func (g *childGroup) reserveSlot(child string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.reserved[child] = g.slots.TryAcquire(1)
}

// acquireSlot waits for a slot. If ctx ends first, the child goes on without
// one: it can then record what it has, and start nothing.
func (g *childGroup) acquireSlot(ctx context.Context, child string) (release func()) {
	g.mu.Lock()
	reserved := g.reserved[child]
	delete(g.reserved, child)
	g.mu.Unlock()
	if !reserved {
		if err := g.slots.Acquire(ctx, 1); err != nil {
			return func() {}
		}
	}
	return func() { g.slots.Release(1) }
}

// start runs an asynchronous child, unless it has been started before. A child
// that halts is run again at each retry, until the group is closed.
func (g *childGroup) start(child string, nextRetry func() <-chan struct{}, run func() error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if _, started := g.halts[child]; started {
		return
	}
	g.halts[child] = nil
	g.running++
	go func() {
		for {
			retry := nextRetry()
			halt := run()
			g.stopped(child, halt)
			if halt == nil {
				return
			}
			resumed := g.awaitRetry(child, retry)
			if !resumed {
				return
			}
		}
	}()
}

func (g *childGroup) stopped(child string, halt error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running--
	g.halts[child] = halt
	if halt == nil {
		g.hasResult = true
	}
	select {
	case g.changed <- struct{}{}:
	default:
	}
}

// awaitRetry counts a halted child as running again after a retry. It returns false if the group closes first.
func (g *childGroup) awaitRetry(child string, retry <-chan struct{}) bool {
	select {
	case <-g.closed:
	case <-retry:
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	select {
	case <-g.closed:
		return false
	default:
		g.halts[child] = nil
		g.running++
		return true
	}
}

func (g *childGroup) flagResult() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.hasResult = true
}

// takeResultFlag reports whether a result may be waiting, and clears the flag.
func (g *childGroup) takeResultFlag() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	flagged := g.hasResult
	g.hasResult = false
	return flagged
}

func (g *childGroup) idle() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.running == 0
}

// closeIfIdle closes the group unless a child is running, and returns the children's halts.
func (g *childGroup) closeIfIdle() (closed bool, halts error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.running > 0 {
		return false, nil
	}
	close(g.closed)
	var all []error
	for _, child := range slices.Sorted(maps.Keys(g.halts)) {
		all = append(all, g.halts[child])
	}
	return true, errors.Join(all...)
}
