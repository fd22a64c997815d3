package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/drover-cli/drover/delegation"
	"github.com/drover-cli/drover/internal/engine/session/store"
	"github.com/drover-cli/drover/internal/workspace"
)

// Delegate starts a delegation for a caller that is no session of drover's, such
// as a person's own agent. Nothing is delivered: the caller has to Collect.
func (r *Registry) Delegate(ctx context.Context, ws workspace.Workspace, request Request) (delegation.Record, error) {
	if request.Session != "" {
		return delegation.Record{}, errors.New("a delegation begins a session of its own")
	}
	if err := r.checkRequest(request); err != nil {
		return delegation.Record{}, err
	}
	root, _, err := r.beginSession(ctx, ws, request, "d"+newID())
	if err != nil {
		return delegation.Record{}, err
	}
	return r.store.Delegation(ctx, root.Delegation)
}

// Collect claims and returns the finished delegations that have no parent
// session: those with the given IDs, or all. Each is returned once, to one
// caller; Delegation reads it again.
func (r *Registry) Collect(ctx context.Context, ids ...string) ([]delegation.Record, error) {
	if opened, err := r.openExisting(ctx); !opened {
		return nil, err
	}
	return r.store.Collect(ctx, ids)
}

// Delegations lists the delegations, or only the undelivered ones, oldest first.
func (r *Registry) Delegations(ctx context.Context, undelivered bool) ([]delegation.Record, error) {
	if opened, err := r.openExisting(ctx); !opened {
		return nil, err
	}
	return r.store.Delegations(ctx, undelivered)
}

// Delegation reads one delegation, and claims nothing.
func (r *Registry) Delegation(ctx context.Context, id string) (delegation.Record, error) {
	opened, err := r.openExisting(ctx)
	if err != nil {
		return delegation.Record{}, err
	}
	if !opened {
		return delegation.Record{}, fmt.Errorf("%w: %s", delegation.ErrNotFound, id)
	}
	return r.store.Delegation(ctx, id)
}

// DeliveryTurn is the turn that brings a delegation's result to its parent.
type DeliveryTurn struct {
	ID     string     `json:"id"`
	Status TurnStatus `json:"status"`
	Error  string     `json:"error,omitempty"`
}

// Delegation is a delegation as every interface shows it. A record is delivered
// once its parent has a turn for it, whatever becomes of that turn.
type Delegation struct {
	Record delegation.Record `json:"-"`
	// Turn is nil until then, and for a delegation that has no parent session.
	Turn *DeliveryTurn `json:"-"`
}

// MarshalJSON adds delivery_turn to the record's fields.
func (d Delegation) MarshalJSON() ([]byte, error) {
	record, err := json.Marshal(d.Record)
	if err != nil {
		return nil, fmt.Errorf("encode delegation %s: %w", d.Record.ID, err)
	}
	turn, err := json.Marshal(d.Turn)
	if err != nil {
		return nil, fmt.Errorf("encode the delivery of delegation %s: %w", d.Record.ID, err)
	}
	return fmt.Appendf(record[:len(record)-1], `,"delivery_turn":%s}`, turn), nil
}

// State words the record's status and, unless the parent has answered, the turn's.
func (d Delegation) State() string {
	switch {
	case d.Turn == nil || d.Turn.Status == TurnAnswered:
		return string(d.Record.Status)
	case d.Turn.Status == TurnAttention:
		return fmt.Sprintf("%s, turn failed (attention)", d.Record.Status)
	default:
		return fmt.Sprintf("%s, turn %s", d.Record.Status, d.Turn.Status)
	}
}

// WithTurn adds to a record the turn that delivers it.
func (r *Registry) WithTurn(ctx context.Context, record delegation.Record) (Delegation, error) {
	shown := Delegation{Record: record}
	if record.Status != delegation.Delivered || record.ParentSessionID == "" {
		return shown, nil
	}
	var err error
	shown.Turn, err = r.deliveryTurn(ctx, record)
	// Sessions that were cleaned a moment ago have no turn to show.
	if err != nil && !errors.Is(err, ErrNotFound) {
		return shown, fmt.Errorf("read the delivery of delegation %s: %w", record.ID, err)
	}
	return shown, nil
}

func (r *Registry) deliveryTurn(ctx context.Context, record delegation.Record) (*DeliveryTurn, error) {
	child, err := r.store.Session(ctx, record.ChildSessionID)
	if err != nil {
		return nil, err
	}
	parent, err := r.store.Session(ctx, child.Parent)
	if err != nil {
		return nil, err
	}
	turns, err := r.store.Turns(ctx, parent.ID)
	if err != nil {
		return nil, err
	}
	if child.DeliveredIn < 1 || child.DeliveredIn > len(turns) {
		return nil, store.NotFound(store.TurnID(parent.ID, child.DeliveredIn))
	}
	row := turns[child.DeliveredIn-1]
	shown := &DeliveryTurn{ID: store.TurnID(parent.ID, row.Number), Status: row.Status, Error: row.Failure}
	if row.Status != TurnPending {
		return shown, nil
	}
	// A turn whose keeper died is still pending on record.
	traces, err := parent.Folder.Traces()
	if doubt := row.Doubt(traces); doubt != nil {
		shown.Status, shown.Error = TurnAttention, doubt.Reason
	}
	return shown, err
}
