package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"

	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/sys/db"
)

// Kind says where a turn's prompt comes from.
type Kind string

// The kinds of turn.
const (
	Prompt   Kind = "prompt"
	Delivery Kind = "delivery"
)

// TurnStatus is how far a turn has come.
type TurnStatus string

// The statuses of a turn.
const (
	TurnPending   TurnStatus = "pending"
	TurnAnswered  TurnStatus = "answered"
	TurnFailed    TurnStatus = "failed"
	TurnCancelled TurnStatus = "cancelled"
	// TurnAttention is a delivery that failed. It holds up its session until it is acknowledged.
	TurnAttention TurnStatus = "attention"
)

// Turn is one turn of a session, without its prompt and reply.
type Turn struct {
	Number, Attempt int
	// Excused is how many of its failures the operator has acknowledged.
	Excused int
	Kind    Kind
	Status  TurnStatus
	Ending
}

// Ending is what is kept of a turn.Outcome besides the reply.
type Ending struct {
	Failure string       `json:"failure,omitempty"`
	Final   bool         `json:"final,omitempty"`
	Output  string       `json:"output,omitempty"`
	History turn.History `json:"history,omitzero"`
	Usage   usage.Usage  `json:"usage,omitzero"`
	Grant   int          `json:"grant,omitempty"`
}

// Open reports whether the turn has yet to end.
func (t Turn) Open() bool { return t.Status == TurnPending || t.Status == TurnAttention }

// DeliveryHalt is the halt for a turn in TurnAttention.
func (t Turn) DeliveryHalt() *model.Halt { return t.deliveryFailed(t.Failure) }

// Doubt returns the halt for an unsettled launch among those of an open turn's session, or nil.
func (t Turn) Doubt(traces []turn.Trace) *model.Halt {
	halt := turn.Doubt(traces)
	if halt != nil && t.Kind == Delivery {
		return t.deliveryFailed(halt.Reason)
	}
	return halt
}

func (t Turn) deliveryFailed(why string) *model.Halt {
	return model.Haltf(model.DeliveryFailed, "turn %d, which delivers results, failed: %s", t.Number, why)
}

// TurnID names a turn. A delegation's record calls it a task ID.
func TurnID(session string, number int) string { return fmt.Sprint(session, ".", number) }

// Turns lists a session's turns, so that turn n is at index n-1.
func (s *Store) Turns(ctx context.Context, session string) ([]Turn, error) {
	const query = `SELECT number, kind, attempt, status, excused, ending FROM turns WHERE session = ? ORDER BY number`
	turns, err := db.All(context.WithoutCancel(ctx), s.database, scanTurn, query, session)
	if err != nil {
		return nil, fmt.Errorf("read the turns of session %s: %w", session, err)
	}
	return turns, nil
}

func scanTurn(row db.Row) (Turn, error) {
	var t Turn
	var ending []byte
	if err := row.Scan(&t.Number, &t.Kind, &t.Attempt, &t.Status, &t.Excused, &ending); err != nil {
		return Turn{}, err
	}
	if err := json.Unmarshal(ending, &t.Ending); err != nil {
		return Turn{}, fmt.Errorf("decode the ending of turn %d: %w", t.Number, err)
	}
	return t, nil
}

// Texts reads a turn's prompt and reply.
func (s *Store) Texts(ctx context.Context, session string, number int) (prompt, reply string, err error) {
	const query = `SELECT prompt, reply FROM turns WHERE session = ? AND number = ?`
	err = s.database.QueryRowContext(context.WithoutCancel(ctx), query, session, number).Scan(&prompt, &reply)
	if err != nil {
		return "", "", fmt.Errorf("read turn %s: %w", TurnID(session, number), err)
	}
	return prompt, reply, nil
}

