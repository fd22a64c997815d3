package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/app/intake"
	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/engine/harness/registry"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/workspace/method"
)

// checkTargets refuses what only this machine has, and what is too large to send.
func (f *Fleet) checkTargets(targets []target.Target) error {
	var refusals []error
	for _, t := range targets {
		text, err := json.Marshal(t)
		switch {
		case err != nil:
			return fmt.Errorf("encode %s: %w", t.Identity, err)
		case t.Kind == target.Local || filepath.IsAbs(t.Locator):
			refusals = append(refusals, fmt.Errorf("%s is a local path, which other hosts cannot read; "+
				"give a URL that they can fetch, or use drover on this machine", t.Locator))
		case len(text) > workflows.MaxTarget:
			refusals = append(refusals, fmt.Errorf("%s has %d bytes of fields, and a fleet takes %d; "+
				"commit large inputs with the method", t.Identity, len(text), workflows.MaxTarget))
		}
	}
	if len(refusals) == 0 && slices.ContainsFunc(targets, func(t target.Target) bool { return t.Credential != "" }) {
		f.note("note: credentials in the list are not sent to the fleet; each host uses its own")
	}
	return errors.Join(refusals...)
}

// plan makes intake's checks. The plan that it returns only names the method.
func (f *Fleet) plan(ctx context.Context, in app.Intake, terms model.Terms) (model.Plan, error) {
	if err := f.checkTargets(in.Targets); err != nil {
		return model.Plan{}, err
	}
	defer f.state.HoldPins(ctx)()
	plan, err := f.planner().Plan(ctx, in, terms)
	if err != nil {
		return plan, err
	}
	m := plan.Method
	m.Commit, err = f.sharedCommit(ctx, m, in.Selection)
	if err != nil {
		return plan, err
	}
	// What an agent CLI reports is for the hosts to find out.
	for _, profile := range m.Profiles() {
		optsIn := registry.Capabilities(profile.Settings.Harness).UsageIsOptIn
		if optsIn && terms.Capped() && !profile.Settings.ReportsUsage {
			if err := intake.CheckProfiles(ctx, model.Method{Profile: profile}, terms); err != nil {
				return plan, err
			}
		}
	}
	plan.Method = model.Method{
		Name: m.Name, Commit: m.Commit, Digest: m.Digest, Results: m.Results,
		Answers: m.Answers, Alike: m.Alike, Programs: m.Programs, AssumedPrograms: m.AssumedPrograms,
		// The snapshot's name alone, by which a later intake tells whether a worktree would differ.
		Snapshot: filepath.Base(filepath.Dir(m.Snapshot)),
		Profile:  model.Profile{Name: m.Profile.Name, Digest: m.Profile.Digest},
	}
	return plan, nil
}

// sharedCommit is the commit on origin that hosts take the method from. HEAD is
// often ahead by results alone, so its newest shared ancestor will do if that
// gives a run the very same files and settings.
func (f *Fleet) sharedCommit(ctx context.Context, m model.Method, selection method.Selection) (string, error) {
	shared, err := f.origin.NewestShared(ctx, m.Commit)
	if err != nil {
		return "", fmt.Errorf("%w\na fleet's hosts take the method from the remote named origin", err)
	}
	if shared == m.Commit {
		return shared, nil
	}
	if shared != "" && selection.Revision == "" {
		selection.Revision = shared
		selection.Checked = true
		older, err := method.Select(ctx, f.origin.Workspace, selection, f.state.Snapshots())
		older.Commit = m.Commit
		older.Alike = m.Alike
		older.Excluded = m.Excluded
		older.AssumedPrograms = m.AssumedPrograms
		if err == nil && reflect.DeepEqual(older, m) {
			return shared, nil
		}
	}
	return "", fmt.Errorf("the method's commit %.12s is not on origin, where the hosts fetch it; run `git push` first",
		m.Commit)
}

// Preview is a dry run: it says what would run and why, and records nothing.
func (f *Fleet) Preview(
	ctx context.Context, in app.Intake, settings app.Settings, askSources bool,
) (model.Summary, error) {
	in.Elsewhere = true
	plan, err := f.plan(ctx, in, settings.Terms)
	if err != nil {
		return model.Summary{}, err
	}
	if err := f.look(ctx); err != nil {
		return model.Summary{}, err
	}
	return f.planner().Preview(ctx, in, plan, settings, askSources)
}

