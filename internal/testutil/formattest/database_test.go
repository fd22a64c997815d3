package formattest

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite"
)

func (s sandbox) openDatabase(name string) *sql.DB {
	database, err := sql.Open("sqlite", s.Path(name))
	s.must(err)
	return database
}

// column is the one column of a query's rows.
func (s sandbox) column(database *sql.DB, query string, args ...any) (values []string) {
	rows, err := database.QueryContext(s.T.Context(), query, args...)
	s.must(err)
	defer rows.Close()
	for rows.Next() {
		var value string
		s.must(rows.Scan(&value))
		values = append(values, value)
	}
	s.must(rows.Err())
	return values
}

// dump is a database as SQL. Triggers come after the rows, so that they do not fire again.
func (s sandbox) dump(name string) string {
	database := s.openDatabase(name)
	defer database.Close()
	const objects = "FROM sqlite_schema WHERE name NOT LIKE 'sqlite_%' AND type"
	statements := s.column(database, "SELECT sql "+objects+" = 'table'")
	for _, table := range s.column(database, "SELECT name "+objects+" = 'table'") {
		cells := s.column(database, `SELECT 'quote("' || name || '")' FROM pragma_table_info(?)`, table)
		row := strings.Join(cells, " || ', ' || ")
		inserts := fmt.Sprintf("SELECT 'INSERT INTO %s VALUES (' || %s || ')' FROM %[1]s", table, row)
		statements = append(statements, s.column(database, inserts)...)
	}
	statements = append(statements, s.column(database, "SELECT sql "+objects+" <> 'table'")...)
	return strings.Join(statements, ";\n") + ";\n"
}

func (s sandbox) restore(name, dump string) {
	s.must(os.MkdirAll(filepath.Dir(s.Path(name)), 0o700))
	database := s.openDatabase(name)
	defer database.Close()
	_, err := database.ExecContext(s.T.Context(), "PRAGMA journal_mode = WAL; BEGIN;\n"+dump+"COMMIT;")
	s.must(err)
}
