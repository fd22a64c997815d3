package session

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"
)

// brood is a session's children while it is being driven.
type brood struct {
	// changed receives after an asynchronous child has ended or halted.
	changed chan struct{}
	// closed is closed when the parent's drive is over.
	closed chan struct{}
	seats  *semaphore.Weighted

	mu sync.Mutex
	// seated are the children that were at work when the drive began.
	seated map[string]bool
	// halts has an entry for each asynchronous child: nil unless it has halted.
	halts   map[string]error
	running int
	// news says that a result may be waiting.
	news bool
}

func newBrood(seats int) *brood {
	return &brood{
		changed: make(chan struct{}, 1), closed: make(chan struct{}), seats: semaphore.NewWeighted(int64(seats)),
		seated: map[string]bool{}, halts: map[string]error{},
	}
}

// reseat gives its seat back to a child that outlived the last driver, before any other can take it.
func (b *brood) reseat(child string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.seated[child] = b.seats.TryAcquire(1)
}

// sit waits for one of the session's seats. If ctx ends first, the child goes on
// without one: it can then settle what it has, and start nothing.
func (b *brood) sit(ctx context.Context, child string) (leave func()) {
	b.mu.Lock()
	seated := b.seated[child]
	delete(b.seated, child)
	b.mu.Unlock()
	if !seated && b.seats.Acquire(ctx, 1) != nil {
		return func() {}
	}
	return func() { b.seats.Release(1) }
}

// start runs an asynchronous child, unless it has been started before. A child
// that halts is run again at each retry, for as long as its parent is driven.
func (b *brood) start(child string, nextRetry func() <-chan struct{}, run func() error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, started := b.halts[child]; started {
		return
	}
	b.halts[child] = nil
	b.running++
	go func() {
		for again := true; again; {
			retry := nextRetry()
			err := run()
			b.stopped(child, err)
			again = err != nil && b.resume(child, retry)
		}
	}()
}

func (b *brood) stopped(child string, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.running--
	b.halts[child], b.news = err, b.news || err == nil
	select {
	case b.changed <- struct{}{}:
	default:
	}
}

func (b *brood) resume(child string, retry <-chan struct{}) bool {
	select {
	case <-b.closed:
	case <-retry:
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	select {
	case <-b.closed:
		return false
	default:
		b.halts[child] = nil
		b.running++
		return true
	}
}

func (b *brood) announce() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.news = true
}

func (b *brood) takeNews() (news bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	news, b.news = b.news, false
	return news
}

func (b *brood) idle() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.running == 0
}

// closeIfIdle ends the brood unless a child is running, and returns the children's halts.
func (b *brood) closeIfIdle() (closed bool, halts error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.running > 0 {
		return false, nil
	}
	close(b.closed)
	var all []error
	for _, child := range slices.Sorted(maps.Keys(b.halts)) {
		all = append(all, b.halts[child])
	}
	return true, errors.Join(all...)
}
