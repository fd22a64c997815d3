package session

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"

	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/sys/db"
	"github.com/drover-cli/drover/internal/sys/lease"
)

// tree is a row of trees.
type tree struct {
	id, run       string
	scope         launch.Scope
	workers       int
	timeout       time.Duration
	calls, served int
	stuck         model.Code
	plan          plan
}

// plan is what a tree outside an analysis runs for as long as it lasts.
type plan struct {
	Method model.Method `json:"method"`
	Drover model.Binary `json:"drover"`
}

func (t tree) path(name string) string { return filepath.Join(string(t.scope), name) }
func (t tree) worktree() string        { return t.path("worktree") }
func (t tree) waiters() string         { return t.path("waiters") }
func (t tree) folders() string         { return t.path("agents") }
func (t tree) account() string         { return "session " + t.id }

// leasePath is where a run keeps its lease too, so it shows either kind of driver.
func leasePath(scope launch.Scope) string { return filepath.Join(string(scope), "lease") }

func (t tree) driven() bool { return lease.Held(leasePath(t.scope)) }

func (r *Registry) trees(ctx context.Context, where string, args ...any) ([]tree, error) {
	return db.All(context.WithoutCancel(ctx), r.database, func(row db.Row) (t tree, err error) {
		var encoded []byte
		if err := row.Scan(&t.id, &t.run, &t.scope, &t.workers, &t.timeout, &t.calls, &t.served, &t.stuck, &encoded); err != nil {
			return t, err
		}
		err = json.Unmarshal(encoded, &t.plan)
		return t, err
	}, `SELECT id, run, scope, workers, timeout, calls, served, stuck, plan FROM trees `+where, args...)
}

func (r *Registry) tree(ctx context.Context, id string) (tree, error) {
	found, err := r.trees(ctx, `WHERE id = ?`, id)
	return first(found, err, id)
}

// node is a row of sessions, with what it needs of its tree.
type node struct {
	id, tree, parent string
	parentTurn       int
	delegation       string
	deliveredIn      int
	agent, profile   string
	depth            int
	folder           turn.Folder
	halt             model.Halt
	created          int64
	run              string
	scope            launch.Scope
	// busy says that it has an open turn, or a delegation that is not delivered.
	busy bool
}

// cancelMarker cancels the session and its descendants while it exists.
func (n node) cancelMarker() string { return filepath.Join(string(n.scope), "cancelled-"+n.id) }

const (
	isOpen = `status IN ('pending', 'attention')`
	isBusy = `(EXISTS (SELECT 1 FROM turns WHERE session = s.id AND ` + isOpen + `)
		OR EXISTS (SELECT 1 FROM sessions c WHERE c.parent = s.id AND c.delivered_in = 0 AND c.delegation <> ''))`
	// inFamily selects a session and its descendants.
	inFamily = `s.id IN (WITH RECURSIVE family(id) AS (SELECT ? UNION SELECT c.id FROM sessions c JOIN family ON c.parent = family.id) SELECT id FROM family)`
)

// nodes lists sessions, oldest first. In where, s is the session and t its tree.
func (r *Registry) nodes(ctx context.Context, where string, args ...any) ([]node, error) {
	return db.All(context.WithoutCancel(ctx), r.database, func(row db.Row) (n node, err error) {
		err = row.Scan(&n.id, &n.tree, &n.parent, &n.parentTurn, &n.delegation, &n.deliveredIn, &n.agent, &n.profile, &n.depth,
			&n.folder, &n.halt.Code, &n.halt.Reason, &n.created, &n.run, &n.scope, &n.busy)
		return n, err
	}, `SELECT s.id, s.tree, s.parent, s.parent_turn, s.delegation, s.delivered_in, s.agent, s.profile, s.depth,
		s.folder, s.halt_code, s.halt_reason, s.created_at, t.run, t.scope, `+isBusy+`
		FROM sessions s JOIN trees t ON t.id = s.tree WHERE `+where+` ORDER BY s.seq`, args...)
}

func (r *Registry) node(ctx context.Context, id string) (node, error) {
	found, err := r.nodes(ctx, `s.id = ?`, id)
	return first(found, err, id)
}

func first[T any](found []T, err error, id string) (row T, _ error) {
	if err != nil {
		return row, err
	}
	if len(found) == 0 {
		return row, notFound(id)
	}
	return found[0], nil
}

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

// turnRow is a row of turns, without its texts.
type turnRow struct {
	number, attempt, excused int
	kind                     Kind
	status                   TurnStatus
	ending
}

func (t turnRow) open() bool { return t.status == TurnPending || t.status == TurnAttention }

// ending is what is kept of a turn.Outcome besides the reply.
type ending struct {
	Failure string       `json:"failure,omitempty"`
	Output  string       `json:"output,omitempty"`
	History turn.History `json:"history,omitzero"`
	Usage   usage.Usage  `json:"usage,omitzero"`
	Grant   int          `json:"grant,omitempty"`
}

// taskID names a turn in a delegation's record.
func taskID(session string, number int) string { return fmt.Sprint(session, ".", number) }

// turns lists a session's turns, so that turn n is at index n-1.
func (r *Registry) turns(ctx context.Context, session string) ([]turnRow, error) {
	return db.All(context.WithoutCancel(ctx), r.database, func(row db.Row) (t turnRow, err error) {
		var encoded []byte
		if err := row.Scan(&t.number, &t.kind, &t.attempt, &t.status, &t.excused, &encoded); err != nil {
			return t, err
		}
		err = json.Unmarshal(encoded, &t.ending)
		return t, err
	}, `SELECT number, kind, attempt, status, excused, ending FROM turns WHERE session = ? ORDER BY number`, session)
}

func (r *Registry) texts(ctx context.Context, session string, number int) (prompt, reply string, err error) {
	err = r.database.QueryRowContext(context.WithoutCancel(ctx), `SELECT prompt, reply FROM turns WHERE session = ? AND number = ?`,
		session, number).Scan(&prompt, &reply)
	return prompt, reply, err
}

// outcomeOf reads back how a turn ended.
func (r *Registry) outcomeOf(ctx context.Context, session string, t turnRow) (turn.Outcome, error) {
	_, reply, err := r.texts(ctx, session, t.number)
	return turn.Outcome{Failure: t.Failure, Reply: reply, Output: t.Output, History: t.History, Usage: t.Usage, Grant: t.Grant}, err
}
