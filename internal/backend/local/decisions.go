package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local/store"
	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/model"
)

// The operator's decisions. Each takes the named targets or, with no name, all
// that it applies to; each works beside a controller; and each returns where
// those targets then stand.

// Acknowledge records that the operator has seen what is in doubt, and makes the
// targets pending. With useAnswer, an answer found in an unsettled launch's log
// is used instead of a replacement launch.
func (q *Queue) Acknowledge(ctx context.Context, names app.Names, useAnswer bool) (model.Summary, error) {
	return q.decide(ctx, names, model.Acknowledge, func(records *store.Store, runs []model.Run) error {
		var refusals []error
		for _, run := range runs {
			if err := q.acknowledge(ctx, records, run, useAnswer); err != nil {
				refusals = append(refusals, fmt.Errorf("%s: %w", run.Target.Identity, err))
			}
		}
		return errors.Join(refusals...)
	})
}

// Retry makes stopped and failed targets pending, with fresh attempts for the step that failed.
func (q *Queue) Retry(ctx context.Context, names app.Names) (model.Summary, error) {
	return q.decide(ctx, names, model.Retry, func(records *store.Store, runs []model.Run) error {
		for _, run := range runs {
			if run.Cleaned && len(names.Targets) > 0 {
				return fmt.Errorf("%s has been cleaned, so there is no run to retry; start a new one with `drover analyse`",
					run.Target.Identity)
			}
			if err := q.job(run.ID).Scope().Uncancel(); err != nil {
				return err
			}
		}
		return records.Retry(ctx, model.IDs(runs))
	})
}

// Cancel stops pending and running targets, and returns when their workers have ended.
func (q *Queue) Cancel(ctx context.Context, names app.Names) (model.Summary, error) {
	return q.decide(ctx, names, model.Cancel, func(records *store.Store, runs []model.Run) error {
		return q.cancel(ctx, records, runs)
	})
}

func (q *Queue) cancel(ctx context.Context, records *store.Store, runs []model.Run) error {
	// The pending go first, or a controller would claim them for the slots that come free.
	// If that cannot be recorded, the spending of the others must end all the same.
	chosen := model.IDs(runs)
	var unrecorded error
	for some := range slices.Chunk(chosen, runsPerWrite) {
		err := records.Cancel(ctx, some)
		unrecorded = cmp.Or(unrecorded, err)
	}
	running, err := store.Collect(records.List(ctx, store.AnyInvocation, model.Running))
	if err != nil {
		return err
	}
	running = slices.DeleteFunc(running, func(run model.Run) bool { return !slices.Contains(chosen, run.ID) })
	for _, run := range running {
		if err := q.job(run.ID).Cancel(); err != nil {
			return fmt.Errorf("cancel %s: %w", run.Target.Identity, err)
		}
	}
	if unrecorded != nil {
		return unrecorded
	}
	for _, run := range running {
		waiting := job.Assignment{Order: run.Order(), Entry: model.Entry{Number: run.Entry}, Reach: job.WaitOnly}
		receipt, err := q.job(run.ID).Work(ctx, waiting)
		if err != nil {
			return err
		}
		if _, err := records.Settle(ctx, run.ID, receipt); err != nil {
			return err
		}
	}
	// One that came back pending in the meantime was meant too.
	return records.Cancel(ctx, model.IDs(running))
}

func (q *Queue) decide(
	ctx context.Context, names app.Names, decision model.Transition, apply func(*store.Store, []model.Run) error,
) (model.Summary, error) {
	records, err := q.collected(ctx)
	if err != nil {
		return model.Summary{}, err
	}
	// A run that is running on record may be shown as something else.
	statuses := slices.Concat(app.DecisionStatuses(decision), []model.Status{model.Running})
	runs, err := q.choose(ctx, names, statuses...)
	if err != nil {
		return model.Summary{}, err
	}
	chosen, err := app.Choose(model.Program{}, decision, names, runs, func(run model.Run) app.Subject {
		return app.Subject{Identity: run.Target.Identity, Recorded: run.Status, Shown: q.observe(ctx, run).Status}
	})
	if err != nil {
		return model.Summary{}, err
	}
	if len(chosen.Due) > 0 {
		defer q.wake()
		if err := apply(records, chosen.Due); err != nil {
			return model.Summary{}, err
		}
	}
	return q.reread(ctx, chosen.Reported)
}

// collected is existing, with the runs that have ended taken in, unless a controller is there to do that.
func (q *Queue) collected(ctx context.Context) (*store.Store, error) {
	records, err := q.existing(ctx)
	if err != nil || records == nil || q.Controlled() {
		return records, err
	}
	return records, q.collectEnded(ctx, records)
}
