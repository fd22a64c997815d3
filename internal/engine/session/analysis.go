package session

import (
	"context"
	"database/sql"
	"path/filepath"
	"slices"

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
	profile := m.Profile
	if own := m.Agents[t.Label.Agent].Profile; own != nil {
		profile = *own
	}
	root := node{id: t.Label.Session, tree: t.Label.Session, agent: t.Label.Agent, profile: profile.Name, folder: t.Folder}
	turns, err := r.turns(ctx, root.id)
	if err != nil {
		return turn.Outcome{}, err
	}
	if later := slices.IndexFunc(turns, func(row turnRow) bool { return row.attempt > t.Label.Attempt }); later > 0 {
		return r.outcomeOf(ctx, root.id, turns[later-1])
	}
	if len(turns) == 0 || turns[len(turns)-1].attempt < t.Label.Attempt {
		if err := r.beginAttempt(ctx, runner, root, t); err != nil {
			return turn.Outcome{}, err
		}
	}
	d := &driver{
		Registry: r, method: m, folders: filepath.Dir(string(t.Folder)), instructions: t.Instructions,
		runner: func() (turn.Runner, error) { return runner, nil }, rung: func() {}, rootSettled: func() {},
	}
	stop, err := d.listen(runner.Scope, root.id)
	if err != nil {
		return turn.Outcome{}, err
	}
	defer stop()
	return (&conversation{driver: d, self: root, profile: profile, task: t}).drive(ctx)
}

func (r *Registry) beginAttempt(ctx context.Context, runner turn.Runner, root node, t turn.Turn) error {
	return r.write(ctx, "begin attempt", func(ctx context.Context, tx *sql.Tx) error {
		if t.Label.Attempt > 1 {
			_, err := appendTurn(ctx, tx, root.id, Prompt, t.Label.Attempt, t.Prompt)
			return err
		}
		if _, err := tx.ExecContext(ctx, `INSERT INTO trees (id, run, scope) VALUES (?, ?, ?)`, root.id, runner.Run, string(runner.Scope)); err != nil {
			return err
		}
		return r.insert(ctx, tx, root, "", t.Prompt)
	})
}

// FailedDelivery returns the halt for a delivery of the run that waits to be acknowledged, or nil.
func (r *Registry) FailedDelivery(ctx context.Context, run string) (*model.Halt, error) {
	if exists, err := r.exists(ctx); !exists {
		return nil, err
	}
	stuck, err := r.nodes(ctx, `t.run = ? AND EXISTS (SELECT 1 FROM turns WHERE session = s.id AND status = 'attention')`, run)
	if err != nil || len(stuck) == 0 {
		return nil, err
	}
	turns, err := r.turns(ctx, stuck[0].id)
	for _, row := range turns {
		if row.status == TurnAttention {
			return stuck[0].named(deliveryFailed(row.number, row.Failure)), nil
		}
	}
	return nil, err
}

// AcknowledgeRun allows each failed delivery of the run one more launch.
func (r *Registry) AcknowledgeRun(ctx context.Context, run string) error {
	if exists, err := r.exists(ctx); !exists {
		return err
	}
	sessions, err := r.nodes(ctx, `t.run = ?`, run)
	if err != nil {
		return err
	}
	return r.excuse(ctx, sessions)
}

// Forget removes the sessions and delegations of a run whose evidence is being removed.
func (r *Registry) Forget(ctx context.Context, run string) error {
	if run == "" {
		return nil
	}
	return r.forget(ctx, `t.run = ?`, run)
}

// ForgetStep removes the tree of the ask in folder, which another is to replace.
func (r *Registry) ForgetStep(ctx context.Context, run string, folder turn.Folder) error {
	return r.forget(ctx, `t.run = ? AND t.id IN (SELECT id FROM sessions WHERE tree = t.id AND folder = ?)`, run, string(folder))
}

func (r *Registry) forget(ctx context.Context, where string, args ...any) error {
	if exists, err := r.exists(ctx); !exists {
		return err
	}
	sessions, err := r.nodes(ctx, where, args...)
	if err != nil || len(sessions) == 0 {
		return err
	}
	return r.write(ctx, "forget sessions", func(ctx context.Context, tx *sql.Tx) error {
		for _, n := range sessions {
			if err := r.delegations.In(tx).Delete(ctx, n.delegation); err != nil {
				return err
			}
			if _, err := tx.ExecContext(ctx, `DELETE FROM trees WHERE id = ?`, n.id); err != nil {
				return err
			}
		}
		return nil
	})
}
