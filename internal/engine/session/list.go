package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/drover-cli/drover/internal/engine/session/store"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
)

// ErrNotFound means that no session has the ID.
var ErrNotFound = store.ErrNotFound

// shortestPrefix keeps a short word from being taken for a session.
const shortestPrefix = 6

// find takes a session's ID, the start of one, or the ID of the delegation that it works on.
func (r *Registry) find(ctx context.Context, id string) (store.Session, error) {
	opened, err := r.openExisting(ctx)
	if err != nil {
		return store.Session{}, err
	}
	if !opened || len(id) < shortestPrefix {
		return store.Session{}, store.NotFound(id)
	}
	if record, err := r.store.Delegation(ctx, id); err == nil {
		id = record.ChildSessionID
	}
	found, err := r.store.WithPrefix(ctx, id)
	switch {
	case err != nil:
		return store.Session{}, err
	case len(found) == 0:
		return store.Session{}, store.NotFound(id)
	case len(found) > 1:
		return store.Session{}, fmt.Errorf("%d sessions start with %s; give more of the ID", len(found), id)
	}
	return found[0], nil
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
	rows, err := r.store.Turns(ctx, s.ID)
	if err != nil {
		return s, err
	}
	for i := range min(len(rows), len(s.Turns)) {
		t := &s.Turns[i]
		t.Output = rows[i].Output
		t.Prompt, t.Reply, err = r.store.Texts(ctx, s.ID, t.Number)
		if err != nil {
			return s, err
		}
	}
	delivered, err := r.store.DeliveredIn(ctx, s.ID, 1, len(s.Turns))
	if err != nil {
		return s, err
	}
	for _, child := range delivered {
		t := &s.Turns[child.DeliveredIn-1]
		t.Delivers = append(t.Delivers, child.Delegation)
	}
	return s, nil
}

// FirstPrompt is what the session with this whole ID was first asked.
func (r *Registry) FirstPrompt(ctx context.Context, id string) (string, error) {
	if opened, err := r.openExisting(ctx); !opened {
		return "", cmp.Or(err, store.NotFound(id))
	}
	prompt, _, err := r.store.Texts(ctx, id, 1)
	return prompt, err
}

// List returns every session, oldest first, so a parent comes before its children.
func (r *Registry) List(ctx context.Context) ([]Session, error) {
	return r.list(ctx, func() ([]store.Session, error) { return r.store.All(ctx) })
}

// OfRun is List for the sessions of one analysis.
func (r *Registry) OfRun(ctx context.Context, run string) ([]Session, error) {
	return r.list(ctx, func() ([]store.Session, error) { return r.store.OfRun(ctx, run) })
}

// Standalone is List for the sessions outside analyses.
func (r *Registry) Standalone(ctx context.Context) ([]Session, error) { return r.OfRun(ctx, "") }

// Family is List for one session and its descendants.
func (r *Registry) Family(ctx context.Context, id string) ([]Session, error) {
	return r.list(ctx, func() ([]store.Session, error) { return r.store.Family(ctx, id) })
}

// Unfinished is List for the roots outside analyses that have work left.
func (r *Registry) Unfinished(ctx context.Context) ([]Session, error) {
	return r.list(ctx, func() ([]store.Session, error) { return r.store.UnfinishedRoots(ctx) })
}

// WaitForResume reports whether an analysis has a session that its pinned child left in the middle.
func (r *Registry) WaitForResume(ctx context.Context) (bool, error) {
	roots, err := r.list(ctx, func() ([]store.Session, error) { return r.store.BusyRootsOfRuns(ctx) })
	return slices.ContainsFunc(roots, func(s Session) bool { return s.Status == model.Pending }), err
}

// list describes the sessions that query finds, if there is a database to ask.
func (r *Registry) list(ctx context.Context, query func() ([]store.Session, error)) ([]Session, error) {
	if opened, err := r.openExisting(ctx); !opened {
		return []Session{}, err
	}
	rows, err := query()
	if err != nil {
		return nil, err
	}
	return r.describeAll(ctx, rows)
}

// Traces lists the launches of a session and its descendants, oldest first.
func (r *Registry) Traces(ctx context.Context, id string) ([]turn.Trace, error) {
	n, err := r.find(ctx, id)
	if err != nil {
		return nil, err
	}
	return r.store.Traces(ctx, n.ID)
}
