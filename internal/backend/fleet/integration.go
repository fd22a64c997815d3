package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/fleet/origin"
	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/workspace/health"
	"github.com/drover-cli/drover/internal/workspace/integrate"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// roundSize bounds the publications that are unpacked at once.
const roundSize = 256

// Integrate commits the publications of the named targets, or else all that no
// clone has integrated, also those that --no-integrate withheld.
func (f *Fleet) Integrate(ctx context.Context, names app.Names, force bool) (model.Summary, error) {
	named, err := f.find(ctx, names)
	if err != nil {
		return model.Summary{}, err
	}
	branch, err := f.origin.Branch(ctx)
	if err != nil {
		return model.Summary{}, err
	}
	var due []workflows.Record
	for _, r := range named {
		_, wanted := r.Want(f.clone)
		switch {
		case r.Tree != "" && wanted || r.Unintegrated():
			due = append(due, r)
		case len(names.Targets) > 0 && !r.Status.Finished():
			return model.Summary{}, fmt.Errorf("%s is %s and has nothing to integrate", r.Target.Identity, r.Status)
		}
	}
	fates := []health.Fate{health.Left}
	if len(names.Targets) > 0 {
		fates = append(fates, health.Deleted)
	}
	gone, err := f.withFate(ctx, named, fates...)
	if err != nil {
		return model.Summary{}, err
	}
	due = append(due, gone...)
	if len(names.Targets) == 0 {
		named = due
	}
	if err := f.integrate(ctx, due, branch, force); err != nil {
		return model.Summary{}, err
	}
	if err := f.finishIntegration(ctx, branch, f.options.Push); err != nil {
		return model.Summary{}, err
	}
	return f.reread(ctx, named)
}

// integrate fetches publications, and commits or refuses each. Every step can be
// repeated: a result that the branch has already makes no second commit.
func (f *Fleet) integrate(ctx context.Context, due []workflows.Record, branch string, force bool) error {
	if len(due) == 0 {
		return nil
	}
	if err := f.state.Create(); err != nil {
		return err
	}
	lock, err := f.origin.Lock(ctx, "integration")
	if err != nil {
		return err
	}
	defer lock.Release()
	for records := range slices.Chunk(due, roundSize) {
		r := round{Fleet: f, records: map[string]workflows.Record{}, archives: map[origin.Archive]map[string]string{}}
		if err := r.run(ctx, records, branch, force); err != nil {
			return err
		}
	}
	return nil
}

type round struct {
	*Fleet
	// records are by the run that made their publication.
	records  map[string]workflows.Record
	branches map[string]string
	verdicts []model.Verdict
	// archives has the trees that were integrated, by where they went and by run.
	archives map[origin.Archive]map[string]string
}

func (r *round) run(ctx context.Context, records []workflows.Record, branch string, force bool) error {
	var trees []string
	byTree := map[string]workflows.Record{}
	for _, record := range records {
		r.records[record.ResultRun()], byTree[record.Tree], trees = record, record, append(trees, record.Tree)
	}
	var publications []integrate.Publication
	r.branches = map[string]string{}
	err := r.origin.Read(ctx, trees, func(tree string, files map[string]string) error {
		record := byTree[tree]
		delete(byTree, tree)
		want, _ := record.Want(r.clone)
		publication := integrate.Publication{
			Run:    record.ResultRun(),
			Branch: cmp.Or(want.Branch, record.Plan.Branch, branch),
			Path:   record.Order().ResultPath(),
			Dir:    r.inbox(record.ResultRun()),
			Force:  force || record.Plan.Force,
		}
		if err := result.Unpack(publication.Dir, files); errors.Is(err, result.ErrDamaged) {
			r.verdicts = append(r.verdicts, model.Verdict{Run: publication.Run, Refusal: err.Error()})
			return nil
		} else if err != nil {
			return err
		}
		r.branches[publication.Run] = publication.Branch
		publications = append(publications, publication)
		return nil
	})
	if ctx.Err() != nil || model.IsDiskFault(err) {
		return cmp.Or(context.Cause(ctx), err)
	}
	for _, record := range byTree {
		refusal := fmt.Sprintf("fetch the result: %v; once that is dealt with, run `drover-fleet resume`", err)
		r.verdicts = append(r.verdicts, model.Verdict{Run: record.ResultRun(), Refusal: refusal})
	}
	// In the order of the list, whichever fetch brought each.
	slices.SortFunc(publications, func(a, b integrate.Publication) int {
		return r.records[a.Run].Queued.Compare(r.records[b.Run].Queued)
	})
	integrator := integrate.New(r.origin.Workspace, r.state.Path("integration"))
	err = integrator.Integrate(ctx, publications, func(outcomes []integrate.Outcome) error {
		for _, o := range outcomes {
			// A run of an interrupted round that is not due now is offered again when it is.
			if _, ours := r.branches[o.Run]; ours {
				r.verdicts = append(r.verdicts, model.Verdict{Run: o.Run, Commit: o.Commit, Refusal: o.Refusal})
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return r.conclude(ctx)
}

func (r *round) inbox(run string) string { return r.state.Path("inbox", run) }

// conclude tidies origin before it tells the fleet, so that a command killed in between does both again.
func (r *round) conclude(ctx context.Context) error {
	r.mu.Lock()
	for _, v := range r.verdicts {
		if v.Refusal != "" {
			r.refused[v.Run] = v.Refusal
			continue
		}
		r.integrated[v.Run] = true
		where := origin.Archive{Clone: r.clone, Branch: r.branches[v.Run]}
		if r.archives[where] == nil {
			r.archives[where] = map[string]string{}
		}
		r.archives[where][v.Run] = r.records[v.Run].Tree
	}
	r.mu.Unlock()
	for where, runs := range r.archives {
		if err := r.origin.Archive(ctx, where, runs); err != nil {
			r.note("note: the refs of %d integrated results stay on origin: %v", len(runs), err)
		}
	}
	return each(ctx, r.verdicts, func(ctx context.Context, v model.Verdict) error {
		err := r.change(ctx, r.records[v.Run], workflows.Command{Verb: workflows.Judge, Verdict: v})
		if err != nil || v.Refusal != "" {
			return err
		}
		return durable.RemoveAll(r.inbox(v.Run))
	})
}
