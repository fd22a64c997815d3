// Package store is the queue's database, and holds all its SQL. Writers exclude each
// other, so of two processes that race to make a transition, exactly one succeeds.
package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"sync"

	"github.com/drover-cli/drover/internal/sys/db"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Store is an open queue database. It is safe for concurrent use.
type Store struct {
	db *sql.DB
	// writing queues this process's writers, which SQLite would make sleep and retry.
	writing    sync.Mutex
	plans      sync.Map // id to *model.Plan
	statements sync.Map // query to *sql.Stmt
}

func schema() db.Schema {
	files, _ := fs.Sub(migrations, "migrations")
	return db.Schema{VersionTable: "goose_db_version", Migrations: files}
}

// Open opens or creates the database at path.
func Open(ctx context.Context, path string) (*Store, error) {
	database, err := db.Open(ctx, path, schema())
	if err != nil {
		return nil, err
	}
	database.SetMaxIdleConns(4)
	return &Store{db: database}, nil
}

// Close releases the database.
func (s *Store) Close() error {
	if err := s.db.Close(); err != nil {
		return fmt.Errorf("close the queue: %w", err)
	}
	return nil
}

// Tx is a transaction that writes.
type Tx struct{ querier }

// write is not cancelled with ctx: what happened is to be recorded.
func (s *Store) write(ctx context.Context, name string, change func(*Tx) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	ctx = context.WithoutCancel(ctx)
	return db.Write(ctx, s.db, name, func(tx *sql.Tx) error {
		return change(&Tx{s.within(ctx, tx)})
	})
}

// update is a transaction of one statement.
func (s *Store) update(ctx context.Context, name, query string, args ...any) error {
	return s.write(ctx, name, func(tx *Tx) error { return tx.exec(query, args...) })
}

// updateEach is a transaction that runs a statement once for each id.
func (s *Store) updateEach(ctx context.Context, name string, ids []string, query string) error {
	if len(ids) == 0 {
		return nil
	}
	return s.write(ctx, name, func(tx *Tx) error {
		for _, id := range ids {
			if err := tx.exec(query, id); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Store) read(ctx context.Context) querier { return querier{store: s, ctx: ctx} }

func (s *Store) within(ctx context.Context, tx *sql.Tx) querier {
	return querier{store: s, ctx: ctx, tx: tx, bound: map[string]*sql.Stmt{}}
}

// Verify lists the ways in which the database is damaged or contradicts itself.
func (s *Store) Verify(ctx context.Context) ([]string, error) {
	return column[string](s.read(ctx), `SELECT integrity_check FROM pragma_integrity_check WHERE integrity_check <> 'ok'
		UNION ALL
		SELECT 'the count of ' || status || ' targets is wrong' FROM (
			SELECT status, count(*) AS n FROM runs WHERE latest GROUP BY status
			UNION ALL SELECT status, -sum(runs) FROM totals GROUP BY status
		) GROUP BY status HAVING sum(n) <> 0`)
}
