package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/drover-cli/drover/delegation"
)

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
	record, errRecord := json.Marshal(d.Record)
	turn, errTurn := json.Marshal(d.Turn)
	if err := errors.Join(errRecord, errTurn); err != nil {
		return nil, fmt.Errorf("encode delegation %s: %w", d.Record.ID, err)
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
	child, err := r.node(ctx, record.ChildSessionID)
	if err != nil {
		return nil, err
	}
	parent, err := r.node(ctx, child.parent)
	if err != nil {
		return nil, err
	}
	turns, err := r.turns(ctx, parent.id)
	if err != nil {
		return nil, err
	}
	if child.deliveredIn < 1 || child.deliveredIn > len(turns) {
		return nil, notFound(taskID(parent.id, child.deliveredIn))
	}
	row := turns[child.deliveredIn-1]
	shown := &DeliveryTurn{ID: taskID(parent.id, row.number), Status: row.status, Error: row.Failure}
	if row.status != TurnPending {
		return shown, nil
	}
	// A turn whose keeper died is still pending on record.
	traces, err := parent.folder.Traces()
	if doubt := ownDoubt(row, traces); doubt != nil {
		shown.Status, shown.Error = TurnAttention, doubt.Reason
	}
	return shown, err
}
