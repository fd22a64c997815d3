package turn

import (
	"context"
	"fmt"
	"sync"

	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/engine/mailbox"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// serveMailbox answers the launch's delegations until the returned function is called.
// It calls onCall for each of them.
func (a *activeTurn) serveMailbox(ctx context.Context, l launch.Launch, onCall func()) (func() error, error) {
	nothingToClose := func() error { return nil }
	if len(a.turn.Delegates) == 0 {
		return nothingToClose, nil
	}
	started := durable.Exists(l.Stdout())
	if started && !durable.Exists(l.Mailbox()) {
		return nothingToClose, nil
	}
	if !started {
		if err := durable.MkdirAll(string(l)); err != nil {
			return nil, fmt.Errorf("make the folder of launch %s: %w", l.ID(), err)
		}
		if err := mailbox.Open(l.Mailbox(), a.turn.Delegates); err != nil {
			return nil, err
		}
	}
	calls := &blockingCalls{activeTurn: a, launch: l}
	handle := func(call mailbox.Call) (mailbox.Reply, error) {
		onCall()
		if call.Wait {
			return calls.answer(ctx, call)
		}
		return a.turn.Delegate(call)
	}
	// A marker that cannot be written, on a full disk for one, is tried again.
	suspend := func() { _ = l.Suspend(a.Scope) }
	finish, err := mailbox.Serve(l.Mailbox(), handle, suspend)
	if err != nil {
		return nil, err
	}
	return func() error {
		defer a.Workers.release(l)
		return finish()
	}, nil
}

// blockingCalls answers the calls for which a worker waits. Meanwhile the worker
// gives up its slot, or a chain of waiting parents could hold them all.
type blockingCalls struct {
	*activeTurn
	launch launch.Launch

	mu      sync.Mutex
	waiting int
}

func (b *blockingCalls) answer(ctx context.Context, call mailbox.Call) (mailbox.Reply, error) {
	if err := b.share.awaitChild(ctx, b.Ledger); err != nil {
		return mailbox.Reply{}, err
	}
	b.mu.Lock()
	b.waiting++
	b.Workers.release(b.launch)
	b.mu.Unlock()

	reply, err := b.turn.Delegate(call)

	b.mu.Lock()
	b.waiting--
	last := b.waiting == 0
	b.mu.Unlock()
	if err != nil || !last {
		return reply, err
	}

	err = b.Workers.acquire(ctx, b.launch, b.turn.Label.Role)
	// The worker may have ended, or called again, while it waited for a slot.
	record, _ := b.launch.Read()
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting > 0 || record.State != launch.Alive {
		b.Workers.release(b.launch)
	}
	return reply, err
}
