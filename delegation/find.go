package delegation

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/drover-cli/drover/internal/sys/db"
)

const (
	columns = `id, parent_task_id, parent_session_id, parent_agent, child_agent, child_task_id, child_session_id,
		depth, status, created_at, updated_at, error, result`
	selectAll = `SELECT ` + columns + ` FROM delegations `

	byID        = selectAll + `WHERE id = ?`
	byChildTask = selectAll + `WHERE child_task_id = ?`
	// Left to itself, SQLite reads the whole table to save sorting a few rows.
	undelivered   = selectAll + `INDEXED BY delegations_undelivered WHERE status <> 'delivered' ORDER BY seq`
	undeliveredTo = selectAll + `INDEXED BY delegations_undelivered WHERE status <> 'delivered' AND parent_session_id = ? ORDER BY seq`
)

// Find returns the record with the given ID, or [ErrNotFound].
func (s *Store) Find(ctx context.Context, id string) (Record, error) { return s.one(ctx, byID, id) }

// FindByChildTask returns the record whose child has the given task, or [ErrNotFound].
func (s *Store) FindByChildTask(ctx context.Context, childTaskID string) (Record, error) {
	return s.one(ctx, byChildTask, childTaskID)
}

// Undelivered lists the dispatched and the completed records, oldest first.
// They are all that recovery has to look at.
func (s *Store) Undelivered(ctx context.Context) ([]Record, error) {
	return db.All(ctx, s.db, scan, undelivered)
}

// UndeliveredTo is [Store.Undelivered] for one parent session. With an empty
// one, it lists the records that their callers collect.
func (s *Store) UndeliveredTo(ctx context.Context, parentSessionID string) ([]Record, error) {
	return db.All(ctx, s.db, scan, undeliveredTo, parentSessionID)
}

// All lists every record, oldest first.
func (s *Store) All(ctx context.Context) ([]Record, error) {
	return db.All(ctx, s.db, scan, selectAll+`ORDER BY seq`)
}

func (s *Store) one(ctx context.Context, query, key string) (Record, error) {
	record, err := scan(s.db.QueryRowContext(ctx, query, key))
	if errors.Is(err, sql.ErrNoRows) {
		err = fmt.Errorf("%w: %s", ErrNotFound, key)
	}
	return record, err
}

func scan(row db.Row) (r Record, err error) {
	var (
		created, updated int64
		message          sql.NullString
		result           []byte
	)
	err = row.Scan(&r.ID, &r.ParentTaskID, &r.ParentSessionID, &r.ParentAgent, &r.ChildAgent, &r.ChildTaskID, &r.ChildSessionID,
		&r.Depth, &r.Status, &created, &updated, &message, &result)
	if err != nil {
		return Record{}, err
	}
	r.CreatedAt, r.UpdatedAt, r.Error, r.Result = instant(created), instant(updated), message.String, result
	return r, nil
}

func instant(nanos int64) time.Time { return time.Unix(0, nanos).UTC() }
