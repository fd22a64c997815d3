// Package db opens drover's SQLite databases, all with the same durability,
// and brings their schemas up to date.
package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"syscall"

	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/lease"
)

// ErrNewerFormat means that a later release of drover wrote the database.
var ErrNewerFormat = errors.New("was written by a newer drover and is left untouched; upgrade drover to use it")

// Schema is a set of numbered migrations: 001_name.sql, 002_name.sql and so on.
type Schema struct {
	// VersionTable records which have been applied.
	VersionTable string
	Migrations   fs.FS
}

// Querier is a database or a transaction.
type Querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Open opens or creates the database at path. Every commit is synced, and a
// writer waits ten minutes for another rather than lose a transition.
func Open(ctx context.Context, path string, schemas ...Schema) (*sql.DB, error) {
	options := url.Values{
		"_txlock": {"immediate"},
		"_pragma": {"busy_timeout(600000)", "synchronous(FULL)", "foreign_keys(1)"},
	}
	database, err := open(path, options)
	if err != nil {
		return nil, err
	}
	for _, schema := range schemas {
		if err := schema.apply(ctx, database, path, true); err != nil {
			_ = database.Close()
			return nil, fmt.Errorf("%s: %w", path, classify(err))
		}
	}
	return database, nil
}

func open(path string, options url.Values) (*sql.DB, error) {
	address := url.URL{Scheme: "file", OmitHost: true, Path: path, RawQuery: options.Encode()}
	database, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return database, nil
}

// Peek opens a database to read it, and migrates nothing: an older drover may be
// at work on it. Queries must fit every format up to the schema's.
func (s Schema) Peek(ctx context.Context, path string) (*sql.DB, error) {
	options := url.Values{"mode": {"rw"}, "_pragma": {"busy_timeout(600000)", "query_only(1)"}}
	database, err := open(path, options)
	if err != nil {
		return nil, err
	}
	if _, err := s.version(ctx, database); err != nil {
		_ = database.Close()
		return nil, fmt.Errorf("%s: %w", path, classify(err))
	}
	return database, nil
}

// latest is the format that the last migration leads to.
func (s Schema) latest() int {
	files, _ := fs.Glob(s.Migrations, "*.sql") // it fails only on a bad pattern
	return len(files)
}

// version reads a database's format, and refuses one that is newer than the schema's.
func (s Schema) version(ctx context.Context, database *sql.DB) (int, error) {
	var version int
	row := database.QueryRowContext(ctx, "SELECT max(version_id) FROM "+s.VersionTable)
	if err := row.Scan(&version); err != nil {
		return 0, fmt.Errorf("read its format: %w", err)
	}
	if version > s.latest() {
		return 0, fmt.Errorf("format %d %w", version, ErrNewerFormat)
	}
	return version, nil
}

// Apply brings the schema up to date in a database that someone else opened,
// and leaves that database's settings as they are.
func (s Schema) Apply(ctx context.Context, database *sql.DB) error {
	var path string
	row := database.QueryRowContext(ctx, "SELECT file FROM pragma_database_list WHERE name = 'main'")
	if err := row.Scan(&path); err != nil {
		return fmt.Errorf("find the database's file: %w", err)
	}
	return classify(s.apply(ctx, database, path, false))
}

// apply takes an empty path for a database in memory.
func (s Schema) apply(ctx context.Context, database *sql.DB, path string, useWAL bool) error {
	version, err := s.version(ctx, database)
	if errors.Is(err, ErrNewerFormat) {
		return err
	}
	// Other errors mean a new database, which has no version table yet, or they recur below.
	if version == s.latest() {
		return nil
	}
	slog.Debug("migrating a database", "path", path, "from", version, "to", s.latest())
	// Neither the switch to WAL nor goose takes turns with other processes.
	if path != "" {
		lock, err := lease.Wait(ctx, path+".lock")
		if err != nil {
			return err
		}
		defer lock.Release()
	}
	if useWAL {
		if _, err := database.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err != nil {
			return fmt.Errorf("turn on the write-ahead log: %w", err)
		}
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, database, s.Migrations,
		goose.WithTableName(s.VersionTable), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return fmt.Errorf("load the migrations: %w", err)
	}
	crash.Point("before migrate")
	_, err = provider.Up(ctx)
	crash.Point("after migrate")
	if err != nil {
		return fmt.Errorf("migrate to format %d: %w", s.latest(), err)
	}
	return nil
}

// Write runs change in one transaction. name labels its crash points.
func Write(ctx context.Context, database *sql.DB, name string, change func(*sql.Tx) error) error {
	tx, err := database.BeginTx(ctx, nil)
	if err != nil {
		return fmt.Errorf("%s: %w", name, classify(err))
	}
	defer func() { _ = tx.Rollback() }()
	if err := change(tx); err != nil {
		return classify(err)
	}
	crash.Point("before commit " + name)
	if err := tx.Commit(); err != nil {
		return fmt.Errorf("%s: %w", name, classify(err))
	}
	crash.Point("after commit " + name)
	return nil
}

// Changed reports whether a guarded statement found the state it named.
func Changed(result sql.Result, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	if err != nil {
		return false, fmt.Errorf("count the changed rows: %w", err)
	}
	return rows > 0, nil
}

// Row is one row of a result.
type Row interface{ Scan(into ...any) error }

// Each calls visit for every row of a query, holding one at a time.
func Each(ctx context.Context, from Querier, visit func(Row) error, query string, args ...any) error {
	rows, err := from.QueryContext(ctx, query, args...)
	if err != nil {
		return fmt.Errorf("query the database: %w", err)
	}
	return Visit(rows, visit)
}

// Visit calls visit for every row, and closes rows.
func Visit(rows *sql.Rows, visit func(Row) error) error {
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return fmt.Errorf("read rows from the database: %w", err)
	}
	return nil
}

// All collects the rows of a query.
func All[T any](ctx context.Context, from Querier, scan func(Row) (T, error), query string, args ...any) ([]T, error) {
	var all []T
	err := Each(ctx, from, func(row Row) error {
		item, err := scan(row)
		all = append(all, item)
		return err
	}, query, args...)
	return all, err
}

// classify gives SQLite's disk errors the errno that the rest of drover tests for.
func classify(err error) error {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		switch failure.Code() & 0xff {
		case sqlite3.SQLITE_FULL:
			return fmt.Errorf("%s: %w", err.Error(), syscall.ENOSPC)
		case sqlite3.SQLITE_IOERR:
			return fmt.Errorf("%s: %w", err.Error(), syscall.EIO)
		}
	}
	return err
}
