// Package store is the queue's database, and holds all its SQL. Every
// transition names the state that it expects, so of two processes that race to
// make one, exactly one succeeds.
package store

import (
	"context"
	"database/sql"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"sync"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/db"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Store is an open queue database. It is safe for concurrent use.
type Store struct {
	db *sql.DB
	// writing queues this process's writers, which SQLite would make sleep and retry.
	writing    sync.Mutex
	plans      sync.Map // id to *job.Plan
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
func (s *Store) Close() error { return s.db.Close() }

// write is not cancelled with ctx: what happened is to be recorded.
func (s *Store) write(ctx context.Context, name string, change func(*Tx) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	ctx = context.WithoutCancel(ctx)
	return db.Write(ctx, s.db, name, func(tx *sql.Tx) error {
		return change(&Tx{session{store: s, ctx: ctx, tx: tx, bound: map[string]*sql.Stmt{}}})
	})
}

// update is a transaction of one guarded statement.
func (s *Store) update(ctx context.Context, name, query string, args ...any) (changed bool, err error) {
	err = s.write(ctx, name, func(tx *Tx) error {
		changed, err = tx.exec(query, args...)
		return err
	})
	return changed, err
}

func (s *Store) read(ctx context.Context) session { return session{store: s, ctx: ctx} }

// session runs statements, inside a transaction if it has one. Each is prepared
// once: compiling a statement, with its triggers, costs more than running it.
type session struct {
	store *Store
	ctx   context.Context
	tx    *sql.Tx
	bound map[string]*sql.Stmt
}

func (s session) statement(query string) (*sql.Stmt, error) {
	if statement, ok := s.bound[query]; ok {
		return statement, nil
	}
	cached, ok := s.store.statements.Load(query)
	if !ok {
		prepared, err := s.store.db.PrepareContext(s.ctx, query)
		if err != nil {
			return nil, err
		}
		cached, _ = s.store.statements.LoadOrStore(query, prepared)
	}
	statement := cached.(*sql.Stmt)
	if s.tx != nil {
		statement = s.tx.StmtContext(s.ctx, statement)
		s.bound[query] = statement
	}
	return statement, nil
}

func (s session) exec(query string, args ...any) (changed bool, err error) {
	statement, err := s.statement(query)
	if err != nil {
		return false, err
	}
	return db.Changed(statement.ExecContext(s.ctx, args...))
}

// each calls visit for every row until it returns an error. errEnough ends it quietly.
func (s session) each(visit func(db.Row) error, query string, args ...any) error {
	statement, err := s.statement(query)
	if err != nil {
		return err
	}
	rows, err := statement.QueryContext(s.ctx, args...) //nolint:rowserrcheck // db.Visit checks
	if err == nil {
		err = db.Visit(rows, visit)
	}
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

var errEnough = errors.New("enough rows")

// scalar scans the query's only row.
func (s session) scalar(query string, args []any, into ...any) error {
	return s.each(func(row db.Row) error { return row.Scan(into...) }, query, args...)
}

// plan returns a recorded plan, which never changes and is shared by its runs.
func (s session) plan(id int64) (*model.Plan, error) {
	if plan, ok := s.store.plans.Load(id); ok {
		return plan.(*model.Plan), nil
	}
	var text []byte
	var plan model.Plan
	if err := s.scalar(`SELECT plan FROM plans WHERE id = ?`, []any{id}, &text); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, &plan); err != nil {
		return nil, err
	}
	s.store.plans.Store(id, &plan)
	return &plan, nil
}

// Verify lists the ways in which the database is damaged or contradicts itself.
func (s *Store) Verify(ctx context.Context) ([]string, error) {
	return db.All(ctx, s.db, func(row db.Row) (problem string, err error) {
		err = row.Scan(&problem)
		return problem, err
	}, `SELECT integrity_check FROM pragma_integrity_check WHERE integrity_check <> 'ok'
		UNION ALL
		SELECT 'the count of ' || status || ' targets is wrong' FROM (
			SELECT status, count(*) AS n FROM runs WHERE latest GROUP BY status
			UNION ALL SELECT status, -sum(runs) FROM totals GROUP BY status
		) GROUP BY status HAVING sum(n) <> 0`)
}
