package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// outgoing is a list on its way to the server, which takes a target at a time.
// It is on disk meanwhile, so that a command that is killed loses none of it.
type outgoing struct {
	Invocation int64              `json:"Shift"`
	Records    []workflows.Record `json:"Records"`
}

func (f *Fleet) outbox() string { return f.state.Path("outbox") }

// send submits new records.
func (in *invocation) send(ctx context.Context, records []workflows.Record) error {
	f := in.fleet
	path := filepath.Join(f.outbox(), fmt.Sprintf("%s.%d.json", f.cluster.Queue, in.number))
	if err := cmp.Or(f.state.Create(), durable.MkdirAll(f.outbox())); err != nil {
		return err
	}
	if err := durable.WriteJSON(path, outgoing{in.number, records}); err != nil {
		return err
	}
	for i := range records {
		records[i].Invocation = in.number
	}
	if err := f.addPriors(ctx, records); err != nil {
		return err
	}
	err := each(ctx, records, func(ctx context.Context, fresh workflows.Record) error {
		crash.Point("before submit")
		record, err := f.cluster.Submit(ctx, fresh)
		if err != nil {
			return err
		}
		f.learn(record)
		return nil
	})
	if err != nil {
		return err
	}
	if err := os.RemoveAll(path); err != nil {
		return fmt.Errorf("remove the list that was sent: %w", err)
	}
	return nil
}

// leftovers returns, by their file in the outbox, the records that killed commands in this clone had not sent yet.
func (f *Fleet) leftovers() (map[string][]workflows.Record, error) {
	files, _ := os.ReadDir(f.outbox()) // there is none before the first command
	unsent := map[string][]workflows.Record{}
	for _, file := range files {
		if ours, _ := filepath.Match(f.cluster.Queue+".*.json", file.Name()); !ours {
			continue
		}
		path := filepath.Join(f.outbox(), file.Name())
		left, _, err := durable.ReadJSON[outgoing](path)
		if err != nil {
			return nil, err
		}
		unsent[path] = slices.DeleteFunc(left.Records, func(r workflows.Record) bool {
			known, found := f.records[r.Key()]
			return found && (known.Invocation >= left.Invocation || !known.Queued.Before(r.Queued))
		})
	}
	return unsent, nil
}

// unsentRuns returns the runs of all leftovers.
func (f *Fleet) unsentRuns() ([]model.Run, error) {
	unsent, err := f.leftovers()
	if err != nil {
		return nil, err
	}
	var runs []model.Run
	for _, records := range unsent {
		for _, record := range records {
			runs = append(runs, record.Run)
		}
	}
	return runs, nil
}

// sendLeftovers submits what killed commands in this clone had not sent yet.
func (in *invocation) sendLeftovers(ctx context.Context) error {
	unsent, err := in.fleet.leftovers()
	if err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(unsent)) {
		if err := in.send(ctx, unsent[path]); err != nil {
			return err
		}
		if err := os.RemoveAll(path); err != nil {
			return fmt.Errorf("empty the outbox: %w", err)
		}
	}
	return nil
}

// resultsFolder is a method's results on one branch.
type resultsFolder struct{ branch, path string }

// addPriors notes what this clone's branch has for each record's target.
func (f *Fleet) addPriors(ctx context.Context, records []workflows.Record) error {
	groups := map[resultsFolder][]*workflows.Record{}
	for i, r := range records {
		if r.Clone == f.clone && !r.Allocated {
			where := resultsFolder{cmp.Or(r.Plan.Branch, "HEAD"), r.Plan.Method.Results}
			groups[where] = append(groups[where], &records[i])
		}
	}
	for where, group := range groups {
		if err := f.readPriors(ctx, where, group); err != nil {
			return err
		}
	}
	return nil
}

func (f *Fleet) readPriors(ctx context.Context, where resultsFolder, records []*workflows.Record) error {
	results, err := result.OpenReader(ctx, f.origin.Workspace, where.branch, where.path)
	if err != nil {
		return err
	}
	defer results.Close()
	for _, r := range records {
		r.Prior, err = readPrior(results, *r)
		if err != nil {
			return err
		}
	}
	return nil
}

func readPrior(results *result.Reader, r workflows.Record) (workflows.Prior, error) {
	const mostEdits = 5
	slug := r.Target.Slug()
	prior := workflows.Prior{Tree: results.Tree(slug)}
	provenance, found, err := results.Lookup(slug)
	switch {
	case !found:
		return prior, nil
	case errors.Is(err, result.ErrForeign):
		prior.Foreign = true
		return prior, nil
	case errors.Is(err, result.ErrNewerFormat):
		prior.Fault = workflows.Clip(err.Error())
		return prior, nil
	case err != nil:
		return prior, err
	}
	prior.Run = workflows.Clip(provenance.Run)
	prior.Revision = workflows.Clip(provenance.Source.Revision)
	prior.PartDigest = workflows.Clip(provenance.Source.PartDigest)
	prior.SameMethod = provenance.Basis().SameMethod(r.Plan.Method, r.Target)
	prior.OtherProfile = provenance.Basis().Rerun(*r.Plan, r.Target) == model.RerunProfile
	prior.ReadParams = provenance.Params != nil
	if r.Plan.Force {
		return prior, nil
	}
	missing, err := results.Missing(slug, provenance)
	if err != nil {
		return prior, err
	}
	prior.Missing = missing[:min(len(missing), mostEdits)]
	edited, err := results.Edited(slug)
	prior.Edited = edited[:min(len(edited), mostEdits)]
	return prior, err
}