// Start implements app.Starter. It hands the intake's targets to the fleet.
func (f *Fleet) Start(ctx context.Context, in app.Intake, settings app.Settings) (app.Invocation, error) {
	in.Elsewhere = true
	var err error
	if settings.Terms, err = f.origin.WithDefaultCap(settings.Terms); err != nil {
		return nil, err
	}
	request, err := f.check(ctx, in, settings.Terms)
	if err != nil {
		return nil, err
	}
	plan := request.Plan
	begun := &invocation{
		fleet:     f,
		scope:     map[string]bool{},
		branch:    plan.Branch,
		withholds: plan.NoIntegrate,
		skipped:   request.Skipped,
	}
	for _, c := range request.Candidates {
		begun.scope[workflows.KeyOf(c.Target.Identity, plan.Method.Name)] = true
	}
	if err := begun.integrateFirst(ctx, request); err != nil {
		return nil, err
	}
	records, err := f.newRecords(ctx, request)
	if err != nil {
		return nil, err
	}
	begun.notes = request.Notes
	if err := begun.begin(ctx, settings, f.planner().Budget(ctx, plan)); err != nil {
		return nil, err
	}
	return begun, begun.send(ctx, records)
}

// check makes every refusal that intake can make, and learns where the targets stand.
func (f *Fleet) check(ctx context.Context, in app.Intake, terms model.Terms) (*intake.Request, error) {
	plan, err := f.plan(ctx, in, terms)
	if err != nil {
		return nil, err
	}
	if err := f.connect(ctx, true); err != nil {
		return nil, err
	}
	if err := f.survey(ctx); err != nil {
		return nil, err
	}
	inAttention := f.pick(func(r workflows.Record) bool { return r.Status == model.Attention })
	request, err := f.planner().Request(ctx, in, plan, terms, len(inAttention) > 0 && !plan.Force)
	if err != nil {
		return nil, err
	}
	unsent, err := f.unsentRuns()
	if err != nil {
		return nil, err
	}
	return request, request.FindUnfinishedForce(ctx, unsent...)
}

// integrateFirst commits the publications that the request's targets still have,
// so that none is paid for and then superseded unseen.
func (in *invocation) integrateFirst(ctx context.Context, request *intake.Request) error {
	f, plan := in.fleet, request.Plan
	if plan.NoIntegrate {
		return nil
	}
	if err := f.integrateLeft(ctx, plan.Branch); err != nil {
		return err
	}
	due := f.pick(in.due)
	for _, record := range due {
		request.NoteIntegration(record.Run)
	}
	return f.integrate(ctx, due, plan.Branch, plan.Force)
}

// newRecords returns what to submit, in the order in which it should be claimed. Each target's
// workflow decides again whether its record replaces the one that it has, which may have moved on.
func (f *Fleet) newRecords(ctx context.Context, request *intake.Request) ([]workflows.Record, error) {
	// A record's Queued keeps its place in the list, which is the order of summaries and commits.
	claimOrder := make([]int, len(request.Candidates))
	for i := range claimOrder {
		claimOrder[i] = i
	}
	slices.SortStableFunc(claimOrder, func(a, b int) int {
		return cmp.Compare(request.Candidates[a].Rank, request.Candidates[b].Rank)
	})
	now := time.Now()
	var records []workflows.Record
	for _, i := range claimOrder {
		c := request.Candidates[i]
		latest, err := f.planner().Records.Latest(ctx, c.Target.Identity, request.Plan.Method.Name)
		if err != nil {
			return nil, err
		}
		decision, err := request.Decide(c, latest)
		if err != nil {
			return nil, err
		}
		if decision.KeepsRun() && decision.Reason == model.UpToDate {
			continue
		}
		record := workflows.Record{Called: true, Clone: f.clone, Run: model.Run{
			ID:     model.NewRunID(now),
			Plan:   &request.Plan,
			PlanID: now.UnixMicro(),
			Target: *c.Target,
			Latest: true,
			Status: model.Pending,
			Queued: now.Add(time.Duration(i)),
		}}
		if latest != nil && request.FinishesForce(*latest) {
			record.FinishesForce = latest.ID
		}
		if !request.Plan.NoIntegrate {
			record.Wanted = []workflows.Want{{Clone: f.clone, Branch: request.Plan.Branch}}
		}
		records = append(records, record)
	}
	return records, nil
}
