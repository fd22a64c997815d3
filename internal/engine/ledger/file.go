package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"

	"github.com/drover-cli/drover/internal/sys/db"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// file is a database that is made by the first write, so that work which has nothing to record never opens it.
type file struct {
	location   string
	migrations fs.FS

	mu       sync.Mutex
	database *sql.DB
}

func newFile(path string, all fs.FS, folder string) *file {
	migrations, _ := fs.Sub(all, folder) // the name is valid
	return &file{location: path, migrations: migrations}
}

func (f *file) exists() bool { return durable.Exists(f.location) }

func (f *file) close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.database == nil {
		return nil
	}
	if err := f.database.Close(); err != nil {
		return fmt.Errorf("close %s: %w", filepath.Base(f.location), err)
	}
	return nil
}

func (f *file) open(ctx context.Context) (*sql.DB, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.database != nil {
		return f.database, nil
	}
	database, err := db.Open(ctx, f.location, db.Schema{VersionTable: "goose_db_version", Migrations: f.migrations})
	if err != nil {
		return nil, fmt.Errorf("open the ledger: %w", err)
	}
	f.database = database
	return database, nil
}

// read calls query unless nothing has been written yet.
func (f *file) read(ctx context.Context, query func(*sql.DB) error) error {
	if !f.exists() {
		return nil
	}
	database, err := f.open(ctx)
	if err != nil {
		return err
	}
	return query(database)
}

// write is not cancelled with ctx: what was spent or refused stays true.
func (f *file) write(ctx context.Context, name string, change func(context.Context, *sql.Tx) error) error {
	ctx = context.WithoutCancel(ctx)
	database, err := f.open(ctx)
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
