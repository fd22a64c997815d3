package local

import (
	"cmp"
	"context"
	"errors"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace"
	"github.com/drover-cli/drover/internal/workspace/method"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// Plan makes intake's checks and returns what it would record for every target.
// With pin it also pins the method's files; the drover binary is left to the caller.
func (q *Queue) Plan(ctx context.Context, in app.Intake, terms model.Terms, pin bool) (plan model.Plan, err error) {
	plan = model.Plan{
		NoIntegrate: in.NoIntegrate || in.Selection.Uncommitted, Force: in.Force, Clean: in.Clean,
		Workers: cmp.Or(in.Workers, model.DefaultWorkers), Timeout: cmp.Or(in.Timeout, model.DefaultTimeout),
	}
	// Whatever would stop a result from being committed is found before it is paid for.
	plan.Branch, err = q.Workspace.Branch(ctx)
	if errors.Is(err, workspace.ErrDetached) && plan.NoIntegrate {
		err = nil
	}
	if !plan.NoIntegrate {
		err = errors.Join(err, q.Workspace.CheckIdentity(ctx))
	}
	if err != nil {
		return plan, err
	}
	snapshots := ""
	if pin {
		snapshots = q.State.Snapshots()
	}
	if plan.Method, err = method.Select(ctx, q.Workspace, in.Selection, snapshots); err != nil {
		return plan, err
	}
	if err := q.checkFilters(ctx, in, plan); err != nil {
		return plan, err
	}
	plan.Method = q.assumptions().Apply(ctx, q.Workspace, plan.Method)
	if pin && in.Selection.Revision == "" {
		if err := q.assumptions().Keep(plan.Method); err != nil {
			return plan, err
		}
	}
	if in.Elsewhere {
		return plan, nil
	}
	return plan, CheckProfiles(ctx, plan.Method, terms)
}

// checkFilters refuses results that could not be kept under their Git filter.
func (q *Queue) checkFilters(ctx context.Context, in app.Intake, plan model.Plan) error {
	slugs := make([]string, len(in.Targets))
	for i, t := range in.Targets {
		slugs[i] = t.Slug()
	}
	layout := result.LikelyLayout(plan.Method.Results, slugs...)
	if in.Elsewhere {
		return result.CheckFleetLayout(ctx, q.Workspace, layout)
	}
	if plan.NoIntegrate {
		return nil
	}
	_, err := result.TryFilters(ctx, q.Workspace, layout)
	return err
}

// CheckProfiles refuses a profile that cannot run here, or on which a cap could not be enforced.
func CheckProfiles(ctx context.Context, m model.Method, terms model.Terms) error {
	for _, profile := range m.Profiles() {
		if err := turn.CheckProfile(ctx, profile.Name, profile.Settings, terms); err != nil {
			return err
		}
	}
	return nil
}

func capped(terms model.Terms) bool {
	return terms.CapsCost() || terms.MaxTokens > 0
}

func (q *Queue) assumptions() method.Assumptions { return method.Assumptions(q.State.Assumptions()) }
