package session

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/drover-cli/drover/internal/engine/session/driver"
	"github.com/drover-cli/drover/internal/engine/session/store"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
)

// Attempt drives one attempt of a workflow's ask: t's prompt, and then a turn for
// each batch of results, until the session is quiet. It returns the outcome of
// the last of these turns. Calling it again replays the attempt.
//
// The caller holds the run's lease. The folders of child sessions are made
// beside t's, and their launches share the runner's bounds and account.
func (r *Registry) Attempt(ctx context.Context, runner turn.Runner, m model.Method, t turn.Turn) (turn.Outcome, error) {
	if err := r.open(ctx); err != nil {
		return turn.Outcome{}, err
	}
	profile := m.ProfileFor(t.Label.Role)
	if own := m.Agents[t.Label.Agent].Profile; own != nil {
		profile = *own
	}
	root := store.Session{
		ID: t.Label.Session, Tree: t.Label.Session, Run: runner.Run, Scope: runner.Scope,
		Agent: t.Label.Agent, Profile: profile.Name, Folder: t.Folder,
	}
	turns, err := r.store.Turns(ctx, root.ID)
	if err != nil {
		return turn.Outcome{}, err
	}
	// If a later attempt has begun, this one ended with the turn before it.
	later := slices.IndexFunc(turns, func(row store.Turn) bool { return row.Attempt > t.Label.Attempt })
	if later > 0 {
		return r.store.Outcome(ctx, root.ID, turns[later-1])
	}
	if len(turns) == 0 || turns[len(turns)-1].Attempt < t.Label.Attempt {
		if err := r.store.BeginAttempt(ctx, root, t.Label.Attempt, t.Prompt); err != nil {
			return turn.Outcome{}, err
		}
	}
	config := driver.Config{
		Store: r.store, Scope: runner.Scope, Method: m,
		Folders: filepath.Dir(string(t.Folder)), Instructions: t.Instructions,
		Runner: func() (turn.Runner, error) { return runner, nil },
	}
	if runner.ReplayOnly {
		ctx = driver.ReplayOnly(ctx)
	}
	return driver.Drive(ctx, config, driver.Root{ID: root.ID, Profile: profile, Task: t})
}

// FailedDelivery returns the halt for a delivery of the run that waits to be acknowledged, or nil.
func (r *Registry) FailedDelivery(ctx context.Context, run string) (*model.Halt, error) {
	if opened, err := r.openExisting(ctx); !opened {
		return nil, err
	}
	stuck, err := r.store.WithFailedDelivery(ctx, run)
	if err != nil || len(stuck) == 0 {
		return nil, err
	}
	turns, err := r.store.Turns(ctx, stuck[0].ID)
	if err != nil {
		return nil, err
	}
	for _, row := range turns {
		if row.Status == TurnAttention {
			return stuck[0].Attribute(row.DeliveryHalt()), nil
		}
	}
	return nil, nil
}

// AcknowledgeRun allows each failed delivery of the run one more launch.
func (r *Registry) AcknowledgeRun(ctx context.Context, run string) error {
	if opened, err := r.openExisting(ctx); !opened {
		return err
	}
	sessions, err := r.store.OfRun(ctx, run)
	if err != nil {
		return err
	}
	return r.reopenDeliveries(ctx, sessions)
}

// Forget removes the sessions and delegations of a run whose evidence is being removed.
func (r *Registry) Forget(ctx context.Context, run string) error {
	// The standalone sessions have this for their run.
	if run == "" {
		return nil
	}
	if opened, err := r.openExisting(ctx); !opened {
		return err
	}
	return r.store.DeleteRun(ctx, run)
}

// ForgetStep removes the tree of the ask in folder, which another is to replace.
func (r *Registry) ForgetStep(ctx context.Context, run string, folder turn.Folder) error {
	if opened, err := r.openExisting(ctx); !opened {
		return err
	}
	return r.store.DeleteStep(ctx, run, folder)
}
