package store

import (
	"context"
	"iter"

	"github.com/drover-cli/drover/internal/model"
)

// Forget makes a latest run history, with none in its place. It reports false if the run's status forbids that.
func (tx *Tx) Forget(id string) (bool, error) {
	run, found, err := tx.byID(id)
	if err != nil || !found || !run.Latest || !run.Forget() {
		return false, err
	}
	if err := tx.save(run, asBefore); err != nil {
		return false, err
	}
	return true, tx.exec(`UPDATE runs SET latest = 0 WHERE id = ?`, id)
}

// Forgotten yields the runs of the targets that have only history under a method.
func (s *Store) Forgotten(ctx context.Context) iter.Seq2[model.Run, error] {
	return s.read(ctx).stream(selectRuns + `WHERE NOT latest AND NOT EXISTS (
		SELECT 1 FROM runs AS newer WHERE newer.latest AND newer.identity = runs.identity AND newer.method = runs.method)`)
}
