package turn

import (
	"context"
	"sync"

	"github.com/drover-cli/drover/internal/engine/holds"
	"github.com/drover-cli/drover/internal/engine/launch"
)

// gate admits one launch: after its backoff, past any hold, and within the caps.
// The first launch after a hold is its probe, whose reply shows that the hold is over.
type gate struct {
	admit func() error
	// called says that the worker has delegated, which shows a reply as its log would.
	called func()
	// close ends the launch's probe, if it was one. It may be called twice.
	close func()
}

func (a *activeTurn) newGate(ctx context.Context, l launch.Launch) gate {
	var pass *holds.Pass
	var watching sync.WaitGroup
	ended, called := make(chan struct{}), make(chan struct{})
	return gate{
		called: sync.OnceFunc(func() { close(called) }),
		admit: func() error {
			if pass != nil {
				return a.reserve(ctx, l)
			}
			var err error
			pass, err = a.admit(ctx, l)
			if err != nil {
				return err
			}
			watching.Go(func() { a.keepPass(l, pass, called, ended) })
			return nil
		},
		close: sync.OnceFunc(func() {
			close(ended)
			watching.Wait()
		}),
	}
}

// admit waits for the provider, and then for a share of the caps. The share comes last, so that
// whoever has one is at work and waits for nobody.
func (a *activeTurn) admit(ctx context.Context, l launch.Launch) (*holds.Pass, error) {
	for {
		pass, err := a.awaitProvider(ctx, l)
		if err != nil {
			return nil, err
		}
		err = a.reserve(ctx, l)
		// The launch that this one waited behind may have begun a hold.
		if err == nil && (pass.Probe || !a.Holds.Held(a.turn.Label.HoldKey)) {
			return pass, nil
		}
		a.share.release()
		pass.EndProbe()
		pass.Leave()
		if err != nil {
			return nil, err
		}
	}
}
