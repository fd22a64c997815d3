package local

import (
	"context"
	"errors"
	"fmt"

	"github.com/drover-cli/drover/internal/backend/local/store"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/workspace/health"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// A result that was paid for is committed again, not bought again, whatever took it off the branch.

// recoverPublication makes sure that the publication of a run is whole in its folder. If
// it was cleaned away, or made elsewhere, it is taken from commit or any other that Git still has.
func (q *Queue) recoverPublication(
	ctx context.Context, order model.Order, runID, commit string,
) (result.Provenance, error) {
	dir := q.job(runID).Publication()
	if provenance, _, err := result.Read(dir); err == nil {
		return provenance, nil
	}
	was := result.Committed{Run: runID, Path: order.ResultPath(), Commit: commit}
	if err := result.Recover(ctx, q.Workspace, was, dir); err != nil {
		return result.Provenance{}, fmt.Errorf("recover %s: %w", was.Path, err)
	}
	return result.ReadProvenance(dir)
}

// recoverPublications returns the runs whose publications can be offered. It stops those whose
// results are nowhere any more: they would be refused for ever, and keep their targets from a new run.
func (q *Queue) recoverPublications(
	ctx context.Context, records *store.Store, runs []model.Run, changed func(model.Run),
) ([]model.Run, error) {
	var kept, lost []model.Run
	for _, run := range runs {
		var err error
		if run.Commit != "" || run.Code == model.LeftBranch || run.Origin != "" {
			_, err = q.recoverPublication(ctx, run.Order(), run.ResultRun(), run.Commit)
		}
		unrecoverable := errors.Is(err, result.ErrUnrecoverable)
		switch {
		case err != nil && !unrecoverable:
			return nil, err
		case unrecoverable && run.Status == model.Published && !durable.Exists(q.job(run.ResultRun()).Publication()):
			lost = append(lost, run)
		default:
			// The integrator refuses a publication that is damaged, and says what to do.
			kept = append(kept, run)
		}
	}
	if len(lost) == 0 {
		return kept, nil
	}
	stopped, err := records.Discard(ctx, lost, lostReason)
	for _, run := range stopped {
		if run.Latest {
			changed(run)
		}
	}
	return kept, err
}

const lostReason = "its result has left the branch, and neither Git nor the state folder has it any more; " +
	"typing the target again starts a new run"

// canReuse reports whether a basis that model.Decide has chosen really stands in for the order.
func (q *Queue) canReuse(ctx context.Context, order model.Order, basis model.Basis) (bool, error) {
	if basis.Status != model.Published {
		return true, nil
	}
	provenance, err := q.recoverPublication(ctx, order, basis.Run, basis.Commit)
	if errors.Is(err, result.ErrUnrecoverable) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	// The record of a run that was found current need not know all that its result depends on.
	return provenance.Basis().SameMethod(order.Plan.Method, order.Target), nil
}

// dropRecovered removes the folder of a run that holds nothing but a recovered publication.
func (q *Queue) dropRecovered(runID string) error {
	j := q.job(runID)
	if durable.Exists(j.OrderPath()) || j.Allocated() {
		return nil
	}
	return j.Remove(model.RemoveAll)
}

// republishLeft makes the results whose commits have left their branch wait for integration again.
func (q *Queue) republishLeft(ctx context.Context, records *store.Store) error {
	runs, err := store.Collect(records.Committed(ctx))
	if err != nil || len(runs) == 0 {
		return err
	}
	targets := make([]model.Target, len(runs))
	for i, run := range runs {
		targets[i] = q.view(run)
	}
	checker := q.Checker()
	defer checker.Close()
	fates, err := checker.Locate(ctx, targets)
	if err != nil {
		return fmt.Errorf("check the results against Git: %w", err)
	}
	var left []model.Run
	for i, fate := range fates {
		if fate == health.Left {
			left = append(left, runs[i])
		}
	}
	return records.Republish(ctx, left)
}

// republishDeleted does the same for those of the runs whose results a commit has deleted.
func (q *Queue) republishDeleted(ctx context.Context, records *store.Store, runs []model.Run) error {
	targets := make([]model.Target, len(runs))
	for i, run := range runs {
		targets[i] = q.view(run)
	}
	checker := q.Checker()
	defer checker.Close()
	amended, err := checker.AmendTargets(ctx, targets, health.Committed)
	if err != nil {
		return err
	}
	var deleted []model.Run
	for i, t := range amended {
		if t.Code == model.ResultDeleted {
			deleted = append(deleted, runs[i])
		}
	}
	return records.Republish(ctx, deleted)
}
