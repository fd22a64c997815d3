package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/backend/local"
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
			return err
		case t.Kind == target.Local || filepath.IsAbs(t.Locator):
			refusals = append(refusals, fmt.Errorf("%s is a local path, which other hosts cannot read; give a URL that they can fetch, or use drover on this machine", t.Locator))
		case len(text) > workflows.MaxTarget:
			refusals = append(refusals, fmt.Errorf("%s has %d bytes of fields, and a fleet takes %d; commit large inputs with the method", t.Identity, len(text), workflows.MaxTarget))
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
	defer f.local.State.HoldPins(ctx)()
	plan, err := f.local.Plan(ctx, in, terms, true)
	if err != nil {
		return plan, err
	}
	m := plan.Method
	if m.Commit, err = f.sharedCommit(ctx, m, in.Selection); err != nil {
		return plan, err
	}
	// What an agent CLI reports is for the hosts to find out.
	if own := m.Profile; own.Settings.Harness == model.HarnessCommand && local.Capped(terms) && !own.Settings.ReportsUsage {
		if err := local.CheckProfiles(ctx, model.Method{Profile: own}, terms); err != nil {
			return plan, err
		}
	}
	plan.Method = model.Method{
		Name: m.Name, Commit: m.Commit, Digest: m.Digest, Results: m.Results,
		Programs: m.Programs, AssumedPrograms: m.AssumedPrograms,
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
	shared, err := f.depot.NewestShared(ctx, m.Commit)
	if err != nil {
		return "", fmt.Errorf("%w\na fleet's hosts take the method from the remote named origin", err)
	}
	if shared == m.Commit {
		return shared, nil
	}
	if shared != "" && selection.Revision == "" {
		selection.Revision, selection.Checked = shared, true
		older, err := method.Select(ctx, f.depot.Workspace, selection, f.local.State.Snapshots())
		older.Commit, older.Excluded, older.AssumedPrograms = m.Commit, m.Excluded, m.AssumedPrograms
		if err == nil && reflect.DeepEqual(older, m) {
			return shared, nil
		}
	}
	return "", fmt.Errorf("the method's commit %.12s is not on origin, where the hosts fetch it; run `git push` first", m.Commit)
}

// Preview is a dry run: it says what would run and why, and records nothing.
func (f *Fleet) Preview(ctx context.Context, in app.Intake, settings app.Settings, checkSources bool) (model.Summary, error) {
	in.Elsewhere = true
	plan, err := f.plan(ctx, in, settings.Terms)
	if err == nil {
		err = f.look(ctx)
	}
	if err != nil {
		return model.Summary{}, err
	}
	foreseen, err := f.local.Foresee(ctx, in, settings, checkSources)
	if err != nil {
		return model.Summary{}, err
	}
	listed := map[string]target.Target{}
	for _, t := range in.Targets {
		listed[t.Identity] = t
	}
	for i, t := range foreseen.Targets {
		old, found := f.records[workflows.KeyOf(t.Identity, t.Method)]
		reusable := func(b model.Basis) bool { return b.SameMethod(plan.Method, listed[t.Identity]) }
		switch {
		case !found:
		case local.Keeps(old.Run, plan, listed[t.Identity]):
			t = f.view(old)
		case t.Status == model.Pending && !plan.Force && slices.ContainsFunc(old.Earlier(), reusable):
			t = f.view(old)
			t.Code, t.Reason = app.Unchecked, "the fleet's last outcome is reused unless the source has changed"
		}
		foreseen.Targets[i] = t
	}
	return foreseen.Summary(ctx)
}

// Submit hands the intake's targets to the fleet, and begins a shift for them.
func (f *Fleet) Submit(ctx context.Context, in app.Intake, settings app.Settings) (*Invocation, error) {
	in.Elsewhere = true
	plan, err := f.plan(ctx, in, settings.Terms)
	if err != nil {
		return nil, err
	}
	candidates, err := f.local.Candidates(ctx, in, plan, false)
	if err == nil {
		err = f.connect(ctx, true)
	}
	if err == nil {
		err = f.survey(ctx)
	}
	// While attention pauses the fleet, a finished target would wait as pending to be found current.
	if err == nil && !plan.Force && len(f.pick(func(r workflows.Record) bool { return r.Status == model.Attention })) > 0 {
		candidates, err = f.local.Candidates(ctx, in, plan, true)
	}
	if err != nil {
		return nil, err
	}
	shift := &Invocation{fleet: f, scope: map[string]bool{}, branch: plan.Branch, skipped: len(in.Targets) - len(candidates)}
	var records []workflows.Record
	now := time.Now()
	for _, i := range local.ClaimOrder(in.LastAttempts, candidates, settings.Terms) {
		record := workflows.Record{Called: true, Clone: f.clone, Run: model.Run{
			ID: model.NewRunID(now), Plan: &plan, Target: *candidates[i].Target, Latest: true,
			Status: model.Pending, Queued: now.Add(time.Duration(i)),
		}}
		if !plan.NoIntegrate {
			record.Wanted = []workflows.Want{{Clone: f.clone, Branch: plan.Branch}}
		}
		shift.scope[record.Key()] = true
		if !candidates[i].Stands(f.records[record.Key()].Run, plan) {
			records = append(records, record)
		}
	}
	// A result that was committed before has finished its command, so --force now asks for another.
	had := map[string]bool{}
	for _, record := range f.pick(f.had) {
		had[record.Key()] = true
	}
	if shift.withholds = plan.NoIntegrate; !plan.NoIntegrate {
		// None is paid for and then superseded unseen.
		if err := f.integrateLeft(ctx, plan.Branch); err != nil {
			return nil, err
		}
		if err := f.integrate(ctx, f.pick(shift.due), plan.Branch, plan.Force); err != nil {
			return nil, err
		}
	}
	records = slices.DeleteFunc(records, func(r workflows.Record) bool { return !had[r.Key()] && f.finishes(r) })
	if err := shift.begin(ctx, settings, f.local.NewBudget(ctx, plan)); err != nil {
		return nil, err
	}
	return shift, shift.send(ctx, records)
}

// finishes reports whether this is a --force command typed again to get its own
// publication integrated, which must not force yet another run.
func (f *Fleet) finishes(fresh workflows.Record) bool {
	old, found := f.records[fresh.Key()]
	return found && f.integrated[old.ResultRun()] && old.Plan.Force && fresh.Plan.Force && local.SameWork(old.Run, *fresh.Plan, fresh.Target)
}
