package local

import (
	"context"
	"fmt"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local/store"
	"github.com/drover-cli/drover/internal/model"
)

// Forget takes the named targets out of the queue, all or none, and returns where they stood.
// Their runs stay as history, so that typing one again costs nothing that was paid for.
func (q *Queue) Forget(ctx context.Context, names app.Names) (model.Summary, error) {
	records, err := q.collected(ctx)
	if err != nil {
		return model.Summary{}, err
	}
	runs, err := q.FindAll(ctx, names)
	if err != nil || len(runs) == 0 {
		return model.Listed(nil), err
	}
	for _, run := range runs {
		if !run.Latest {
			return model.Summary{}, fmt.Errorf("%s is an earlier run; name its target, %s", run.ID, run.Target.Identity)
		}
	}
	shown, err := q.reread(ctx, runs)
	if err != nil {
		return shown, err
	}
	if err := app.CheckForget(model.Program{}, shown); err != nil {
		return shown, err
	}
	return shown, records.Intake(ctx, func(tx *store.Tx) error {
		for _, run := range runs {
			forgotten, err := tx.Forget(run.ID)
			if err != nil {
				return err
			}
			if !forgotten {
				return app.MovedOn(run.Target.Identity)
			}
		}
		return nil
	})
}

// Forgotten returns the targets that Forget took out, and that have not been typed since.
func (q *Queue) Forgotten(ctx context.Context) (map[app.RunKey]bool, error) {
	records, err := q.existing(ctx)
	if records == nil {
		return nil, err
	}
	forgotten := map[app.RunKey]bool{}
	for run, err := range records.Forgotten(ctx) {
		if err != nil {
			return nil, err
		}
		forgotten[app.KeyOf(run)] = true
	}
	return forgotten, nil
}
