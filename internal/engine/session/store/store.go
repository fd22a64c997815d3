// Package store keeps sessions.db: trees of sessions, their turns and their
// delegations. All the SQL of sessions is here.
//
// They share one database so that a delegation is recorded with its child's
// first turn, and claimed with its parent's next. Neither reads nor writes end
// with their context: what a worker did must be recorded after a cancel too.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"

	"github.com/drover-cli/drover/delegation"
	"github.com/drover-cli/drover/internal/sys/db"
)

//go:embed migrations/*.sql
var migrations embed.FS

// ErrNotFound means that no session has the ID.
var ErrNotFound = errors.New("no such session")

// NotFound is ErrNotFound for an ID, worded for users.
func NotFound(id string) error {
	return fmt.Errorf("%w: %s; `drover sessions` lists them", ErrNotFound, id)
}

// Store is an open sessions.db.
type Store struct {
	database    *sql.DB
	delegations *delegation.Store
}

func schema() db.Schema {
	files, _ := fs.Sub(migrations, "migrations") // the folder is embedded
	return db.Schema{VersionTable: "goose_db_version", Migrations: files}
}

// Open opens or creates the database at path.
func Open(ctx context.Context, path string) (*Store, error) {
	ctx = context.WithoutCancel(ctx)
	database, err := db.Open(ctx, path, schema())
	if err != nil {
		return nil, err
	}
	delegations, err := delegation.New(ctx, database)
	if err != nil {
		_ = database.Close()
		return nil, err
	}
	// Goroutines then queue for the connection, instead of sleeping on SQLite's lock.
	database.SetMaxOpenConns(1)
	return &Store{database: database, delegations: delegations}, nil
}

// PeekStandaloneTrees is StandaloneTrees for a database that must not be
// migrated, because an older drover may be at work on it.
func PeekStandaloneTrees(ctx context.Context, path string) ([]Tree, error) {
	database, err := schema().Peek(ctx, path)
	if err != nil {
		return nil, err
	}
	defer database.Close()
	return (&Store{database: database}).StandaloneTrees(ctx)
}

// Close releases the database.
func (s *Store) Close() error {
	if err := s.database.Close(); err != nil {
		return fmt.Errorf("close the sessions' database: %w", err)
	}
	return nil
}

// write runs change in one transaction. name labels its crash points.
func (s *Store) write(ctx context.Context, name string, change func(context.Context, *sql.Tx) error) error {
	ctx = context.WithoutCancel(ctx)
	return db.Write(ctx, s.database, name, func(tx *sql.Tx) error {
		if err := change(ctx, tx); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
}

// writeOne is write for one statement.
func (s *Store) writeOne(ctx context.Context, name, statement string, args ...any) error {
	return s.write(ctx, name, func(ctx context.Context, tx *sql.Tx) error {
		return execute(ctx, tx, statement, args...)
	})
}

func execute(ctx context.Context, tx *sql.Tx, statement string, args ...any) error {
	_, err := db.Changed(tx.ExecContext(ctx, statement, args...))
	return err
}
