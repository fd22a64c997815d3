package local

import (
	"context"
	"errors"
	"time"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/model"
)

// A round's cost hardly depends on its size, so between rounds the integrator
// rests restFactor times as long as it worked, up to longestRest.
const (
	restFactor  = 12
	longestRest = 3 * time.Second
)

// integrator commits publications beside the slots, so that none waits for Git.
type integrator struct {
	controller *Controller
	offered    chan struct{}
	finishing  chan struct{}
	// failed receives the first fault, and done what the last round returned.
	failed, done chan error
}

func (c *Controller) startIntegrator(ctx context.Context) *integrator {
	in := &integrator{
		controller: c,
		offered:    make(chan struct{}, 1),
		finishing:  make(chan struct{}),
		failed:     make(chan error, 1),
		done:       make(chan error, 1),
	}
	if c.Settings.Stage != "" || c.Settings.Trial {
		in.done <- nil
		return in
	}
	go in.run(ctx)
	return in
}

func (in *integrator) run(ctx context.Context) {
	c := in.controller
	in.report(ctx, c.records.OfferRefused(ctx))
	if !c.republished {
		in.report(ctx, c.queue.republishLeft(ctx, c.records))
	}
	for more := true; more; {
		began := time.Now()
		in.report(ctx, in.round(ctx))
		more = in.awaitOffer(min(restFactor*time.Since(began), longestRest))
	}
	// A result may leave the branch at any time, also while this command is at work.
	republishErr := c.queue.republishLeft(ctx, c.records)
	roundErr := in.round(ctx)
	in.done <- errors.Join(republishErr, roundErr)
}

// round integrates what waits, and then cleans what --clean asked for, even if some integration failed.
func (in *integrator) round(ctx context.Context) error {
	c := in.controller
	announce := func(run model.Run) { c.observe(app.Event{Target: new(c.queue.view(run))}) }
	integrateErr := c.queue.integrateWaiting(ctx, c.records, announce)
	cleanErr := c.queue.cleanAsPlanned(ctx, c.records)
	return errors.Join(integrateErr, cleanErr)
}

// report hands a fault to the controller, unless one is waiting for it already.
func (in *integrator) report(ctx context.Context, err error) {
	if err == nil || ctx.Err() != nil {
		return
	}
	select {
	case in.failed <- err:
	default:
	}
}

// awaitOffer rests, then waits for an offer. It returns false when it is time to finish.
func (in *integrator) awaitOffer(rest time.Duration) bool {
	select {
	case <-time.After(rest):
	case <-in.finishing:
		return false
	}
	select {
	case <-in.offered:
		return true
	case <-in.finishing:
		return false
	}
}

// offer says that there is something for the next round.
func (in *integrator) offer() {
	select {
	case in.offered <- struct{}{}:
	default:
	}
}

// finish integrates what is left.
func (in *integrator) finish() error {
	close(in.finishing)
	return <-in.done
}
