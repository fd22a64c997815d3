package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/db"
)

// querier runs statements, inside a transaction if it has one. Each is prepared
// once: compiling a statement, with its triggers, costs more than running it.
type querier struct {
	store *Store
	ctx   context.Context
	tx    *sql.Tx
	// bound has the prepared statements that tx has used.
	bound map[string]*sql.Stmt
}

func (q querier) statement(query string) (*sql.Stmt, error) {
	if statement, ok := q.bound[query]; ok {
		return statement, nil
	}
	cached, ok := q.store.statements.Load(query)
	if !ok {
		prepared, err := q.store.db.PrepareContext(q.ctx, query)
		if err != nil {
			return nil, fmt.Errorf("prepare a query of the queue: %w", err)
		}
		cached, _ = q.store.statements.LoadOrStore(query, prepared)
	}
	statement := cached.(*sql.Stmt)
	if q.tx != nil {
		statement = q.tx.StmtContext(q.ctx, statement)
		q.bound[query] = statement
	}
	return statement, nil
}

func (q querier) exec(query string, args ...any) error {
	statement, err := q.statement(query)
	if err != nil {
		return err
	}
	if _, err := statement.ExecContext(q.ctx, args...); err != nil {
		return fmt.Errorf("write to the queue: %w", err)
	}
	return nil
}

// errEnough lets a visitor of rows stop early without an error.
var errEnough = errors.New("enough rows")

// each calls visit for every row until it returns an error.
func (q querier) each(visit func(db.Row) error, query string, args ...any) error {
	statement, err := q.statement(query)
	if err != nil {
		return err
	}
	rows, err := statement.QueryContext(q.ctx, args...) //nolint:rowserrcheck // db.Visit checks
	if err != nil {
		return fmt.Errorf("read the queue: %w", err)
	}
	err = db.Visit(rows, visit)
	if err != nil && !errors.Is(err, errEnough) {
		return fmt.Errorf("read the queue: %w", err)
	}
	return nil
}

// scalar scans the query's only row.
func (q querier) scalar(query string, args []any, into ...any) error {
	return q.each(func(row db.Row) error { return row.Scan(into...) }, query, args...)
}

// column returns the values of a query that has one column.
func column[T any](q querier, query string, args ...any) ([]T, error) {
	var values []T
	err := q.each(func(row db.Row) error {
		var value T
		if err := row.Scan(&value); err != nil {
			return err
		}
		values = append(values, value)
		return nil
	}, query, args...)
	return values, err
}

// plan returns a recorded plan, which never changes and is shared by its runs.
func (q querier) plan(id int64) (*model.Plan, error) {
	if plan, ok := q.store.plans.Load(id); ok {
		return plan.(*model.Plan), nil
	}
	var text []byte
	if err := q.scalar(`SELECT plan FROM plans WHERE id = ?`, []any{id}, &text); err != nil {
		return nil, err
	}
	var plan model.Plan
	if err := json.Unmarshal(text, &plan); err != nil {
		return nil, fmt.Errorf("decode plan %d: %w", id, err)
	}
	q.store.plans.Store(id, &plan)
	return &plan, nil
}
