package session

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// Cancel ends the workers of a session and its descendants, through their
// keepers, and returns when they are gone. A cancelled child's parent gets that
// as the child's error. Cancelling the root of an analysis's ask cancels its
// run. Cancel reports whether there was anything to cancel.
func (r *Registry) Cancel(ctx context.Context, id string) (bool, error) {
	n, err := r.find(ctx, id)
	if err != nil || !n.busy || n.halt.Code == model.Cancelled && durable.Exists(n.cancelMarker()) {
		return false, err
	}
	marker := n.cancelMarker()
	if n.run != "" && n.parent == "" {
		marker = n.scope.CancelMarker()
	}
	if err := n.scope.Raise(marker); err != nil {
		return false, err
	}
	traces, err := r.traces(ctx, n.id)
	if err != nil {
		return false, err
	}
	for _, trace := range traces {
		if trace.State == launch.Alive {
			if err := trace.Launch.Await(ctx); err != nil {
				return false, err
			}
		}
	}
	if n.run != "" || n.parent != "" {
		// Starting a driver here would set the rest of the tree to work.
		return true, r.notify(ctx, n)
	}
	t, err := r.tree(ctx, n.id)
	if err != nil {
		return false, err
	}
	return true, r.finishCancel(ctx, t)
}

// finishCancel has a driver record the end of a cancelled tree. It can launch nothing.
func (r *Registry) finishCancel(ctx context.Context, t tree) error {
	if err := r.exec(ctx, "call driver", countCall, t.id); err != nil {
		return err
	}
	if err := r.summon(ctx, t); err != nil {
		return err
	}
	return r.await(ctx, t.id, never)
}

// notify tells the tree's driver of a decision, or leaves it for the next recovery.
func (r *Registry) notify(ctx context.Context, n node) error {
	defer n.scope.Wake()
	return r.exec(ctx, "call driver", countCall, n.tree)
}

// Acknowledge allows one more launch for each unsettled launch and failed delivery
// of a session and its descendants; see turn.Acknowledge for useAnswer. It reports
// whether there was any. The session of an analysis is acknowledged with its target.
func (r *Registry) Acknowledge(ctx context.Context, id string, useAnswer bool) (bool, error) {
	n, err := r.find(ctx, id)
	if err != nil {
		return false, err
	}
	if n.run != "" {
		return false, fmt.Errorf("session %s belongs to run %s; acknowledge that run's target", n.id, n.run)
	}
	family, err := r.nodes(ctx, inFamily, n.id)
	if err != nil {
		return false, err
	}
	views, err := r.describeAll(ctx, family)
	if err != nil || !slices.ContainsFunc(views, func(s Session) bool { return s.Status == model.Attention }) {
		return false, err
	}
	traces, err := r.traces(ctx, n.id)
	if err != nil {
		return false, err
	}
	if err := turn.Acknowledge(traces, useAnswer); err != nil {
		return false, err
	}
	if err := r.excuse(ctx, family); err != nil {
		return false, err
	}
	return true, r.notify(ctx, n)
}

// excuse reopens the failed deliveries of the given sessions. The turn goes on
// with its next launch, so a prompt that the agent has is not sent again.
func (r *Registry) excuse(ctx context.Context, sessions []node) error {
	sessions = slices.DeleteFunc(slices.Clone(sessions), func(n node) bool { return !n.busy })
	if len(sessions) == 0 {
		return nil
	}
	for _, n := range sessions {
		if err := durable.MkdirAll(string(n.folder)); err != nil {
			return err
		}
	}
	return r.write(ctx, "acknowledge delivery", func(ctx context.Context, tx *sql.Tx) error {
		for _, n := range sessions {
			// A delivery without an output had no launch, so there is no failure of one to excuse.
			_, err := tx.ExecContext(ctx, `UPDATE turns SET status = 'pending', excused = excused + (ending ->> 'output' IS NOT NULL), ending = '{}'
				WHERE session = ? AND status = 'attention'`, n.id)
			if err != nil {
				return err
			}
			// A driver notes again whatever is still in doubt.
			_, err = tx.ExecContext(ctx, `UPDATE sessions SET halt_code = '', halt_reason = '' WHERE tree = ? AND halt_code IN (?, ?)`,
				n.tree, string(model.UnsettledLaunch), string(model.DeliveryFailed))
			if err != nil {
				return err
			}
		}
		return nil
	})
}
