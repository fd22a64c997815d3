package local

import (
	"context"

	"github.com/drover-cli/drover/internal/app/intake"
	"github.com/drover-cli/drover/internal/backend/local/store"
	"github.com/drover-cli/drover/internal/model"
)

// The controller looks at the next lookaheadRuns of the queue after every lookaheadEvery claims that ask a source.
const (
	lookaheadRuns  = 4 * intake.HeadsPerHost
	lookaheadEvery = 2 * intake.HeadsPerHost
)

// lookAhead queues the questions that the next claims will put to their sources. It is called by a
// claim that asks its own, so it never holds up the filling of slots, and a first analysis does without it.
// An error is left for the claim that meets it.
func (c *Controller) lookAhead(ctx context.Context) {
	if c.headsAsked.Add(1)%lookaheadEvery != 1 {
		return
	}
	runs, err := store.Collect(c.records.Upcoming(ctx, c.Invocation, lookaheadRuns))
	if err != nil {
		return
	}
	for _, run := range runs {
		if c.willAskHost(ctx, run) {
			c.heads.Add(ctx, run.ID, c.order(run).Target)
		}
	}
}

// willAskHost reports whether a run's committed result is current unless its remote repository has moved.
func (c *Controller) willAskHost(ctx context.Context, run model.Run) bool {
	if run.Allocated || run.Plan.Force || run.Target.Host() == "" {
		return false
	}
	results, done, err := c.results.open(ctx, run)
	if err != nil {
		return false
	}
	defer done()
	provenance, found, err := results.Lookup(run.Target.Slug())
	return found && err == nil && provenance.Basis().SameMethod(run.Plan.Method, run.Target)
}
