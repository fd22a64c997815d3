package local

import (
	"context"
	"slices"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local/store"
	"github.com/drover-cli/drover/internal/model"
)

// FindAll returns the latest runs of the named targets, under every method
// unless one is named. A target's newest run comes first.
func (q *Queue) FindAll(ctx context.Context, names app.Names) ([]model.Run, error) {
	records, err := q.existing(ctx)
	if err != nil {
		return nil, err
	}
	resolver := app.Resolver{Index: app.RunList(nil), Workspace: q.Workspace.Root}
	if records != nil {
		resolver.Index = records
	}
	return resolver.FindAll(ctx, names)
}

// LatestRuns returns each target's latest run under each method.
func (q *Queue) LatestRuns(ctx context.Context) ([]model.Run, error) {
	return q.choose(ctx, app.Names{})
}

// choose returns the named runs or, if none is named, all with one of the given statuses.
func (q *Queue) choose(ctx context.Context, names app.Names, all ...model.Status) ([]model.Run, error) {
	if len(names.Targets) > 0 {
		return q.FindAll(ctx, names)
	}
	records, err := q.existing(ctx)
	if records == nil {
		return nil, err
	}
	runs, err := store.Collect(records.List(ctx, store.AnyInvocation, all...))
	return slices.DeleteFunc(runs, func(run model.Run) bool { return !names.CoversMethod(run) }), err
}
