package local

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local/store"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace/integrate"
)

const (
	// roundSize bounds the publications that one round of integration commits.
	roundSize = 256
	// verdictsAtOnce keeps a round's transactions short, since claims wait for them.
	verdictsAtOnce = 32
	// A round's cost hardly depends on its size, so between rounds the integrator
	// rests restFactor times as long as it worked, up to longestRest.
	restFactor  = 12
	longestRest = 3 * time.Second
)

// integrator commits publications beside the slots, so that none waits for Git.
type integrator struct {
	offered   chan struct{}
	finishing chan struct{}
	// failed receives the first fault; done receives what the last round returned.
	failed, done chan error
}

func (c *Controller) startIntegrator(ctx context.Context) *integrator {
	in := &integrator{
		offered: make(chan struct{}, 1), finishing: make(chan struct{}),
		failed: make(chan error, 1), done: make(chan error, 1),
	}
	if c.Settings.Stage != "" || c.Settings.Trial {
		in.done <- nil
		return in
	}
	work := func() error {
		err := c.queue.integrateWaiting(ctx, c.records, func(run model.Run) { c.observe(app.Event{Target: new(c.queue.view(run))}) })
		return errors.Join(err, c.queue.cleanAsPlanned(ctx, c.records))
	}
	go func() {
		// A result may leave the branch at any time, also while this command is at work.
		// What has left it before intake, Start has seen to.
		republish := func() error { return c.queue.republishLeft(ctx, c.records) }
		first := c.records.OfferRefused(ctx)
		if !c.republished {
			first = errors.Join(first, republish())
		}
		for err := first; ; err = nil {
			began := time.Now()
			if err = errors.Join(err, work()); err != nil && ctx.Err() == nil {
				select {
				case in.failed <- err:
				default:
				}
			}
			if !in.await(min(restFactor*time.Since(began), longestRest)) {
				in.done <- errors.Join(republish(), work())
				return
			}
		}
	}()
	return in
}

// await rests, then waits for an offer. It returns false when it is time to finish.
func (in *integrator) await(rest time.Duration) bool {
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

// integrateWaiting repairs an interrupted round, and then commits or refuses every waiting publication.
func (q *Queue) integrateWaiting(ctx context.Context, records *store.Store, changed func(model.Run)) error {
	for {
		runs, err := records.Waiting(ctx, roundSize)
		if err == nil {
			err = q.integrate(ctx, records, runs, false, changed)
		}
		if err != nil || len(runs) < roundSize {
			return err
		}
	}
}

func (q *Queue) integrate(ctx context.Context, records *store.Store, runs []model.Run, force bool, changed func(model.Run)) (err error) {
	runs, err = q.recoverPublications(ctx, records, runs, changed)
	if err != nil {
		return err
	}
	publications := make([]integrate.Publication, len(runs))
	for i, run := range runs {
		publications[i] = integrate.Publication{
			Run: run.ResultRun(), Branch: run.Plan.Branch, Path: run.Order().ResultPath(),
			Dir: q.job(run.ResultRun()).Publication(), Force: force || run.Plan.Force,
		}
		// Only a withheld publication can have been recorded on a detached HEAD.
		if run.Plan.Branch == "" {
			if publications[i].Branch, err = q.Workspace.Branch(ctx); err != nil {
				return err
			}
		}
	}
	return integrate.New(q.Workspace, q.State.Path("integration")).Integrate(ctx, publications, func(outcomes []integrate.Outcome) error {
		verdicts := make([]model.Verdict, len(outcomes))
		for i, o := range outcomes {
			verdicts[i] = model.Verdict{Run: o.Run, Commit: o.Commit, Refusal: o.Refusal}
		}
		for some := range slices.Chunk(verdicts, verdictsAtOnce) {
			runs, err := records.RecordIntegration(ctx, some)
			if err != nil {
				return err
			}
			for _, run := range runs {
				changed(run)
			}
		}
		for _, o := range outcomes {
			if o.Refusal != "" {
				continue
			}
			if err := q.dropRecovered(o.Run); err != nil {
				return err
			}
		}
		return nil
	})
}

// Integrate commits the publications of the named targets, or else all that
// there are, also those that --no-integrate withheld. Trials are left alone. With
// force they replace results that a person has edited and committed.
func (q *Queue) Integrate(ctx context.Context, names app.Names, force bool) (model.Summary, error) {
	held, records, err := q.lock(ctx)
	if err != nil {
		return model.Summary{}, err
	}
	defer held.Release()
	if err := q.collectEnded(ctx, records); err != nil {
		return model.Summary{}, err
	}
	if err := q.republish(ctx, records, names); err != nil {
		return model.Summary{}, err
	}
	runs, err := q.choose(ctx, names, model.Published)
	if err != nil {
		return model.Summary{}, err
	}
	var due []model.Run
	for _, run := range runs {
		switch {
		case run.Integration == model.Waiting:
			due = append(due, run)
		case run.Status.Finished() || run.Integration == model.Committed || run.Plan.Method.Trial && len(names.Targets) == 0:
		case run.Plan.Method.Trial:
			return model.Summary{}, fmt.Errorf("%s has a trial result; commit the method and run `drover analyse`, which reuses it", run.Target.Identity)
		case run.Integration == model.Unpublished:
			return model.Summary{}, fmt.Errorf("%s is %s and has nothing to integrate", run.Target.Identity, run.Status)
		default:
			due = append(due, run)
		}
	}
	if err = errors.Join(q.integrateNow(ctx, records, due, force), q.cleanAsPlanned(ctx, records)); err != nil {
		return model.Summary{}, err
	}
	return q.reread(ctx, runs)
}

// republish makes due again all results that have left their branch, and the named ones that were deleted.
func (q *Queue) republish(ctx context.Context, records *store.Store, names app.Names) error {
	if err := q.republishLeft(ctx, records); err != nil {
		return err
	}
	named, err := q.FindAll(ctx, names)
	if err != nil {
		return err
	}
	return q.republishDeleted(ctx, records, named)
}

// integrateNow offers these runs' publications, withheld or refused though they were.
func (q *Queue) integrateNow(ctx context.Context, records *store.Store, runs []model.Run, force bool) error {
	err := records.Offer(ctx, ids(runs))
	// Even with no run, one round repairs an interrupted one.
	for start := 0; err == nil && (start == 0 || start < len(runs)); start += roundSize {
		err = q.integrate(ctx, records, runs[start:min(start+roundSize, len(runs))], force, func(model.Run) {})
	}
	return err
}
