package fleet

import (
	"context"
	"fmt"
	"slices"

	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace/health"
)

// had reports whether this clone's branch has had a record's result.
func (f *Fleet) had(r workflows.Record) bool {
	return r.WasCommitted() && (r.HadBy(f.clone) == r.ResultRun() || r.Status == model.Current && r.Clone == f.clone)
}

// withFate returns the records whose results this clone once committed, and that have
// since left the branch or been deleted, as wanted says. Each has the tree of its result.
func (f *Fleet) withFate(
	ctx context.Context, records []workflows.Record, wanted ...health.Fate,
) ([]workflows.Record, error) {
	var had []workflows.Record
	var targets []model.Target
	for _, r := range records {
		if f.had(r) {
			had = append(had, r)
			targets = append(targets, f.view(r))
		}
	}
	checker := health.NewChecker(f.origin.Workspace, f.state)
	defer checker.Close()
	fates, err := checker.Locate(ctx, targets)
	if err != nil {
		return nil, fmt.Errorf("check the results against Git: %w", err)
	}
	var found []workflows.Record
	for i, r := range had {
		r.Tree = r.ResultTree()
		if slices.Contains(wanted, fates[i]) && r.Tree != "" {
			found = append(found, r)
		}
	}
	return found, nil
}

// integrateLeft commits again the results whose commits have left this clone's branch.
func (f *Fleet) integrateLeft(ctx context.Context, branch string) error {
	left, err := f.withFate(ctx, f.pick(f.had), health.Left)
	if err != nil {
		return err
	}
	return f.integrate(ctx, left, branch, false)
}
