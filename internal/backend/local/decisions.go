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
	return q.decide(ctx, names, "acknowledge", []model.Status{model.Attention}, func(records *store.Store, runs []model.Run) error {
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
	return q.decide(ctx, names, "retry", []model.Status{model.Stopped, model.Failed}, func(records *store.Store, runs []model.Run) error {
		for _, run := range runs {
			if run.Cleaned && len(names.Targets) > 0 {
				return fmt.Errorf("%s has been cleaned, so there is no run to retry; start a new one with `drover analyse`", run.Target.Identity)
			}
			if err := q.job(run.ID).Scope().Uncancel(); err != nil {
				return err
			}
		}
		return records.Retry(ctx, ids(runs))
	})
}

// Cancel stops pending and running targets, and returns when their workers have ended.
func (q *Queue) Cancel(ctx context.Context, names app.Names) (model.Summary, error) {
	return q.decide(ctx, names, "cancel", []model.Status{model.Pending, model.Running}, func(records *store.Store, runs []model.Run) error {
		// The pending go first, or a controller would claim them for the slots that come free.
		// If they cannot be recorded, the spending must end all the same.
		var unrecorded error
		for some := range slices.Chunk(ids(runs), runsPerWrite) {
			unrecorded = cmp.Or(unrecorded, records.Cancel(ctx, some))
		}
		running, err := gather(records.List(ctx, store.AnyInvocation, model.Running))
		if err != nil {
			return err
		}
		chosen := ids(runs)
		running = slices.DeleteFunc(running, func(run model.Run) bool { return !slices.Contains(chosen, run.ID) })
		for _, run := range running {
			if err := q.job(run.ID).Cancel(); err != nil {
				return err
			}
		}
		if unrecorded != nil {
			return unrecorded
		}
		for _, run := range running {
			waiting := job.Assignment{Order: run.Order(), Entry: model.Entry{Number: run.Entry}, Reach: job.WaitOnly}
			receipt, err := q.job(run.ID).Work(ctx, waiting)
			if err == nil {
				_, err = records.Settle(ctx, run.ID, receipt)
			}
			if err != nil {
				return err
			}
		}
		// One that came back pending in the meantime was meant too.
		return records.Cancel(ctx, ids(running))
	})
}

func (q *Queue) decide(ctx context.Context, names app.Names, verb string, from []model.Status, apply func(*store.Store, []model.Run) error) (model.Summary, error) {
	records, err := q.existing(ctx)
	if err == nil && records != nil && !q.Controlled() {
		err = q.collectEnded(ctx, records)
	}
	if err != nil {
		return model.Summary{}, err
	}
	named, err := q.choose(ctx, names, append(from, model.Running)...)
	if err != nil {
		return model.Summary{}, err
	}
	runs := slices.DeleteFunc(slices.Clone(named), func(run model.Run) bool {
		return !run.Status.In(from) && !q.observe(ctx, run).Status.In(from)
	})
	if len(names.Targets) == 0 {
		named = slices.Clone(runs)
	}
	fits := make(map[string]bool, len(runs))
	for _, run := range runs {
		fits[run.Target.Identity] = true
	}
	for _, run := range named {
		if fits[run.Target.Identity] {
			continue
		}
		// Saying the same thing twice is no error.
		if status := q.observe(ctx, run).Status; status != decided[verb] {
			return model.Summary{}, fmt.Errorf("%s is %s, so there is nothing to %s%s", run.Target.Identity, status, verb, instead(status))
		}
	}
	if len(runs) > 0 {
		defer q.wake()
		if err := apply(records, runs); err != nil {
			return model.Summary{}, err
		}
	}
	return q.reread(ctx, named)
}

var decided = map[string]model.Status{"acknowledge": model.Pending, "retry": model.Pending, "cancel": model.Stopped}

func instead(status model.Status) string {
	switch status {
	case model.Attention:
		return "; see `drover inspect`, then `drover acknowledge`"
	case model.Stopped, model.Failed:
		return "; `drover retry` gives it another go"
	case model.Published:
		return "; `drover integrate` commits its result"
	default:
		return ""
	}
}

// collectEnded records the end of every run that outlived its controller. One
// that was only interrupted is left for a controller to carry on.
func (q *Queue) collectEnded(ctx context.Context, records *store.Store) error {
	return q.collectEndedIf(ctx, records, func(model.Run) bool { return true })
}

func (q *Queue) collectEndedIf(ctx context.Context, records *store.Store, wanted func(model.Run) bool) error {
	running, err := gather(records.List(ctx, store.AnyInvocation, model.Running))
	for _, run := range running {
		if err != nil || !wanted(run) || q.job(run.ID).Alive() {
			continue
		}
		if receipt := q.finalReceipt(ctx, run); receipt.Status != model.Pending {
			_, err = records.Settle(ctx, run.ID, receipt)
		}
	}
	return err
}
