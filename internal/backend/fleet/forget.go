package fleet

import (
	"context"
	"fmt"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/model"
)

// Forget implements app.Decider. A target's workflow stays, with its last outcome, so that it is not paid for again.
func (f *Fleet) Forget(ctx context.Context, names app.Names) (model.Summary, error) {
	if len(names.Targets) == 0 {
		return model.Listed(nil), nil
	}
	records, err := f.find(ctx, names)
	if err != nil {
		return model.Summary{}, err
	}
	shown, err := f.reread(ctx, records)
	if err != nil {
		return shown, err
	}
	if err := app.CheckForget(f.options.Program, shown); err != nil {
		return shown, err
	}
	if err := f.changeAll(ctx, records, workflows.Forget); err != nil {
		return shown, err
	}
	for _, r := range records {
		if now, _ := f.known(r.Key()); !now.Forgotten {
			return shown, fmt.Errorf("%w, after upgrading any worker that is older than this command",
				app.MovedOn(r.Target.Identity))
		}
	}
	return shown, nil
}

// Forgotten implements app.Reader.
func (f *Fleet) Forgotten(ctx context.Context) (map[app.RunKey]bool, error) {
	if err := f.lookIfNever(ctx); err != nil {
		return nil, err
	}
	return intakeRecords{f}.Forgotten(ctx)
}

// lookIfNever spares a second listing to those who have just asked for the status.
func (f *Fleet) lookIfNever(ctx context.Context) error {
	f.mu.Lock()
	hasLooked := len(f.records) > 0
	f.mu.Unlock()
	if hasLooked {
		return nil
	}
	return f.look(ctx)
}
