// Package intake turns a request into the runs that it needs. It makes the checks, looks up
// what each target has already, and gathers the facts for model.Decide. Both backends use it.
package intake

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/engine/answers"
	"github.com/drover-cli/drover/internal/engine/harness/registry"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/state"
	"github.com/drover-cli/drover/internal/workspace"
	"github.com/drover-cli/drover/internal/workspace/method"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// Records is what intake reads of a backend's runs. It must be safe for concurrent use.
type Records interface {
	// Latest returns a target's latest run under a method, or nil.
	Latest(ctx context.Context, identity, method string) (*model.Run, error)
	// Identities returns every identity that has a run, under any method.
	Identities(ctx context.Context) ([]string, error)
	// Forgotten returns the targets that the operator took out of the queue.
	Forgotten(ctx context.Context) (map[app.RunKey]bool, error)
	// Reusable returns the outcomes that could stand in for a run which succeeds latest, newest first.
	Reusable(ctx context.Context, latest model.Run) ([]model.Basis, error)
	// Runs yields a method's runs, oldest first: those with one of the given statuses, or all.
	Runs(ctx context.Context, method string, only ...model.Status) iter.Seq2[model.Run, error]
	// View is a run as every interface shows it.
	View(ctx context.Context, run model.Run) model.Target
}

// Planner makes intakes in one workspace.
type Planner struct {
	Workspace workspace.Workspace
	State     state.Dir
	Records   Records
	// Answers is the store that the runs would use, or empty if that is on other machines.
	Answers answers.Store
}

// Plan makes intake's checks, pins the method's files, and returns what would be
// recorded for every target. The drover binary is left for the caller to pin.
func (p Planner) Plan(ctx context.Context, in app.Intake, terms model.Terms) (model.Plan, error) {
	plan, err := p.plan(ctx, in, terms, p.State.Snapshots())
	if err != nil || in.Selection.Revision != "" {
		return plan, err
	}
	return plan, p.assumptions().Keep(plan.Method)
}

// DryPlan is Plan without writing anything.
func (p Planner) DryPlan(ctx context.Context, in app.Intake, terms model.Terms) (model.Plan, error) {
	return p.plan(ctx, in, terms, "")
}

func (p Planner) plan(ctx context.Context, in app.Intake, terms model.Terms, snapshots string) (model.Plan, error) {
	plan := model.Plan{
		NoIntegrate: in.NoIntegrate || in.Selection.Uncommitted,
		Force:       in.Force,
		Clean:       in.Clean,
		Workers:     cmp.Or(in.Workers, model.DefaultWorkers),
		Timeout:     cmp.Or(in.Timeout, model.DefaultTimeout),
	}
	var err error
	if plan.Branch, err = p.branch(ctx, plan.NoIntegrate); err != nil {
		return plan, err
	}
	in.Selection.History = true
	selected, err := method.Select(ctx, p.Workspace, in.Selection, snapshots)
	if err != nil {
		return plan, err
	}
	plan.Method = p.assumptions().Apply(ctx, p.Workspace, selected)
	if err := p.checkFilters(ctx, in, plan); err != nil {
		return plan, err
	}
	if in.Elsewhere {
		return plan, nil
	}
	return plan, CheckProfiles(ctx, plan.Method, terms)
}

// branch returns the one that receives the results. Whatever would stop a result
// from being committed there is found before the result is paid for.
func (p Planner) branch(ctx context.Context, noIntegrate bool) (string, error) {
	branch, branchErr := p.Workspace.Branch(ctx)
	if noIntegrate && errors.Is(branchErr, workspace.ErrDetached) {
		return "", nil
	}
	if noIntegrate {
		return branch, branchErr
	}
	identityErr := p.Workspace.CheckIdentity(ctx)
	return branch, errors.Join(branchErr, identityErr)
}

// checkFilters refuses results that could not be kept under their Git filter.
func (p Planner) checkFilters(ctx context.Context, in app.Intake, plan model.Plan) error {
	slugs := make([]string, len(in.Targets))
	for i, t := range in.Targets {
		slugs[i] = t.Slug()
	}
	layout := result.LikelyLayout(plan.Method.Results, slugs...)
	if in.Elsewhere {
		return result.CheckFleetLayout(ctx, p.Workspace, layout)
	}
	if plan.NoIntegrate {
		return nil
	}
	_, err := result.TryFilters(ctx, p.Workspace, layout)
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

func (p Planner) assumptions() method.Assumptions { return method.Assumptions(p.State.Assumptions()) }

// OpenResults opens the committed results that a plan's runs would replace.
func OpenResults(ctx context.Context, ws workspace.Workspace, plan model.Plan) (*result.Reader, error) {
	return result.OpenReader(ctx, ws, cmp.Or(plan.Branch, "HEAD"), plan.Method.Results)
}

// missingTools are notes on the tools that the method's agents lack on this machine.
func missingTools(m model.Method) (notes []string) {
	for _, profile := range m.Profiles() {
		for _, missing := range registry.MissingTools(profile.Settings) {
			notes = append(notes, "profile "+profile.Name+": "+missing)
		}
	}
	return notes
}
