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
type gate struct {
	admit func() error
	// called says that the worker has delegated, which shows a reply as its log would.
	called func()
	// close ends the launch's probe, if it was one. It may be called twice.
	close func()
}

func (s *taking) newGate(ctx context.Context, l launch.Launch) gate {
	var probe *ledger.Probe
	var watching sync.WaitGroup
	ended, called := make(chan struct{}), make(chan struct{})
	return gate{
		called: sync.OnceFunc(func() { close(called) }),
		admit: func() (err error) {
			if probe != nil {
				return nil
			}
			select {
			case <-time.After(time.Until(s.notBefore)):
			case <-ctx.Done():
				return context.Cause(ctx)
			}
			probe, err = s.Ledger.Admit(ctx, ledger.Applicant{
				Account: s.Account, Run: s.Run, Launch: l.ID(), Profile: s.turn.Label.Profile, Since: s.since,
			})
			if probe != nil {
				watching.Go(func() {
					// Kept past its reply, the right to probe would bar the probe of the
					// next hold, perhaps by a child that this worker waits for.
					defer probe.End()
					s.liftOnReply(ctx, l, called, ended)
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
func (s *taking) liftOnReply(ctx context.Context, l launch.Launch, called, ended <-chan struct{}) {
	launched := time.Now()
	log, watch := launch.NewTail(l.Stdout()), s.adapter.Watch()
	defer log.Flush(func([]byte) {})
	for replied := false; ; {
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
			_ = s.Ledger.Lift(ctx, s.turn.Label.Profile, launched)
			return
		}
		log.Read(func(line []byte) { replied = replied || watch(line).Replied })
	}
}
