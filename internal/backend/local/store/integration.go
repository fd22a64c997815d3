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
	return s.update(ctx, "offer refused",
		`UPDATE runs SET integration = 'waiting' WHERE `+unintegrated+`AND integration = 'refused'`)
}

// Offer makes the given runs' withheld or refused publications wait for integration.
func (s *Store) Offer(ctx context.Context, ids []string) error {
	return s.updateEach(ctx, "offer", ids,
		`UPDATE runs SET integration = 'waiting' WHERE id = ? AND integration IN ('withheld', 'refused')`)
}

// Committed yields, for each target and method, the newest run whose result was on a
// branch, unless a newer result is on its way there.
func (s *Store) Committed(ctx context.Context) iter.Seq2[model.Run, error] {
	const foundOnBranch = `status = 'current' AND code = ''`
	return s.read(ctx).stream(selectRuns + `WHERE (integration = 'done' OR ` + foundOnBranch + `) AND seq IN (
		SELECT max(seq) FROM runs WHERE integration IN ('done', 'waiting', 'refused') OR ` + foundOnBranch + `
		GROUP BY identity, method)`)
}

// RecordIntegration stores verdicts, and returns the latest runs that they changed.
func (s *Store) RecordIntegration(ctx context.Context, verdicts []model.Verdict) ([]model.Run, error) {
	var changed []model.Run
	err := s.write(ctx, "integrated", func(tx *Tx) error {
		for _, verdict := range verdicts {
			runs, err := tx.recordVerdict(verdict)
			if err != nil {
				return err
			}
			changed = append(changed, runs...)
		}
		return nil
	})
	return changed, err
}

func (tx *Tx) recordVerdict(verdict model.Verdict) ([]model.Run, error) {
	// A publication also stands for the later runs of its target that reuse it.
	runs, err := tx.runs(selectRuns+`WHERE id = ?1
		UNION `+selectRuns+`WHERE latest AND origin = ?1
			AND (identity, method) = (SELECT identity, method FROM runs WHERE id = ?1)
		UNION `+selectRuns+`INDEXED BY runs_unintegrated WHERE `+unintegrated+`AND origin = ?1`, verdict.Run)
	if err != nil {
		return nil, err
	}
	var changed []model.Run
	for _, run := range runs {
		// The refusal is for the run that asked for integration, not for one that withheld it.
		if run.Integration == model.Withheld && verdict.Refusal != "" {
			continue
		}
		if !run.RecordIntegration(verdict) {
			continue
		}
		if err := tx.save(run, asBefore); err != nil {
			return nil, err
		}
		if run.Latest {
			changed = append(changed, run)
		}
	}
	return changed, nil
}

// DueForCleaning returns up to limit finished runs whose plan says --clean.
func (s *Store) DueForCleaning(ctx context.Context, limit int) ([]model.Run, error) {
	return s.read(ctx).runs(selectRuns+`WHERE clean_due AND status IN ('integrated', 'local')
		ORDER BY seq LIMIT ?`, limit)
}

// CleanedAsPlanned records that the removal which --clean asked for is done.
func (s *Store) CleanedAsPlanned(ctx context.Context, ids []string) error {
	return s.updateEach(ctx, "cleaned", ids, `UPDATE runs SET clean_due = 0 WHERE id = ?`)
}
