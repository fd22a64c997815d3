package local

import (
	"context"
	"sync"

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
	// Children that cannot read the holds report it; here they are only news.
	shown, _ := c.queue.Holds.Shown(ctx)
	onHosts := c.gitHosts.InForce()
	for _, hold := range onHosts {
		shown = append(shown, hold.Shown())
	}
	for _, note := range c.holds.Notes(shown) {
		c.observe(app.Event{Note: note})
	}
	inForce, _ := c.queue.Holds.List(ctx)
	if c.holds.Alarming(append(inForce, onHosts...)) {
		c.notifier.Notify(ctx, app.OnHold)
	}
}
