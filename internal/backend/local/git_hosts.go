package local

import (
	"context"

	"github.com/drover-cli/drover/internal/app/githosts"
	"github.com/drover-cli/drover/internal/backend/local/store"
	"github.com/drover-cli/drover/internal/model"
)

// setAsideAtOnce is how far down the queue one look for a held host's runs goes.
const setAsideAtOnce = 500

// The runs of a Git host on hold take no slot. They are set aside, and offered again when the hold is lifted.

// admitByHost reports whether a run's host lets it be claimed. If not, it sets the host's next runs aside.
func (c *Controller) admitByHost(ctx context.Context, next model.Run) (bool, error) {
	host := next.NeededHost()
	if !c.gitHosts.Held(host) {
		return true, nil
	}
	upcoming, err := store.Collect(c.records.Upcoming(ctx, c.Invocation, setAsideAtOnce))
	if err != nil {
		return false, err
	}
	var ids []string
	for _, run := range upcoming {
		if run.NeededHost() == host {
			ids = append(ids, run.ID)
		}
	}
	c.heldRuns[host] = append(c.heldRuns[host], ids...)
	return false, c.records.SetAside(ctx, ids)
}

// reviewHosts has the held hosts probed when that is due, and reports whether any runs can be claimed again.
func (c *Controller) reviewHosts(ctx context.Context) (released bool) {
	for host := range c.heldRuns {
		lifted, err := c.reviewHost(ctx, host)
		if err != nil && ctx.Err() == nil {
			c.fault(ctx, err)
		}
		released = released || lifted
	}
	return released
}

func (c *Controller) reviewHost(ctx context.Context, host string) (lifted bool, _ error) {
	for len(c.heldRuns[host]) > 0 && c.paused == "" {
		ids := c.heldRuns[host]
		run, _, err := c.records.ByID(ctx, ids[0])
		if err != nil {
			return false, err
		}
		if run.Status != model.Pending || !run.Latest {
			c.heldRuns[host] = ids[1:] // it was cancelled, or replaced
			continue
		}
		switch verdict, _ := c.gitHosts.Admit(ctx, c.order(run).Target, c.Settings.Terms.WaitUntil); verdict {
		case githosts.Probing:
			// The runs take turns, so that one broken repository cannot keep the hold in force.
			c.heldRuns[host] = append(ids[1:], ids[0])
		case githosts.Proceed:
			delete(c.heldRuns, host)
			return true, c.records.OfferAgain(ctx, ids)
		case githosts.Leave:
			delete(c.heldRuns, host)
		case githosts.Wait:
		}
		return false, nil
	}
	delete(c.heldRuns, host)
	return false, nil
}

// idle reports whether no run is at work, and none waits for its host with a prospect of being claimed.
func (c *Controller) idle(ctx context.Context) bool {
	if len(c.slots) > 0 {
		return false
	}
	if len(c.heldRuns) == 0 || c.paused != "" {
		return true
	}
	inAttention, err := c.records.InAttention(ctx)
	return err != nil || inAttention > 0 || ctx.Err() != nil
}
