package local

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/app/intake"
	"github.com/drover-cli/drover/internal/backend/local/store"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// Trial compares a target's result with that of its last try, or else with the committed one.
func (q *Queue) Trial(ctx context.Context, t model.Target) (app.Trial, error) {
	trial := app.Trial{Target: t, Changes: map[string]string{}}
	records, err := q.existing(ctx)
	if records == nil || t.Result == "" {
		return trial, err
	}
	run, found, err := records.Latest(ctx, t.Identity, t.Method)
	if !found {
		return trial, err
	}
	committed, err := q.committedFiles(ctx, run)
	if err != nil {
		return trial, err
	}
	after := committed
	trial.Folder = filepath.Join(q.Workspace.Root, string(t.Result))
	trial.Reused = run.Origin != ""
	if t.Publication != "" {
		trial.Folder = string(t.Publication)
		if _, after, err = result.Read(trial.Folder); err != nil {
			return trial, err
		}
	}
	before, err := q.lastTry(ctx, records, run)
	switch {
	case before != nil:
		trial.Against = app.LastTry
	case committed != nil:
		trial.Against = app.Committed
		before = committed
	}
	trial.Changes = changes(before, after)
	return trial, err
}

func (q *Queue) committedFiles(ctx context.Context, run model.Run) (map[string]string, error) {
	results, err := intake.OpenResults(ctx, q.Workspace, *run.Plan)
	if err != nil {
		return nil, err
	}
	defer results.Close()
	files, err := results.Files(run.Target.Slug())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return files, err
}

// lastTry is the result of the try before run, unless one was committed since.
func (q *Queue) lastTry(ctx context.Context, records *store.Store, run model.Run) (map[string]string, error) {
	history, err := records.History(ctx, run.Target.Identity, run.Plan.Method.Name)
	for _, old := range history {
		if old.Integration == model.Committed {
			break
		}
		if old.Plan.Method.Trial && old.Integration == model.Withheld {
			// One that has been cleaned away leaves the try before it.
			if _, files, err := result.Read(q.job(old.ResultRun()).Publication()); !errors.Is(err, fs.ErrNotExist) {
				return files, err
			}
		}
	}
	return nil, err
}

func changes(before, after map[string]string) map[string]string {
	names := map[string]string{}
	maps.Copy(names, before)
	maps.Copy(names, after)
	label := func(side, name string, files map[string]string) string {
		if _, there := files[name]; !there {
			return "/dev/null"
		}
		return side + "/" + name
	}
	diffs := map[string]string{}
	for name := range names {
		from, to := label("before", name, before), label("after", name, after)
		header := "diff " + from + " " + to + "\n"
		if text := diff.Diff(from, []byte(before[name]), to, []byte(after[name])); text != nil {
			diffs[name] = strings.TrimPrefix(string(text), header)
		} else if from == "/dev/null" || to == "/dev/null" {
			diffs[name] = "--- " + from + "\n+++ " + to + "\n"
		}
	}
	return diffs
}
