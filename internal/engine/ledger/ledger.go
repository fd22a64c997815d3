// Package ledger is the record of spending that the
// controller and all pinned children share, and that every reservation checks.
package ledger

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"

	"github.com/drover-cli/drover/internal/sys/db"
	"github.com/drover-cli/drover/internal/sys/durable"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Ledger is one workspace's ledger. Its database is made by the first write, so
// work that has no cap or cost never pays for opening it.
type Ledger struct {
	dir string

	mu       sync.Mutex
	database *sql.DB
}

// In returns the ledger kept in a workspace's state folder.
func In(dir string) *Ledger { return &Ledger{dir: dir} }

// Close releases the database.
func (l *Ledger) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.database == nil {
		return nil
	}
	if err := l.database.Close(); err != nil {
		return fmt.Errorf("close the ledger: %w", err)
	}
	return nil
}

func (l *Ledger) path() string { return filepath.Join(l.dir, "ledger.db") }

func (l *Ledger) open(ctx context.Context) (*sql.DB, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.database != nil {
		return l.database, nil
	}
	files, _ := fs.Sub(migrations, "migrations") // the name is valid
	database, err := db.Open(ctx, l.path(), db.Schema{VersionTable: "goose_db_version", Migrations: files})
	if err != nil {
		return nil, fmt.Errorf("open the ledger: %w", err)
	}
	l.database = database
	return database, nil
}

// read calls query unless the ledger is still empty.
func (l *Ledger) read(ctx context.Context, query func(*sql.DB) error) error {
	if !durable.Exists(l.path()) {
		return nil
	}
	database, err := l.open(ctx)
	if err != nil {
		return err
	}
	return query(database)
}

// write is not cancelled with ctx: what was spent or refused stays true.
func (l *Ledger) write(ctx context.Context, name string, change func(context.Context, *sql.Tx) error) error {
	ctx = context.WithoutCancel(ctx)
	database, err := l.open(ctx)
	if err != nil {
		return err
	}
	return db.Write(ctx, database, name, func(tx *sql.Tx) error { return change(ctx, tx) })
}

// exec runs a statement, and says in its error what the statement was to do.
func exec(ctx context.Context, tx *sql.Tx, purpose, statement string, args ...any) error {
	if _, err := tx.ExecContext(ctx, statement, args...); err != nil {
		return fmt.Errorf("%s: %w", purpose, err)
	}
	return nil
}
