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
	selectUndelivered = selectAll + `INDEXED BY delegations_undelivered WHERE status <> 'delivered' `
	undelivered       = selectUndelivered + `ORDER BY seq`
	undeliveredTo     = selectUndelivered + `AND parent_session_id = ? ORDER BY seq`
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
	return s.list(ctx, undelivered)
}

// UndeliveredTo is [Store.Undelivered] for one parent session. With an empty
// one, it lists the records that their callers collect.
func (s *Store) UndeliveredTo(ctx context.Context, parentSessionID string) ([]Record, error) {
	return s.list(ctx, undeliveredTo, parentSessionID)
}

// All lists every record, oldest first.
func (s *Store) All(ctx context.Context) ([]Record, error) {
	return s.list(ctx, selectAll+`ORDER BY seq`)
}

func (s *Store) list(ctx context.Context, query string, args ...any) ([]Record, error) {
	records, err := db.All(ctx, s.db, scan, query, args...)
	if err != nil {
		return nil, fmt.Errorf("list delegations: %w", err)
	}
	return records, nil
}

func (s *Store) one(ctx context.Context, query, key string) (Record, error) {
	record, err := scan(s.db.QueryRowContext(ctx, query, key))
	if errors.Is(err, sql.ErrNoRows) {
		return Record{}, fmt.Errorf("%w: %s", ErrNotFound, key)
	}
	if err != nil {
		return Record{}, fmt.Errorf("read delegation %s: %w", key, err)
	}
	return record, nil
}

func scan(row db.Row) (Record, error) {
	var (
		r                Record
		created, updated int64
		message          sql.NullString
		result           []byte
	)
	err := row.Scan(&r.ID, &r.ParentTaskID, &r.ParentSessionID, &r.ParentAgent, &r.ChildAgent,
		&r.ChildTaskID, &r.ChildSessionID, &r.Depth, &r.Status, &created, &updated, &message, &result)
	if err != nil {
		return Record{}, err
	}
	r.CreatedAt, r.UpdatedAt = instant(created), instant(updated)
	r.Error = message.String
	r.Result = result
	return r, nil
}

func instant(nanos int64) time.Time { return time.Unix(0, nanos).UTC() }
