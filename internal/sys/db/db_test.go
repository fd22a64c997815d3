package db

import (
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"testing/fstest"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func schemaOf(statements ...string) Schema {
	files := fstest.MapFS{}
	for i, statement := range statements {
		files[fmt.Sprintf("%03d_step.sql", i+1)] = &fstest.MapFile{Data: []byte("-- +goose Up\n" + statement)}
	}
	return Schema{VersionTable: "versions", Migrations: files}
}

const createItems = "CREATE TABLE items (name TEXT); INSERT INTO items VALUES ('kept');"

func mustOpen(t *testing.T, path string, schema Schema) *sql.DB {
	t.Helper()
	database, err := Open(t.Context(), path, schema)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = database.Close() })
	return database
}

func wantNames(t *testing.T, database *sql.DB, query string, want ...string) {
	t.Helper()
	scan := func(row Row) (string, error) {
		var name string
		err := row.Scan(&name)
		return name, err
	}
	got, err := All(t.Context(), database, scan, query)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestOlderFormatsAreMigratedAndNewerOnesRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "odd ?#% name.db")
	older := schemaOf(createItems)
	newer := schemaOf(createItems, "ALTER TABLE items ADD note TEXT DEFAULT '!';")
	mustOpen(t, path, older)

	peeked, err := newer.Peek(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	defer peeked.Close()
	wantNames(t, peeked, "SELECT name FROM pragma_table_info('items')", "name")

	wantNames(t, mustOpen(t, path, newer), "SELECT name || note FROM items", "kept!")
	if _, err := Open(t.Context(), path, older); !errors.Is(err, ErrNewerFormat) {
		t.Errorf("Open gave %v", err)
	}
	if _, err := older.Peek(t.Context(), path); !errors.Is(err, ErrNewerFormat) {
		t.Errorf("Peek gave %v", err)
	}
}

func TestAFailedWriteChangesNothing(t *testing.T) {
	database := mustOpen(t, filepath.Join(t.TempDir(), "test.db"), schemaOf(createItems))
	refused := errors.New("refused")
	err := Write(t.Context(), database, "delete", func(tx *sql.Tx) error {
		changed, err := Changed(tx.ExecContext(t.Context(), "DELETE FROM items"))
		if !changed || err != nil {
			t.Errorf("changed: %t, %v", changed, err)
		}
		return refused
	})
	if !errors.Is(err, refused) {
		t.Errorf("got %v", err)
	}
	wantNames(t, database, "SELECT name FROM items", "kept")
}

func TestAFullDatabaseIsAFullDisk(t *testing.T) {
	database := mustOpen(t, filepath.Join(t.TempDir(), "test.db"), schemaOf(createItems))
	err := Write(t.Context(), database, "fill", func(tx *sql.Tx) error {
		_, err := tx.ExecContext(t.Context(), "PRAGMA max_page_count = 1; INSERT INTO items VALUES (zeroblob(1000000))")
		return err
	})
	if !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v", err)
	}
}
