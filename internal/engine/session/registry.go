// Package session holds conversations with agents and carries out their
// delegations.
//
// A root session and its descendants form a tree, which has one driver at a
// time: the pinned child inside an analysis, and a detached process outside
// one. The driver keeps nothing that is not on record. It takes each session's
// turns in order, and taking a turn again replays its launches, so a new driver
// simply starts from the top.
//
// Sessions, turns and delegations share one database. That lets a delegation be
// recorded with its child's first turn, and claimed with its parent's next.
package session

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"io/fs"
	"sync"

	"github.com/drover-cli/drover/delegation"
	"github.com/drover-cli/drover/internal/engine/ledger"
	"github.com/drover-cli/drover/internal/sys/db"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/state"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Registry is the sessions of one workspace. Its database is made by the first
// session; until then every question costs one look for that file.
type Registry struct {
	dir    state.Dir
	ledger *ledger.Ledger

	mu          sync.Mutex
	database    *sql.DB
	delegations *delegation.Store
}

// In returns the registry kept in a workspace's state folder.
func In(dir state.Dir) *Registry { return &Registry{dir: dir, ledger: ledger.In(string(dir))} }

// Close releases the databases.
func (r *Registry) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.database == nil {
		return r.ledger.Close()
	}
	return errors.Join(r.database.Close(), r.ledger.Close())
}

func (r *Registry) path() string { return r.dir.Path("sessions.db") }

func schema() db.Schema {
	files, _ := fs.Sub(migrations, "migrations")
	return db.Schema{VersionTable: "goose_db_version", Migrations: files}
}

// open makes the database if need be.
func (r *Registry) open(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.database != nil {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	database, err := db.Open(ctx, r.path(), schema())
	if err != nil {
		return err
	}
	if r.delegations, err = delegation.New(ctx, database); err != nil {
		return errors.Join(err, database.Close())
	}
	// Goroutines then queue for the connection, instead of sleeping on SQLite's lock.
	database.SetMaxOpenConns(1)
	r.database = database
	return nil
}

// exists opens the database if there is one.
func (r *Registry) exists(ctx context.Context) (bool, error) {
	if !durable.Exists(r.path()) {
		return false, nil
	}
	err := r.open(ctx)
	return err == nil, err
}

// write is not cancelled with ctx: what a worker did stays true.
func (r *Registry) write(ctx context.Context, name string, change func(context.Context, *sql.Tx) error) error {
	ctx = context.WithoutCancel(ctx)
	return db.Write(ctx, r.database, name, func(tx *sql.Tx) error { return change(ctx, tx) })
}

// exec is write for one statement.
func (r *Registry) exec(ctx context.Context, name, statement string, args ...any) error {
	return r.write(ctx, name, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, statement, args...)
		return err
	})
}
