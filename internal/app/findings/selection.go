package findings

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace/config"
)

// choose keeps the results of the named targets and method. A name that means nothing here is a typo.
func (s *store) choose(ctx context.Context, results []*Result, names app.Names) ([]*Result, error) {
	if names.Method != "" {
		methods := slices.AppendSeq(s.ws.MethodFolders(), maps.Keys(s.settings.Methods))
		for _, r := range results {
			methods = append(methods, r.Method.Name)
		}
		slices.Sort(methods)
		if !slices.Contains(methods, names.Method) {
			advice := config.Suggest(names.Method, slices.Compact(methods))
			return nil, fmt.Errorf("there is no method %q; %s", names.Method, advice)
		}
		results = slices.DeleteFunc(results, func(r *Result) bool { return r.Method.Name != names.Method })
	}
	if len(names.Targets) == 0 {
		return results, nil
	}
	runs := make(app.RunList, len(results))
	for i, r := range results {
		runs[i].ID, runs[i].Target.Identity, runs[i].Target.Name = r.Run, r.Identity, r.Name
	}
	named, err := app.Resolver{Index: runs, Workspace: s.ws.Root}.FindAll(ctx,
		app.Names{Targets: names.Targets, Dir: names.Dir})
	if errors.Is(err, app.ErrUnknownTarget) {
		return nil, fmt.Errorf("%w; only a target with a committed result can be named here", err)
	}
	if err != nil {
		return nil, err
	}
	chosen := map[string]bool{}
	for _, run := range named {
		chosen[run.Target.Identity] = true
	}
	return slices.DeleteFunc(results, func(r *Result) bool { return !chosen[r.Identity] }), nil
}

// Queue gives each target's latest run under each method.
type Queue interface {
	LatestRuns(ctx context.Context) ([]model.Run, error)
}

// queuedParams starts to read the params that the queue has, which may be nil. The function that it returns gives them
// to results: an edit to a list's column makes no new result unless the workflow reads it.
func (s *store) queuedParams(ctx context.Context, queue Queue) (apply func([]*Result)) {
	var runs []model.Run
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		if queue != nil {
			runs, err = queue.LatestRuns(ctx)
		}
	}()
	return func(results []*Result) {
		<-done
		if err != nil {
			s.note("the list's columns are those that the results recorded, since the queue cannot be read: %v", err)
		}
		params := map[[2]string]map[string]string{}
		for _, run := range runs {
			params[[2]string{run.Target.Identity, run.Plan.Method.Name}] = run.Target.Params.Map()
		}
		for _, r := range results {
			if queued := params[r.key()]; len(queued) > 0 {
				r.Params = queued
			}
		}
	}
}
