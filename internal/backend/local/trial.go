package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local/store"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/target"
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
	trial.Folder, trial.Reused = filepath.Join(q.Workspace.Root, string(t.Result)), run.Origin != ""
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
		trial.Against, before = app.Committed, committed
	}
	trial.Changes = changes(before, after)
	return trial, err
}

func (q *Queue) committedFiles(ctx context.Context, run model.Run) (map[string]string, error) {
	shelf, err := q.openShelf(ctx, *run.Plan)
	if err != nil {
		return nil, err
	}
	defer shelf.Close()
	files, err := shelf.Files(run.Target.Slug())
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

// admitTrial keeps a trial from carrying on, or hiding, a run that is bound for a branch.
func (e *enrolment) admitTrial(old model.Run, t target.Target) error {
	if !e.plan.Method.Trial || old.Plan.Method.Trial {
		return nil
	}
	name := model.Quote(old.Target.Identity)
	switch {
	case old.Status == model.Pending && !old.Allocated:
		e.notes = append(e.notes, fmt.Sprintf("%s was queued; the trial takes its place, and the same analyse or batch queues it again", name))
	case old.Status == model.Pending || old.Status == model.Running || old.Status == model.Attention:
		return fmt.Errorf("%s has an unfinished run of the committed method: finish it with `drover resume --target %[1]s`, or try another target", name)
	case old.Status == model.Published && old.Integration != model.Withheld:
		return fmt.Errorf("%s has a result that is not committed yet: run `drover integrate` first, or try another target", name)
	case old.Status == model.Published:
		e.notes = append(e.notes, fmt.Sprintf("%s has a result that --no-integrate withheld; it is kept, and analyse with the same method integrates it", name))
	case Keeps(old, e.plan, t):
		return fmt.Errorf("%s has %s under this very method, as committed: go on with `drover retry %[1]s`, or start anew with --force", name, old.Status)
	}
	return nil
}

// adoptTrial makes an unfinished trial the committed method's own run, once that
// method is asked for the same work, so that it is integrated when it ends.
func (e *enrolment) adoptTrial(tx *store.Tx, old model.Run, t target.Target) error {
	if !old.Plan.Method.Trial || e.plan.Method.Trial || !sameWork(old, e.plan, t) {
		return nil
	}
	plan := *old.Plan
	plan.Method.Trial, plan.Method.Results = false, e.plan.Method.Results
	plan.Branch, plan.NoIntegrate = e.plan.Branch, e.plan.NoIntegrate
	return tx.Replan(old, plan)
}
