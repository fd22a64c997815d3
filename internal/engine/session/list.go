package session

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/drover-cli/drover/delegation"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
)

// ErrNotFound means that no session has the ID.
var ErrNotFound = errors.New("no such session")

func notFound(id string) error {
	return fmt.Errorf("%w: %s; `drover sessions` lists them", ErrNotFound, id)
}

// shortestPrefix keeps a short word from being taken for a session.
const shortestPrefix = 6

// find takes a session's ID, the start of one, or the ID of the delegation that it works on.
func (r *Registry) find(ctx context.Context, id string) (node, error) {
	if exists, err := r.exists(ctx); !exists || len(id) < shortestPrefix {
		return first[node](nil, err, id)
	}
	if record, err := r.delegations.Find(context.WithoutCancel(ctx), id); err == nil {
		id = record.ChildSessionID
	}
	found, err := r.nodes(ctx, `s.id >= ?1 AND s.id < ?1 || 'g' AND substr(s.id, 1, length(?1)) = ?1`, id)
	if len(found) > 1 {
		return node{}, fmt.Errorf("%d sessions start with %s; give more of the ID", len(found), id)
	}
	return first(found, err, id)
}

// Find returns the session with an ID, or with the only ID that starts so.
func (r *Registry) Find(ctx context.Context, id string) (Session, error) {
	n, err := r.find(ctx, id)
	if err != nil {
		return Session{}, err
	}
	return r.describe(ctx, n)
}

// Show is Find with the prompts and replies.
func (r *Registry) Show(ctx context.Context, id string) (Session, error) {
	s, err := r.Find(ctx, id)
	if err != nil {
		return s, err
	}
	rows, err := r.turns(ctx, s.ID)
	if err != nil {
		return s, err
	}
	for i := range min(len(rows), len(s.Turns)) {
		t := &s.Turns[i]
		t.Output = rows[i].Output
		if t.Prompt, t.Reply, err = r.texts(ctx, s.ID, t.Number); err != nil {
			return s, err
		}
	}
	delivered, err := r.nodes(ctx, `s.parent = ? AND s.delivered_in BETWEEN 1 AND ?`, s.ID, len(s.Turns))
	for _, child := range delivered {
		t := &s.Turns[child.deliveredIn-1]
		t.Delivers = append(t.Delivers, child.delegation)
	}
	return s, err
}

// List returns every session, oldest first, so a parent comes before its children.
func (r *Registry) List(ctx context.Context) ([]Session, error) { return r.list(ctx, `true`) }

// OfRun is List for the sessions of one analysis.
func (r *Registry) OfRun(ctx context.Context, run string) ([]Session, error) {
	return r.list(ctx, `t.run = ?`, run)
}

// Standalone is List for the sessions outside analyses.
func (r *Registry) Standalone(ctx context.Context) ([]Session, error) { return r.OfRun(ctx, "") }

// Family is List for one session and its descendants.
func (r *Registry) Family(ctx context.Context, id string) ([]Session, error) {
	return r.list(ctx, inFamily, id)
}

// Unfinished is List for the roots outside analyses that have work left.
func (r *Registry) Unfinished(ctx context.Context) ([]Session, error) {
	return r.list(ctx, `s.id IN (SELECT id FROM trees WHERE calls > served OR stuck <> '')`)
}

// WaitForResume reports whether an analysis has a session that its pinned child left in the middle.
func (r *Registry) WaitForResume(ctx context.Context) (bool, error) {
	roots, err := r.list(ctx, `t.run <> '' AND s.parent = '' AND `+isBusy)
	return slices.ContainsFunc(roots, func(s Session) bool { return s.Status == model.Pending }), err
}

func (r *Registry) list(ctx context.Context, where string, args ...any) ([]Session, error) {
	if exists, err := r.exists(ctx); !exists {
		return []Session{}, err
	}
	nodes, err := r.nodes(ctx, where, args...)
	if err != nil {
		return nil, err
	}
	return r.describeAll(ctx, nodes)
}

// Traces lists the launches of a session and its descendants, oldest first.
func (r *Registry) Traces(ctx context.Context, id string) ([]turn.Trace, error) {
	n, err := r.find(ctx, id)
	if err != nil {
		return nil, err
	}
	return r.traces(ctx, n.id)
}

// Delegations lists the delegations, or only the undelivered ones, oldest first.
func (r *Registry) Delegations(ctx context.Context, undelivered bool) ([]delegation.Record, error) {
	if exists, err := r.exists(ctx); !exists {
		return nil, err
	}
	if undelivered {
		return r.delegations.Undelivered(ctx)
	}
	return r.delegations.All(ctx)
}

// DelegationsOfRun lists the delegations of one analysis, oldest first.
func (r *Registry) DelegationsOfRun(ctx context.Context, run string) ([]delegation.Record, error) {
	if exists, err := r.exists(ctx); !exists {
		return nil, err
	}
	children, err := r.nodes(ctx, `t.run = ? AND s.delegation <> ''`, run)
	records := make([]delegation.Record, len(children))
	for i := 0; err == nil && i < len(children); i++ {
		records[i], err = r.delegations.Find(ctx, children[i].delegation)
	}
	return records, err
}

// Delegation reads one delegation, and claims nothing.
func (r *Registry) Delegation(ctx context.Context, id string) (delegation.Record, error) {
	if exists, err := r.exists(ctx); err != nil {
		return delegation.Record{}, err
	} else if !exists {
		return delegation.Record{}, fmt.Errorf("%w: %s", delegation.ErrNotFound, id)
	}
	return r.delegations.Find(ctx, id)
}
