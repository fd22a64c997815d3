package local

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local/store"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace/locator"
)

// FindAll returns the latest runs of the named targets, under every method
// unless one is named. A target's newest run comes first.
func (q *Queue) FindAll(ctx context.Context, names app.Names) ([]model.Run, error) {
	records, err := q.existing(ctx)
	if err != nil {
		return nil, err
	}
	var all []model.Run
	var problems []error
	seen := map[string]bool{}
	for _, name := range names.Targets {
		runs, err := q.find(ctx, records, name, names.Dir)
		runs = slices.DeleteFunc(runs, func(run model.Run) bool { return names.Method != "" && run.Plan.Method.Name != names.Method })
		if err == nil && len(runs) == 0 {
			err = fmt.Errorf("%s %w", locator.Redact(name), app.ErrUnknownTarget)
		}
		problems = append(problems, err)
		for _, run := range runs {
			if !seen[run.ID] {
				seen[run.ID], all = true, append(all, run)
			}
		}
	}
	return all, errors.Join(problems...)
}

func (q *Queue) find(ctx context.Context, records *store.Store, name, dir string) ([]model.Run, error) {
	if records == nil || name == "" {
		return nil, nil
	}
	for _, identity := range append([]string{name}, locator.Identities(name, locator.Options{Dir: dir, Workspace: q.Workspace.Root})...) {
		if runs, err := records.Named(ctx, identity); err != nil || len(runs) > 0 {
			return runs, err
		}
	}
	if run, found, err := records.ByID(ctx, name); err != nil || found {
		return []model.Run{run}, err
	}
	similar, err := records.Resembling(ctx, name, mostSimilar+1)
	if err != nil || len(similar) == 0 {
		return nil, err
	}
	identity, err := meant(name, similar)
	if err != nil {
		return nil, err
	}
	return records.Named(ctx, identity)
}

// mostSimilar bounds the identities that an ambiguous name is said to fit.
const mostSimilar = 5

// meant chooses among the identities that resemble name. Those that end in it come first.
func meant(name string, similar []string) (string, error) {
	// "api" means .../api even beside .../api-docs.
	endsInName := func(i int) bool { return strings.HasSuffix(similar[i], "/"+name) }
	if len(similar) == 1 || endsInName(0) && !endsInName(1) {
		return similar[0], nil
	}
	if len(similar) > mostSimilar {
		similar = append(similar[:mostSimilar], "and more")
	}
	return "", fmt.Errorf("%q is ambiguous: it fits %s; give more of the name", name, strings.Join(similar, ", "))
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
	runs, err := gather(records.List(ctx, store.AnyInvocation, all...))
	return slices.DeleteFunc(runs, func(run model.Run) bool { return names.Method != "" && run.Plan.Method.Name != names.Method }), err
}
