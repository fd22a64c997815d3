package store

import (
	"context"
	"iter"

	"github.com/drover-cli/drover/internal/model"
)

// unintegrated lets SQLite use the partial index of that name.
const unintegrated = `integration IN ('waiting', 'refused') `

// Waiting returns up to limit runs whose publications wait for integration.
func (s *Store) Waiting(ctx context.Context, limit int) ([]model.Run, error) {
	return s.read(ctx).runs(selectRuns+`WHERE `+unintegrated+`AND integration = 'waiting' ORDER BY seq LIMIT ?`, limit)
}

// OfferRefused makes every refused publication wait for integration again.
func (s *Store) OfferRefused(ctx context.Context) error {
	_, err := s.update(ctx, "offer refused", `UPDATE runs SET integration = 'waiting' WHERE `+unintegrated+`AND integration = 'refused'`)
	return err
}

// Offer makes the given runs' withheld or refused publications wait for integration.
func (s *Store) Offer(ctx context.Context, ids []string) error {
	return s.forEach(ctx, "offer", ids, `UPDATE runs SET integration = 'waiting' WHERE id = ?1 AND integration IN ('withheld', 'refused')`)
}

// Committed yields, for each target and method, the newest run whose result was on a branch.
func (s *Store) Committed(ctx context.Context) iter.Seq2[model.Run, error] {
	return s.read(ctx).stream(selectRuns + `WHERE (integration = 'done' OR status = 'current' AND code = '') AND seq IN (
		SELECT max(seq) FROM runs WHERE integration IN ('done', 'waiting', 'refused') OR status = 'current' AND code = ''
		GROUP BY identity, method)`)
}

// Republish makes results that are no longer on their branch wait for integration again,
// unless their runs have moved on since they were read.
func (s *Store) Republish(ctx context.Context, runs []model.Run) error {
	if len(runs) == 0 {
		return nil
	}
	return s.write(ctx, "republish", func(tx *Tx) error {
		for _, was := range runs {
			run := was.Republished()
			_, err := tx.exec(`UPDATE runs SET status = ?, code = ?, reason = ?, integration = ?
				WHERE id = ? AND status = ? AND integration = ? AND git_commit = ?`,
				run.Status, run.Code, run.Reason, run.Integration, was.ID, was.Status, was.Integration, was.Commit)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// RecordIntegration stores verdicts, and returns the latest runs that they changed.
func (s *Store) RecordIntegration(ctx context.Context, verdicts []model.Verdict) (changed []model.Run, err error) {
	err = s.write(ctx, "integrated", func(tx *Tx) error {
		for _, verdict := range verdicts {
			// A publication may also stand for a later run of its target, which reuses it.
			runs, err := tx.runs(selectRuns+`WHERE id = ?1 UNION ALL `+selectRuns+`WHERE latest AND origin = ?1
				AND (identity, method) = (SELECT identity, method FROM runs WHERE id = ?1)
				UNION `+selectRuns+`INDEXED BY runs_unintegrated WHERE `+unintegrated+`AND origin = ?1`, verdict.Run)
			if err != nil {
				return err
			}
			for _, run := range runs {
				if run.Integration == model.Unpublished || run.Integration == model.Committed || run.Integration == model.Withheld && verdict.Refusal != "" {
					continue
				}
				run = run.After(verdict)
				_, err := tx.exec(`UPDATE runs SET status = ?, code = ?, reason = ?, integration = ?, git_commit = ? WHERE id = ?`,
					run.Status, run.Code, run.Reason, run.Integration, run.Commit, run.ID)
				if err != nil {
					return err
				}
				if run.Latest {
					changed = append(changed, run)
				}
			}
		}
		return nil
	})
	return changed, err
}

// DueForCleaning returns up to limit finished runs whose plan says --clean.
func (s *Store) DueForCleaning(ctx context.Context, limit int) ([]model.Run, error) {
	return s.read(ctx).runs(selectRuns+`WHERE clean_due AND status IN ('integrated', 'local') ORDER BY seq LIMIT ?`, limit)
}
