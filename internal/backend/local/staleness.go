package local

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/workspace/config"
	"github.com/drover-cli/drover/internal/workspace/result"
	"github.com/drover-cli/drover/internal/workspace/source"
)

// headsAtOnce bounds the questions to sources that a check has in flight.
const headsAtOnce = 8

// Candidate is a listed target and what is known of its last outcome.
type Candidate struct {
	Target *target.Target
	// Finished is when its last outcome was made; zero if it has none.
	Finished time.Time
	last     *lastOutcome
}

type lastOutcome struct {
	model.Basis
	cost *float64
	// methodCommit and profile are those that made it.
	methodCommit string
	profile      result.ProfileRef
	// damaged says that the committed result lacks files.
	damaged                      bool
	methodChanged, sourceChanged bool
	// checked says that the source answered; otherwise unreachable may say why not.
	checked     bool
	unreachable error
}

// needs reports whether the target needs a run for the given reason.
func (c Candidate) needs(reason model.Code) bool {
	switch {
	case c.last == nil:
		return reason == app.Missing
	case reason == app.Missing:
		return c.last.damaged
	case reason == app.MethodChanged:
		return c.last.methodChanged
	}
	// A source that cannot be reached is kept, so that it stops with its cause.
	return reason == app.SourceChanged && (c.last.sourceChanged || c.last.unreachable != nil)
}

// Candidates looks up the last outcome of each listed target, and returns those
// that the intake's narrowing keeps. It asks sources for their heads only if
// checkSources is set or the narrowing depends on them.
func (q *Queue) Candidates(ctx context.Context, in app.Intake, plan model.Plan, checkSources bool) ([]Candidate, error) {
	shelf, err := q.openShelf(ctx, plan)
	if err != nil {
		return nil, err
	}
	defer shelf.Close()
	if err := q.addCoverage(ctx, in, plan, shelf); err != nil {
		return nil, err
	}
	local, err := q.localOutcomes(ctx, plan.Method.Name)
	if err != nil {
		return nil, err
	}
	candidates := make([]Candidate, len(in.Targets))
	for i := range in.Targets {
		c := Candidate{Target: &in.Targets[i]}
		c.Target.CredentialRepo = q.Workspace.GitDir
		if c.Target.Identity == target.WorkspaceIdentity {
			c.Target.Results = []string{config.DefaultResults, plan.Method.Results}
		}
		// An unreadable result counts as none here, and stops its target when it is claimed.
		if p, found, err := shelf.Lookup(c.Target.Slug()); found && err == nil {
			c.Finished = p.FinishedAt
			c.last = &lastOutcome{Basis: job.BasisOf(p), cost: p.CostUSD, methodCommit: p.Method.Commit, profile: p.Profile}
			missing, err := shelf.Missing(c.Target.Slug(), p)
			if err != nil {
				return nil, err
			}
			c.last.damaged = len(missing) > 0
		}
		if run, ok := local[c.Target.Identity]; ok && !run.Ended.Before(c.Finished) {
			made := run.Plan.Method
			c.Finished = run.Ended
			c.last = &lastOutcome{Basis: run.Basis(), cost: run.Usage.Cost(), methodCommit: made.Commit, profile: profileRef(made.Profile)}
		}
		if c.last != nil {
			c.last.methodChanged = !c.last.SameMethod(plan.Method, *c.Target)
		}
		candidates[i] = c
	}
	candidates = slices.DeleteFunc(candidates, func(c Candidate) bool {
		return c.last != nil && in.MinAge > 0 && time.Since(c.Finished) < in.MinAge
	})
	if checkSources || slices.Contains(in.Only, app.SourceChanged) {
		askHeads(ctx, candidates)
	}
	candidates = slices.DeleteFunc(candidates, func(c Candidate) bool {
		return len(in.Only) > 0 && !slices.ContainsFunc(in.Only, c.needs)
	})
	if in.Limit > 0 {
		candidates = candidates[:min(in.Limit, len(candidates))]
	}
	return candidates, context.Cause(ctx)
}

func askHeads(ctx context.Context, candidates []Candidate) {
	var asking errgroup.Group
	asking.SetLimit(headsAtOnce)
	for _, c := range candidates {
		if c.last != nil {
			asking.Go(func() error {
				head, err := source.Head(ctx, *c.Target)
				c.last.checked, c.last.unreachable = err == nil, err
				c.last.sourceChanged = err == nil && !source.Unchanged(ctx, *c.Target, c.last.Revision, head)
				return nil
			})
		}
	}
	_ = asking.Wait()
}

// localOutcomes returns each target's newest local completion, which only the state folder knows of.
func (q *Queue) localOutcomes(ctx context.Context, method string) (map[string]model.Run, error) {
	records, err := q.existing(ctx)
	if records == nil {
		return nil, err
	}
	newest := map[string]model.Run{}
	for run, err := range records.LocalCompletions(ctx, method) {
		if err != nil {
			return nil, err
		}
		newest[run.Target.Identity] = run
	}
	return newest, nil
}

func (q *Queue) openShelf(ctx context.Context, plan model.Plan) (*result.Reader, error) {
	return result.OpenReader(ctx, q.Workspace, cmp.Or(plan.Branch, "HEAD"), plan.Method.Results)
}
