package delegation

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/drover-cli/drover/internal/sys/db"
)

//go:embed migrations/*.sql
var migrations embed.FS

func schema() db.Schema {
	files, _ := fs.Sub(migrations, "migrations")
	return db.Schema{VersionTable: "delegations_version", Migrations: files}
}

// Store keeps delegations in SQLite. Any number of goroutines and processes may
// use the same records at once.
type Store struct {
	db db.Querier
	// owned is nil if the database is the caller's.
	owned *sql.DB
}

// Open opens or creates a database of the store's own at path. Every change is
// on disk when its method returns.
func Open(ctx context.Context, path string) (*Store, error) {
	database, err := db.Open(ctx, path, schema())
	if err != nil {
		return nil, err
	}
	return &Store{db: database, owned: database}, nil
}

// New keeps the store in the caller's SQLite database, in the tables
// delegations and delegations_version. The database's settings stay the
// caller's: give it a busy timeout if it has several writers.
func New(ctx context.Context, database *sql.DB) (*Store, error) {
	if err := schema().Apply(ctx, database); err != nil {
		return nil, fmt.Errorf("set up the delegations table: %w", err)
	}
	return &Store{db: database}, nil
}

// In returns the store as part of tx, a transaction of the database given to
// [New]. What is done through it commits or rolls back with tx.
func (s *Store) In(tx *sql.Tx) *Store { return &Store{db: tx} }

// Close closes the database if [Open] opened it.
func (s *Store) Close() error {
	if s.owned == nil {
		return nil
	}
	if err := s.owned.Close(); err != nil {
		return fmt.Errorf("close the delegations' database: %w", err)
	}
	return nil
}

// Create records a delegation as dispatched. If its ID or its child's task is
// taken, Create changes nothing and returns that record with [ErrExists].
func (s *Store) Create(ctx context.Context, l Lineage) (Record, error) {
	if l.ChildAgent == "" || l.ChildTaskID == "" || l.Depth < 0 {
		return Record{}, errors.New("a delegation needs a ChildAgent, a ChildTaskID and a Depth of 0 or more")
	}
	if l.ID == "" {
		l.ID = rand.Text()
	}
	now := time.Now().UnixNano()
	created, err := db.Changed(s.db.ExecContext(ctx, `INSERT INTO delegations (`+columns+`)
		VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, 'dispatched', ?9, ?9, NULL, NULL) ON CONFLICT DO NOTHING`,
		l.ID, l.ParentTaskID, l.ParentSessionID, l.ParentAgent,
		l.ChildAgent, l.ChildTaskID, l.ChildSessionID, l.Depth, now))
	if err != nil {
		return Record{}, fmt.Errorf("create delegation %s: %w", l.ID, err)
	}
	if created {
		return Record{Lineage: l, Status: Dispatched, CreatedAt: instant(now), UpdatedAt: instant(now)}, nil
	}
	existing, err := s.Find(ctx, l.ID)
	if errors.Is(err, ErrNotFound) {
		existing, err = s.FindByChildTask(ctx, l.ChildTaskID)
	}
	if err != nil {
		return Record{}, err
	}
	return existing, fmt.Errorf("%w: %s", ErrExists, existing.ID)
}

// MarkCompleted records how the child ended: with failure if that is not nil,
// and otherwise with result, encoded as JSON. It reports whether this call
// completed the record; a later one keeps the first outcome. An unknown id is
// [ErrNotFound].
func (s *Store) MarkCompleted(ctx context.Context, id string, result any, failure error) (first bool, err error) {
	var encoded, message sql.NullString
	if failure != nil {
		message = sql.NullString{String: cmp.Or(failure.Error(), "failed"), Valid: true}
	} else {
		data, err := json.Marshal(result)
		if err != nil {
			return false, fmt.Errorf("encode the result of delegation %s: %w", id, err)
		}
		encoded = sql.NullString{String: string(data), Valid: true}
	}
	first, err = db.Changed(s.db.ExecContext(ctx, `UPDATE delegations
		SET status = 'completed', result = ?, error = ?, updated_at = max(updated_at, ?)
		WHERE id = ? AND status = 'dispatched'`,
		encoded, message, time.Now().UnixNano(), id))
	if err != nil {
		return false, fmt.Errorf("complete delegation %s: %w", id, err)
	}
	if first {
		return true, nil
	}
	record, err := s.Find(ctx, id)
	if err != nil {
		return false, err
	}
	// A record that is still dispatched was created after the update looked for it.
	if record.Status == Dispatched {
		return false, fmt.Errorf("%w: %s", ErrNotFound, id)
	}
	return false, nil
}

// ClaimDelivery moves a completed record to delivered. It returns true to one
// caller only, and false for a record that is not completed or does not exist.
func (s *Store) ClaimDelivery(ctx context.Context, id string) (bool, error) {
	claimed, err := db.Changed(s.db.ExecContext(ctx, `UPDATE delegations
		SET status = 'delivered', updated_at = max(updated_at, ?) WHERE id = ? AND status = 'completed'`,
		time.Now().UnixNano(), id))
	if err != nil {
		return false, fmt.Errorf("claim delegation %s: %w", id, err)
	}
	return claimed, nil
}

// Delete removes a record for good, whatever its status. An unknown id is no error.
func (s *Store) Delete(ctx context.Context, id string) error {
	if _, err := s.db.ExecContext(ctx, `DELETE FROM delegations WHERE id = ?`, id); err != nil {
		return fmt.Errorf("delete delegation %s: %w", id, err)
	}
	return nil
}
