package local

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/app/intake"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace/locator"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// Result returns the files that the first named target's newest run published:
// as they are committed or, until then, from its publication.
func (q *Queue) Result(ctx context.Context, names app.Names) (model.Target, map[string]string, error) {
	runs, err := q.FindAll(ctx, names)
	if errors.Is(err, app.ErrUnknownTarget) {
		return q.shelvedResult(ctx, names, err)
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
	shelf, err := intake.OpenResults(ctx, q.Workspace, *run.Plan)
	if err != nil {
		return view, nil, err
	}
	defer shelf.Close()
	files, err := shelf.Files(run.Target.Slug())
	return view, files, err
}

// shelvedResult finds the newest committed result of a target that the queue
// does not know, as in a fresh clone. If there is none, it fails with unknown.
func (q *Queue) shelvedResult(ctx context.Context, names app.Names, unknown error) (model.Target, map[string]string, error) {
	settings, err := q.Workspace.Config()
	if err != nil {
		return model.Target{}, nil, err
	}
	methods := []string{names.Method}
	if names.Method == "" {
		methods = q.Workspace.MethodFolders()
	}
	type shelved struct {
		result.Provenance
		shelf *result.Reader
		slug  string
	}
	newest := map[string]shelved{}
	for _, method := range methods {
		shelf, err := result.OpenReader(ctx, q.Workspace, "HEAD", settings.ResultsOf(method))
		if err != nil {
			return model.Target{}, nil, err
		}
		defer shelf.Close()
		for _, slug := range shelf.Slugs() {
			if p, _, err := shelf.Lookup(slug); err == nil && !p.FinishedAt.Before(newest[p.Identity].FinishedAt) {
				newest[p.Identity] = shelved{p, shelf, slug}
			}
		}
	}
	name := names.Targets[0]
	spellings := append(locator.Identities(name, locator.Options{Dir: names.Dir, Workspace: q.Workspace.Root}), name)
	var exact, ending, others []string
	for identity, held := range newest {
		switch {
		case slices.Contains(spellings, identity):
			exact = append(exact, identity)
		case strings.HasSuffix(identity, "/"+name):
			ending = append(ending, identity)
		case strings.Contains(strings.ToLower(identity), strings.ToLower(name)) || strings.EqualFold(held.Name, name):
			others = append(others, identity)
		}
	}
	similar := exact
	if len(exact) == 0 {
		slices.Sort(ending)
		slices.Sort(others)
		similar = slices.Concat(ending, others)
	}
	if name == "" || len(similar) == 0 {
		return model.Target{}, nil, unknown
	}
	identity, err := app.Disambiguate(name, similar)
	if err != nil {
		return model.Target{}, nil, err
	}
	held := newest[identity]
	files, err := held.shelf.Files(held.slug)
	return model.Target{Identity: identity, Name: held.Name, Method: held.Method.Name, Status: model.Integrated}, files, err
}
