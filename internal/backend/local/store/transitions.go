package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/drover-cli/drover/internal/model"
)

// Next returns the run that the shift should claim next.
func (s *Store) Next(ctx context.Context, shift int64) (model.Run, bool, error) {
	return s.read(ctx).run(selectRuns+`INDEXED BY runs_claimable
		WHERE latest AND ready AND status = 'pending' AND shift = ? ORDER BY rank, seq LIMIT 1`, shift)
}

// Claim makes a pending run running, in a slot. A run that comes back pending
// is not offered to the same shift again.
func (s *Store) Claim(ctx context.Context, id string, slot int) (run model.Run, claimed bool, err error) {
	err = s.write(ctx, "claim", func(tx *Tx) error {
		claimed, err = tx.exec(`UPDATE runs SET status = 'running', code = '', reason = '', ready = 0, entry = entry + 1,
			slot = ?, started = ?, ended = 0 WHERE id = ? AND latest AND status = 'pending'`, slot, time.Now().UnixNano(), id)
		if claimed {
			run, _, err = tx.byID(id)
		}
		return err
	})
	return run, claimed && err == nil, err
}

// Settle ends a claim with its receipt, unless another process already has. It
// returns the run as it then stands.
func (s *Store) Settle(ctx context.Context, id string, receipt model.Receipt) (model.Run, error) {
	return s.settle(ctx, id, receipt, false)
}

// Requeue is Settle for a pending run that its shift may claim again.
func (s *Store) Requeue(ctx context.Context, id string, receipt model.Receipt) error {
	_, err := s.settle(ctx, id, receipt, true)
	return err
}

func (s *Store) settle(ctx context.Context, id string, receipt model.Receipt, ready bool) (run model.Run, err error) {
	err = s.write(ctx, "settle", func(tx *Tx) error {
		if run, _, err = tx.byID(id); err != nil || run.Status != model.Running || run.Entry != receipt.Entry {
			return err
		}
		run = run.Ending(receipt)
		used, err := json.Marshal(run.Usage)
		if err != nil {
			return err
		}
		_, err = tx.exec(`UPDATE runs SET status = ?1, code = ?2, reason = ?3, audit = ?4, allocated = ?5, rank = iif(?5, -1, rank),
			read_params = ?6, revision = ?7, origin = ?8, usage = ?9, ended = ?10, integration = ?11, ready = ?12,
			git_commit = ?14 WHERE id = ?13`,
			run.Status, run.Code, run.Reason, run.Audit, run.Allocated, run.ReadParams, run.Revision, run.Origin,
			string(used), run.Ended.UnixNano(), run.Integration, ready, id, run.Commit)
		return err
	})
	return run, err
}

// Cancel stops a run that is pending.
func (s *Store) Cancel(ctx context.Context, ids []string, why *model.Halt) error {
	return s.forEach(ctx, "cancel", ids, `UPDATE runs SET status = 'stopped', code = ?2, reason = ?3
		WHERE id = ?1 AND status = 'pending'`, why.Code, why.Reason)
}

// Acknowledge makes a run that is in attention pending.
func (s *Store) Acknowledge(ctx context.Context, id string) error {
	return s.forEach(ctx, "acknowledge", []string{id}, `UPDATE runs SET status = 'pending', code = '', reason = '', ready = 1
		WHERE id = ?1 AND status = 'attention'`)
}

// Retry makes stopped and failed runs pending, under a new grant.
func (s *Store) Retry(ctx context.Context, ids []string) error {
	return s.forEach(ctx, "retry", ids, `UPDATE runs SET status = 'pending', code = '', reason = '', ready = 1,
		grants = grants + 1, queued = ?2 WHERE id = ?1 AND latest AND NOT cleaned AND status IN ('stopped', 'failed')`, time.Now().UnixNano())
}

// Discard records that a run's evidence is about to be removed, if it has not
// moved on since it was read. A run that was not finished can never be now, so
// it stops, with the reason.
func (s *Store) Discard(ctx context.Context, runs []model.Run, reason string) (discarded []model.Run, err error) {
	err = s.write(ctx, "discard", func(tx *Tx) error {
		for _, run := range runs {
			was := run.Status
			run.Code, run.Reason, run.Cleaned = "", "", true
			if !was.Finished() {
				run.Status, run.Code, run.Reason = model.Stopped, model.Cancelled, reason
			}
			changed, err := tx.exec(`UPDATE runs SET cleaned = 1, status = iif(?3 = '', status, 'stopped'), code = ?3, reason = ?4,
				integration = iif(integration = 'done', 'done', '') WHERE id = ?1 AND status = ?2`, run.ID, was, run.Code, run.Reason)
			if err != nil {
				return err
			}
			if changed {
				discarded = append(discarded, run)
			}
		}
		return nil
	})
	return discarded, err
}

// CleanedAsPlanned records that the removal which --clean asked for is done.
func (s *Store) CleanedAsPlanned(ctx context.Context, ids []string) error {
	return s.forEach(ctx, "cleaned", ids, `UPDATE runs SET clean_due = 0 WHERE id = ?1`)
}

// forEach runs a guarded statement for each id, which is its first argument, in one transaction.
func (s *Store) forEach(ctx context.Context, name string, ids []string, query string, args ...any) error {
	if len(ids) == 0 {
		return nil
	}
	return s.write(ctx, name, func(tx *Tx) error {
		for _, id := range ids {
			if _, err := tx.exec(query, append([]any{id}, args...)...); err != nil {
				return err
			}
		}
		return nil
	})
}
