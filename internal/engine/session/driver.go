package session

import (
	"context"
	"sync"

	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/wakeup"
)

// driver is what all the sessions of one tree share while it is being driven.
type driver struct {
	*Registry
	method model.Method
	// folders receives the folder of each child session.
	folders string
	// instructions are the method's, which go before each agent's own.
	instructions string
	// runner returns the runner for the next turn.
	runner func() (turn.Runner, error)
	// rung is called whenever the scope is woken, and rootSettled after each turn of the root.
	rung, rootSettled func()

	mu sync.Mutex
	// cancels has, by cancel marker, a way to end each live session's waiting.
	cancels map[string]context.CancelCauseFunc
	// retry is closed, and replaced, when the operator may have removed the cause of a halt.
	retry chan struct{}
}

// listen follows the scope's bell until the returned function is called.
func (d *driver) listen(scope launch.Scope, root string) (stop func(), err error) {
	d.cancels, d.retry = map[string]context.CancelCauseFunc{}, make(chan struct{})
	woken, err := scope.Listen("driver-" + root)
	if err != nil {
		return nil, err
	}
	stopped := make(chan struct{})
	var following sync.WaitGroup
	following.Go(func() { d.follow(woken, stopped) })
	return func() {
		close(stopped)
		following.Wait()
		woken.Close()
	}, nil
}

func (d *driver) follow(woken *wakeup.Listener, stopped <-chan struct{}) {
	for {
		select {
		case <-stopped:
			return
		case <-woken.Signals:
		}
		d.mu.Lock()
		for marker, cancel := range d.cancels {
			if durable.Exists(marker) {
				cancel(model.ErrCancelled)
			}
		}
		d.mu.Unlock()
		d.rung()
	}
}

// untilCancelled returns a context that ends when marker is raised. Keepers look
// at the marker themselves; this is for turns that wait for a place or a hold.
func (d *driver) untilCancelled(ctx context.Context, marker string) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.cancels[marker] = cancel
	if durable.Exists(marker) {
		cancel(model.ErrCancelled)
	}
	return ctx, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.cancels, marker)
		cancel(nil)
	}
}

func (d *driver) nextRetry() <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.retry
}

func (d *driver) retryHalted() {
	d.mu.Lock()
	defer d.mu.Unlock()
	close(d.retry)
	d.retry = make(chan struct{})
}
