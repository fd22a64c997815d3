package store

import (
	"context"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/db"
)

// Statuses visits the row number and status of every latest run. It reads only an index.
func (s *Store) Statuses(ctx context.Context, visit func(row int64, status model.Status)) error {
	return s.read(ctx).each(func(row db.Row) error {
		var seq int64
		var status string
		if err := row.Scan(&seq, &status); err != nil {
			return err
		}
		visit(seq, model.Status(status))
		return nil
	}, `SELECT seq, status FROM runs INDEXED BY runs_by_status WHERE latest`)
}

// ByRow returns a run that Statuses has visited.
func (s *Store) ByRow(ctx context.Context, row int64) (model.Run, bool, error) {
	return s.read(ctx).run(selectRuns+`WHERE seq = ?`, row)
}
