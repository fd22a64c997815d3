package queue

import (
	"context"
	"fmt"

	"github.com/drover-cli/drover/internal/outcome"
	"github.com/drover-cli/drover/internal/result"
)

// Result returns the files that the first named target's newest run published:
// as they are committed or, until then, from its publication.
func (q *Queue) Result(ctx context.Context, names Names) (outcome.Target, map[string]string, error) {
	runs, err := q.FindAll(ctx, names)
	if err != nil {
		return outcome.Target{}, nil, err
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
	shelf, err := q.openShelf(ctx, *run.Plan)
	if err != nil {
		return view, nil, err
	}
	defer shelf.Close()
	files, err := shelf.Files(run.Target.Slug())
	return view, files, err
}
