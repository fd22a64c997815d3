package cli

import (
	"context"
	"sync"
	"time"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/engine/session"
)

// noteHolds tells of the workspace's holds, now and as they change, until stop is called.
// Sessions have no controller to do so.
func (a *commandLine) noteHolds(ctx context.Context, sessions *session.Registry) (stop func()) {
	var news app.HoldNews
	look := func() {
		// A driver that cannot read the holds reports it; here they are only news.
		holds, _ := sessions.Holds(ctx)
		for _, note := range news.Notes(holds) {
			a.note("%s", note)
		}
	}
	look()
	stopped := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		for {
			select {
			case <-time.After(time.Second):
				look()
			case <-stopped:
				return
			}
		}
	})
	return func() {
		close(stopped)
		watching.Wait()
	}
}
