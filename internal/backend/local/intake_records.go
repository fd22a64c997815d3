package local

import (
	"context"
	"iter"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/model"
)

// intakeRecords implements intake.Records. A queue that has no database yet has no runs.
type intakeRecords struct{ queue *Queue }

func (r intakeRecords) Latest(ctx context.Context, identity, method string) (*model.Run, error) {
	records, err := r.queue.existing(ctx)
	if records == nil {
		return nil, err
	}
	return orNil(records.Latest(ctx, identity, method))
}

func (r intakeRecords) Identities(ctx context.Context) ([]string, error) {
	records, err := r.queue.existing(ctx)
	if records == nil {
		return nil, err
	}
	return records.Identities(ctx)
}

func (r intakeRecords) Forgotten(ctx context.Context) (map[app.RunKey]bool, error) {
	return r.queue.Forgotten(ctx)
}

func (r intakeRecords) Reusable(ctx context.Context, latest model.Run) ([]model.Basis, error) {
	records, err := r.queue.existing(ctx)
	if records == nil {
		return nil, err
	}
	history, err := records.History(ctx, latest.Target.Identity, latest.Plan.Method.Name)
	if err != nil {
		return nil, err
	}
	return model.Reusable(append([]model.Run{latest}, history...)), nil
}

func (r intakeRecords) Runs(ctx context.Context, method string, only ...model.Status) iter.Seq2[model.Run, error] {
	records, err := r.queue.existing(ctx)
	if records != nil {
		return records.OfMethod(ctx, method, only...)
	}
	return func(yield func(model.Run, error) bool) {
		if err != nil {
			yield(model.Run{}, err)
		}
	}
}

func (r intakeRecords) View(ctx context.Context, run model.Run) model.Target {
	return r.queue.view(r.queue.observe(ctx, run))
}

func orNil(run model.Run, found bool, err error) (*model.Run, error) {
	if err != nil || !found {
		return nil, err
	}
	return &run, nil
}
