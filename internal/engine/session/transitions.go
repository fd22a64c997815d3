package session

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/drover-cli/drover/delegation"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/db"
)

// insert records a session with its first turn and, if it has one, its
// delegation. A session that exists is left as it is.
func (r *Registry) insert(ctx context.Context, tx *sql.Tx, n node, parentAgent, prompt string) error {
	created, err := db.Changed(tx.ExecContext(ctx, `INSERT INTO sessions
		(id, tree, parent, parent_turn, delegation, agent, profile, depth, folder, created_at)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING`,
		n.id, n.tree, n.parent, n.parentTurn, n.delegation, n.agent, n.profile, n.depth, string(n.folder), time.Now().UnixNano()))
	if err != nil || !created {
		return err
	}
	if _, err := appendTurn(ctx, tx, n.id, Prompt, 1, prompt); err != nil || n.delegation == "" {
		return err
	}
	lineage := delegation.Lineage{
		ID: n.delegation, ParentSessionID: n.parent, ParentAgent: parentAgent,
		ChildAgent: n.agent, ChildSessionID: n.id, ChildTaskID: taskID(n.id, 1), Depth: n.depth,
	}
	if n.parent != "" {
		lineage.ParentTaskID = taskID(n.parent, n.parentTurn)
	}
	_, err = r.delegations.In(tx).Create(ctx, lineage)
	return err
}

// appendTurn queues a turn behind the session's others. Attempt 0 continues the last one.
func appendTurn(ctx context.Context, tx *sql.Tx, session string, kind Kind, attempt int, prompt string) (number int, err error) {
	err = tx.QueryRowContext(ctx, `INSERT INTO turns (session, number, kind, attempt, prompt)
		SELECT ?1, coalesce(max(number), 0) + 1, ?2, max(?3, coalesce(max(attempt), 1)), ?4 FROM turns WHERE session = ?1 RETURNING number`,
		session, string(kind), attempt, prompt).Scan(&number)
	return number, err
}

// claim turns all the results that wait for an idle session into its next turn.
// Both happen in tx, so a crash leaves either waiting results or a pending turn.
// It reports whether the session was idle.
func (r *Registry) claim(ctx context.Context, tx *sql.Tx, session string) (idle bool, err error) {
	var occupied bool
	err = tx.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM turns WHERE session = ? AND `+isOpen+`)`, session).Scan(&occupied)
	if err != nil || occupied {
		return false, err
	}
	store := r.delegations.In(tx)
	waiting, err := store.UndeliveredTo(ctx, session)
	if err != nil {
		return false, err
	}
	number := 0
	for _, record := range waiting {
		claimed, err := store.ClaimDelivery(ctx, record.ID)
		if err == nil && claimed && number == 0 {
			number, err = appendTurn(ctx, tx, session, Delivery, 0, "")
		}
		if err == nil && claimed {
			_, err = tx.ExecContext(ctx, `UPDATE sessions SET delivered_in = ? WHERE id = ?`, number, record.ChildSessionID)
		}
		if err != nil {
			return false, err
		}
	}
	return true, nil
}

// settle records how a pending turn ended.
func (r *Registry) settle(ctx context.Context, session string, t turnRow, status TurnStatus, taken turn.Outcome) error {
	encoded, err := json.Marshal(ending{Failure: taken.Failure, Output: taken.Output, History: taken.History, Usage: taken.Usage, Grant: taken.Grant})
	if err != nil {
		return err
	}
	return r.write(ctx, "settle "+string(t.kind), func(ctx context.Context, tx *sql.Tx) error {
		changed, err := db.Changed(tx.ExecContext(ctx, `UPDATE turns SET status = ?, ending = ?, reply = ?
			WHERE session = ? AND number = ? AND status = 'pending'`, string(status), string(encoded), taken.Reply, session, t.number))
		if err == nil && !changed {
			err = fmt.Errorf("turn %s is no longer pending", taskID(session, t.number))
		}
		return err
	})
}

// complete records a child's last word in its delegation.
func (r *Registry) complete(ctx context.Context, child node, last turn.Outcome) error {
	var failure error
	if last.Failure != "" {
		failure = errors.New(last.Failure)
	}
	return r.write(ctx, "complete delegation", func(ctx context.Context, tx *sql.Tx) error {
		_, err := r.delegations.In(tx).MarkCompleted(ctx, child.delegation, last.Reply, failure)
		return err
	})
}

// noteHalt records why a session cannot go on, for listings. A zero halt clears it.
func (r *Registry) noteHalt(ctx context.Context, session string, halt model.Halt) error {
	return r.exec(ctx, "note halt", `UPDATE sessions SET halt_code = ?, halt_reason = ? WHERE id = ?`, string(halt.Code), halt.Reason, session)
}

func haltOf(err error) model.Halt {
	if err == nil {
		return model.Halt{}
	}
	return *model.Gravest(err, model.Because(model.Crashed))
}
