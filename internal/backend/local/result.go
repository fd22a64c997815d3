package local

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/app/intake"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// Result returns the files that the first named target's newest run published:
// as they are committed or, until then, from its publication.
func (q *Queue) Result(ctx context.Context, names app.Names) (model.Target, map[string]string, error) {
	runs, err := q.FindAll(ctx, names)
	if errors.Is(err, app.ErrUnknownTarget) {
		return q.committedResult(ctx, names)
	}
	if err != nil {
		return model.Target{}, nil, err
	}
	run := q.observe(ctx, runs[0])
	view := q.view(run)
	if view.Result == "" {
		return view, nil, fmt.Errorf("%s is %s, and its run has published no result", view.Identity, view.Status)
	}
	if view.Publication != "" {
		_, files, err := result.Read(string(view.Publication))
		return view, files, err
	}
	results, err := intake.OpenResults(ctx, q.Workspace, *run.Plan)
	if err != nil {
		return view, nil, err
	}
	defer results.Close()
	files, err := results.Files(run.Target.Slug())
	return view, files, err
}

// committedResult finds the newest committed result of a target that the queue
// does not know, as in a fresh clone.
func (q *Queue) committedResult(ctx context.Context, names app.Names) (model.Target, map[string]string, error) {
	settings, err := q.Workspace.Config()
	if err != nil {
		return model.Target{}, nil, err
	}
	methods := []string{names.Method}
	if names.Method == "" {
		methods = q.Workspace.MethodFolders()
	}
	// Each result stands as a run, so that names are resolved as they are in the queue.
	var runs app.RunList
	readers := map[string]*result.Reader{}
	for _, method := range methods {
		results, err := result.OpenReader(ctx, q.Workspace, "HEAD", settings.ResultsOf(method))
		if err != nil {
			return model.Target{}, nil, err
		}
		defer results.Close()
		readers[method] = results
		runs = append(runs, runsOf(results, method)...)
	}
	slices.SortFunc(runs, func(a, b model.Run) int { return a.Queued.Compare(b.Queued) })
	found, err := app.Resolver{Index: runs, Workspace: q.Workspace.Root}.FindAll(ctx, names)
	if err != nil {
		return model.Target{}, nil, err
	}
	run, method := found[0], found[0].Plan.Method.Name
	view := model.Target{Identity: run.Target.Identity, Name: run.Target.Name, Method: method, Status: run.Status}
	files, err := readers[method].Files(run.Target.Slug())
	return view, files, err
}

// runsOf describes the runs that made a method's readable results.
func runsOf(results *result.Reader, method string) []model.Run {
	plan := &model.Plan{Method: model.Method{Name: method}}
	var runs []model.Run
	for _, slug := range results.Slugs() {
		provenance, _, err := results.Lookup(slug)
		if err != nil {
			continue
		}
		runs = append(runs, model.Run{
			ID:     provenance.Run,
			Plan:   plan,
			Target: target.Target{Identity: provenance.Identity, Name: provenance.Name},
			Latest: true,
			Status: model.Integrated,
			Queued: provenance.FinishedAt,
		})
	}
	return runs
}
