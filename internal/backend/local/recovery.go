package local

import (
	"cmp"
	"context"
	"fmt"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local/store"
	"github.com/drover-cli/drover/internal/model"
)

// checkRecovery takes a second look at a refused intake. The checks of HEAD and
// the working copy guard new runs only, so a command that is typed again to
// finish runs that have begun, and needs no new one, is let through.
func (q *Queue) checkRecovery(ctx context.Context, in app.Intake, terms model.Terms, refusal error) (*enrolment, error) {
	records, _ := q.existing(ctx)
	if records == nil || in.Selection.Uncommitted {
		return nil, refusal
	}
	in.Selection.Revision, in.Selection.Checked = cmp.Or(in.Selection.Revision, "HEAD"), true
	plan, err := q.Plan(ctx, in, terms, false)
	if err != nil {
		return nil, refusal
	}
	candidates, err := q.Candidates(ctx, in, plan, false)
	if err != nil {
		return nil, refusal
	}
	var begun, needsNew bool
	for _, c := range candidates {
		old, found, err := records.Latest(ctx, c.Target.Identity, plan.Method.Name)
		switch {
		case err != nil:
			return nil, err
		case found && Keeps(old, plan, *c.Target):
			begun = begun || underWay(old)
		case !found || !old.Status.Finished() || plan.Force || !sameWork(old, plan, *c.Target):
			needsNew = true
		}
	}
	switch {
	case !begun:
		return nil, refusal
	case needsNew:
		return nil, fmt.Errorf("%w\n`drover resume` goes on with the runs that are recorded already", refusal)
	}
	note := fmt.Sprintf("only the recorded runs go on, as recorded, and finished targets are not checked for changes: %v", refusal)
	return &enrolment{plan: plan, candidates: candidates, refusal: refusal, notes: []string{note}}, nil
}

// underWay reports whether a run has begun and needs no retry to go on.
func underWay(run model.Run) bool {
	return run.Status == model.Pending && run.Allocated || run.Status.In([]model.Status{model.Running, model.Attention, model.Published})
}

// findForced looks among the intake's targets for what an earlier --force command left unfinished.
func (e *enrolment) findForced(ctx context.Context, records *store.Store) error {
	if !e.plan.Force {
		return nil
	}
	e.forced = map[int64]bool{}
	for _, c := range e.candidates {
		old, found, err := records.Latest(ctx, c.Target.Identity, e.plan.Method.Name)
		if err != nil {
			return err
		}
		if found && old.Plan.Force && Keeps(old, e.plan, *c.Target) && sameWork(old, e.plan, *c.Target) {
			e.forced[old.PlanID] = true
		}
	}
	if len(e.forced) > 0 {
		e.notes = append(e.notes, "this finishes an earlier --force, and does not force again what that has done")
	}
	return nil
}
