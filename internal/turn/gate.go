package turn

import (
	"context"
	"sync"
	"time"

	"github.com/drover-cli/drover/internal/launch"
	"github.com/drover-cli/drover/internal/ledger"
)

// probeLookEvery paces the look at a probe's log for its first reply.
const probeLookEvery = 250 * time.Millisecond

// gate admits one launch: after its backoff, within the caps, and past any hold.
type gate struct {
	admit func() error
	// close ends the launch's probe, if it was one. It may be called twice.
	close func()
}

func (s *taking) newGate(ctx context.Context, l launch.Launch) gate {
	var probe *ledger.Probe
	var watching sync.WaitGroup
	ended := make(chan struct{})
	return gate{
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
				watching.Go(func() { s.liftOnReply(ctx, l, ended) })
			}
			return err
		},
		close: sync.OnceFunc(func() {
			close(ended)
			watching.Wait()
			probe.End()
		}),
	}
}

// liftOnReply frees the held launches as soon as the probe gets a reply, rather
// than an hour later when it ends.
func (s *taking) liftOnReply(ctx context.Context, l launch.Launch, ended <-chan struct{}) {
	launched := time.Now()
	log, watch := launch.NewTail(l.Stdout()), s.adapter.Watch()
	for replied := false; ; {
		select {
		case <-ended:
			return
		case <-time.After(probeLookEvery):
		}
		// Waiting one more look lets a worker that only printed the limit's notice exit first.
		if replied {
			// If this fails, the probe's end lifts the hold.
			_ = s.Ledger.Lift(ctx, s.turn.Label.Profile, launched)
			return
		}
		log.Read(func(line []byte) { replied = replied || watch(line).Replied })
	}
}
