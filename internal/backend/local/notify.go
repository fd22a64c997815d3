package local

import (
	"context"
	"sync"
	"time"

	"github.com/drover-cli/drover/internal/app"
)

func oneAtATime(observe func(app.Event)) func(app.Event) {
	var mu sync.Mutex
	return func(event app.Event) {
		mu.Lock()
		defer mu.Unlock()
		observe(event)
	}
}

func (c *Controller) reportHolds(ctx context.Context) {
	// Children that cannot read the ledger report it; here it is only news.
	holds, _ := c.queue.Ledger.Holds(ctx)
	was := c.holds
	c.holds = map[string]time.Time{}
	for _, hold := range holds {
		until, known := was[hold.Profile]
		delete(was, hold.Profile)
		c.holds[hold.Profile] = hold.Until
		if !until.Equal(hold.Until) {
			c.observe(app.Event{Note: hold.String()})
		}
		if !known {
			c.notifier.Notify(ctx, app.OnHold)
		}
	}
	for profile := range was {
		c.observe(app.Event{Note: "the hold on profile " + profile + " is lifted"})
	}
}
