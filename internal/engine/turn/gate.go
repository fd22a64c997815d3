package turn

import (
	"context"
	"sync"
	"time"

	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/engine/ledger"
)

// probeLookEvery paces the look at a probe's log for its first reply.
const probeLookEvery = 250 * time.Millisecond

// gate admits one launch: after its backoff, within the caps, and past any hold.
// The first launch after a hold is its probe, whose reply shows that the limit is over.
type gate struct {
	admit func() error
	// called says that the worker has delegated, which shows a reply as its log would.
	called func()
	// close ends the launch's probe, if it was one. It may be called twice.
	close func()
}

func (a *activeTurn) newGate(ctx context.Context, l launch.Launch) gate {
	var probe *ledger.Probe
	var watching sync.WaitGroup
	ended, called := make(chan struct{}), make(chan struct{})
	return gate{
		called: sync.OnceFunc(func() { close(called) }),
		admit: func() error {
			if probe != nil {
				return nil
			}
			select {
			case <-time.After(time.Until(a.retries.notBefore)):
			case <-ctx.Done():
				return context.Cause(ctx)
			}
			var err error
			probe, err = a.Ledger.Admit(ctx, ledger.Applicant{
				Account: a.Account, Run: a.Run, Launch: l.ID(), Profile: a.turn.Label.Profile, Since: a.since,
			})
			if probe != nil {
				watching.Go(func() {
					// Give up the right to probe at the first reply: a child that this
					// worker waits for may have to probe the next hold.
					defer probe.End()
					a.liftOnReply(ctx, l, called, ended)
				})
			}
			return err
		},
		close: sync.OnceFunc(func() {
			close(ended)
			watching.Wait()
		}),
	}
}

// liftOnReply frees the held launches as soon as the probe gets a reply, rather
// than an hour later when it ends.
func (a *activeTurn) liftOnReply(ctx context.Context, l launch.Launch, called, ended <-chan struct{}) {
	launched := time.Now()
	log := launch.NewTail(l.Stdout())
	watch := a.adapter.Watch()
	defer log.Flush(func([]byte) {})
	replied := false
	for {
		select {
		case <-ended:
			return
		case <-called:
			replied = true
		case <-time.After(probeLookEvery):
		}
		// Waiting one more look lets a worker that only printed the limit's notice exit first.
		if replied {
			// If this fails, the next probe lifts the hold.
			_ = a.Ledger.Lift(ctx, a.turn.Label.Profile, launched)
			return
		}
		log.Read(func(line []byte) { replied = replied || watch(line).Replied })
	}
}