// Outcome reads back how a turn ended.
func (s *Store) Outcome(ctx context.Context, session string, t Turn) (turn.Outcome, error) {
	_, reply, err := s.Texts(ctx, session, t.Number)
	if err != nil {
		return turn.Outcome{}, err
	}
	return turn.Outcome{
		Failure: t.Failure, Final: t.Final, Reply: reply, Output: t.Output,
		History: t.History, Usage: t.Usage, Grant: t.Grant,
	}, nil
}

// sameAttempt has appendTurn continue the session's last attempt.
const sameAttempt = 0

// appendTurn queues a turn behind the session's others, and returns its number.
func appendTurn(ctx context.Context, tx *sql.Tx, session string, kind Kind, attempt int, prompt string) (int, error) {
	const insert = `INSERT INTO turns (session, number, kind, attempt, prompt)
		SELECT ?1, coalesce(max(number), 0) + 1, ?2, max(?3, coalesce(max(attempt), 1)), ?4
		FROM turns WHERE session = ?1 RETURNING number`
	var number int
	if err := tx.QueryRowContext(ctx, insert, session, string(kind), attempt, prompt).Scan(&number); err != nil {
		return 0, fmt.Errorf("add a turn to session %s: %w", session, err)
	}
	return number, nil
}

// QueuePrompt adds a turn to a standalone root, calls for a driver, and returns the turn's number.
func (s *Store) QueuePrompt(ctx context.Context, root, prompt string) (int, error) {
	var number int
	err := s.write(ctx, "queue prompt", func(ctx context.Context, tx *sql.Tx) error {
		// Results that are waiting already get their turn before the prompt.
		_, err := s.queueDelivery(ctx, tx, root)
		if err != nil {
			return err
		}
		number, err = appendTurn(ctx, tx, root, Prompt, 1, prompt)
		if err != nil {
			return err
		}
		return execute(ctx, tx, addCall, root)
	})
	return number, err
}

// Settle records how a pending turn ended.
func (s *Store) Settle(ctx context.Context, session string, t Turn, status TurnStatus, outcome turn.Outcome) error {
	ending, err := json.Marshal(Ending{
		Failure: outcome.Failure, Final: outcome.Final, Output: outcome.Output, History: outcome.History,
		Usage: outcome.Usage, Grant: outcome.Grant,
	})
	if err != nil {
		return fmt.Errorf("encode the ending of turn %s: %w", TurnID(session, t.Number), err)
	}
	const update = `UPDATE turns SET status = ?, ending = ?, reply = ?
		WHERE session = ? AND number = ? AND status = 'pending'`
	return s.write(ctx, "settle "+string(t.Kind), func(ctx context.Context, tx *sql.Tx) error {
		changed, err := db.Changed(
			tx.ExecContext(ctx, update, string(status), string(ending), outcome.Reply, session, t.Number))
		if err != nil {
			return err
		}
		if !changed {
			return fmt.Errorf("turn %s is no longer pending", TurnID(session, t.Number))
		}
		return nil
	})
}

// ReopenDeliveries makes the failed deliveries of the sessions pending again. Each
// goes on with its next launch, so a prompt that the agent has is not sent again.
func (s *Store) ReopenDeliveries(ctx context.Context, sessions []Session) error {
	// A delivery without an output had no launch, so it has no failure to excuse.
	const reopen = `UPDATE turns
		SET status = 'pending', excused = excused + (ending ->> 'output' IS NOT NULL), ending = '{}'
		WHERE session = ? AND status = 'attention'`
	// A driver records again whatever is still in doubt.
	const clearHalts = `UPDATE sessions SET halt_code = '', halt_reason = '' WHERE tree = ? AND halt_code IN (?, ?)`
	return s.write(ctx, "acknowledge delivery", func(ctx context.Context, tx *sql.Tx) error {
		for _, member := range sessions {
			if err := execute(ctx, tx, reopen, member.ID); err != nil {
				return err
			}
			err := execute(ctx, tx, clearHalts, member.Tree, string(model.UnsettledLaunch), string(model.DeliveryFailed))
			if err != nil {
				return err
			}
		}
		return nil
	})
}
