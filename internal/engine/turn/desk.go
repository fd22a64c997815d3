package turn

import (
	"context"
	"sync"

	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/engine/mailbox"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// serveDesk answers the launch's delegations until the returned function is
// called. While the worker waits for a child, it gives up its place among the
// workers, or a chain of waiting parents could hold them all.
func (s *taking) serveDesk(ctx context.Context, l launch.Launch, called func()) (closeDesk func() error, err error) {
	if len(s.turn.Delegates) == 0 {
		return func() error { return nil }, nil
	}
	if !durable.Exists(l.Stdout()) {
		if err := durable.MkdirAll(string(l)); err != nil {
			return nil, err
		}
		if err := mailbox.Open(l.Mailbox(), s.turn.Delegates); err != nil {
			return nil, err
		}
	} else if !durable.Exists(l.Mailbox()) {
		return func() error { return nil }, nil
	}
	var (
		mu      sync.Mutex
		waiting int
	)
	handle := func(call mailbox.Call) (mailbox.Reply, error) {
		called()
		if !call.Wait {
			return s.turn.Delegate(call)
		}
		mu.Lock()
		waiting++
		s.Workers.release(l)
		mu.Unlock()
		reply, err := s.turn.Delegate(call)
		mu.Lock()
		waiting--
		last := waiting == 0
		mu.Unlock()
		if last && err == nil {
			err = s.Workers.acquire(ctx, l, s.turn.Label.Role)
			// The worker may have ended, or called again, while its place was sought.
			record, _ := l.Read()
			mu.Lock()
			if waiting > 0 || record.State != launch.Alive {
				s.Workers.release(l)
			}
			mu.Unlock()
		}
		return reply, err
	}
	// A marker that cannot be written, on a full disk for one, is tried again.
	finish, err := mailbox.Serve(l.Mailbox(), handle, func() { _ = l.Suspend(s.Scope) })
	return func() error {
		defer s.Workers.release(l)
		return finish()
	}, err
}
