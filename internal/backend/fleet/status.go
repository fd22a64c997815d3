package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/fleet/origin"
	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/backend/local"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace/health"
	"github.com/drover-cli/drover/internal/workspace/locator"
)

// look learns every record, and founds no fleet.
func (f *Fleet) look(ctx context.Context) error {
	if err := f.connect(ctx, false); err != nil {
		return err
	}
	return f.survey(ctx)
}

// Status is where every target of the fleet stands. It changes nothing, and needs no host.
func (f *Fleet) Status(ctx context.Context) (model.Summary, error) {
	records, err := f.find(ctx, app.Names{})
	if err != nil {
		return model.Summary{}, err
	}
	return f.reread(ctx, records)
}

// reread is the summary of some targets as they are now known.
func (f *Fleet) reread(ctx context.Context, records []workflows.Record) (model.Summary, error) {
	control, err := f.board.Control(ctx)
	if err != nil {
		return model.Summary{}, err
	}
	for i, record := range records {
		records[i] = f.records[record.Key()]
	}
	return f.local.Checked(ctx, f.summary(records, control), health.Committed)
}

func (f *Fleet) summary(records []workflows.Record, control workflows.Control) model.Summary {
	targets := make([]model.Target, len(records))
	unintegrated, running, active := 0, 0, false
	f.mu.Lock()
	for i, r := range records {
		if targets[i] = f.view(control.Shown(r)); r.Status == model.Running {
			running++
			targets[i].Slot = running
		}
		if r.Integration == model.Waiting && targets[i].Code != model.IntegrationRefused {
			unintegrated++
		}
		active = active || (r.Called || r.Status == model.Running) && !r.Unreachable
	}
	f.mu.Unlock()
	s := model.Listed(targets)
	terms := control.Settings.Terms
	s.Unintegrated += unintegrated
	s.Caps = model.Caps{MaxCost: terms.MaxCost, MaxCostPerTarget: terms.MaxCostPerRun, MaxTokens: terms.MaxTokens}
	s.Paused = model.Text(cmp.Or(control.AttentionPause(), control.Paused))
	// A cap, a deadline or a hold outlives the work that met it, and then holds nothing up.
	if s.Counts[model.Pending] > 0 {
		s.Paused = model.Text(control.Pause(time.Now()))
	}
	s.Controlled = active && s.Paused == ""
	if s.Counts[model.Pending]+s.Counts[model.Running] > 0 {
		for _, profile := range slices.Sorted(maps.Keys(control.Holds)) {
			hold := control.Holds[profile].Hold.Hold
			s.Holds, s.Paused = append(s.Holds, hold), cmp.Or(s.Paused, model.Text(hold.String()))
		}
	}
	return s
}

// view is a record as this clone shows it.
func (f *Fleet) view(r workflows.Record) model.Target {
	run := r.Run
	if refusal, refused := f.refused[r.ResultRun()]; refused && run.Status.Finished() {
		// Another clone has it, and this one could not take it.
		run.Status, run.Code, run.Reason = model.Published, model.IntegrationRefused, refusal
	}
	if run.Status == model.Current && f.integrated[run.Origin] {
		// This very command committed the result, so "current" would undersell it.
		run.Status, run.Integration = model.Integrated, model.Committed
	}
	view := local.View(r.State, run)
	view.Host = model.Text(r.Host)
	view.Record.Committed = f.had(r)
	if r.Clone != f.clone {
		view.Record.Branch = "" // the record has the submitter's
	}
	if r.Host == "" {
		view.Worktree = ""
	}
	if view.Result != "" && !run.WasCommitted() {
		view.Publication = model.Text(origin.ResultRef(r.ResultRun()))
	}
	if r.Unreachable {
		view.Code = model.HostUnreachable
		view.Reason = model.Text("its host " + r.Host + " is unreachable, and nothing is started elsewhere unless you acknowledge it")
	}
	return view
}

func inOrder(records []workflows.Record) []workflows.Record {
	slices.SortFunc(records, func(a, b workflows.Record) int {
		return cmp.Or(a.Queued.Compare(b.Queued), strings.Compare(a.ID, b.ID))
	})
	return records
}

// find returns the records of the named targets or, if none is named, all.
func (f *Fleet) find(ctx context.Context, names app.Names) ([]workflows.Record, error) {
	if err := f.look(ctx); err != nil {
		return nil, err
	}
	all := f.pick(func(r workflows.Record) bool { return names.Method == "" || r.Plan.Method.Name == names.Method })
	if len(names.Targets) == 0 {
		return all, nil
	}
	chosen := map[string]bool{}
	for _, name := range names.Targets {
		identity, err := identify(all, name, locator.Options{Dir: names.Dir, Workspace: f.depot.Root})
		if err != nil {
			return nil, err
		}
		chosen[identity] = true
	}
	return slices.DeleteFunc(all, func(r workflows.Record) bool { return !chosen[r.Target.Identity] }), nil
}

// identify takes the closest fit that only one target has.
func identify(records []workflows.Record, name string, options locator.Options) (string, error) {
	const shown = 5
	spellings := append(locator.Identities(name, options), name)
	for _, fits := range []func(workflows.Record) bool{
		func(r workflows.Record) bool { return slices.Contains(spellings, r.Target.Identity) || r.ID == name },
		func(r workflows.Record) bool {
			return r.Target.Name == name || strings.HasSuffix(r.Target.Identity, "/"+name)
		},
		func(r workflows.Record) bool { return name != "" && strings.Contains(r.Target.Identity, name) },
	} {
		var identities []string
		for _, r := range records {
			if len(identities) <= shown && fits(r) && !slices.Contains(identities, r.Target.Identity) {
				identities = append(identities, r.Target.Identity)
			}
		}
		if len(identities) == 1 {
			return identities[0], nil
		}
		if len(identities) > shown {
			identities[shown] = "and more"
		}
		if len(identities) > 1 {
			return "", fmt.Errorf("%q is ambiguous: it fits %s; give more of the name", name, strings.Join(identities, ", "))
		}
	}
	return "", fmt.Errorf("%s %w", locator.Redact(name), app.ErrUnknownTarget)
}

// Watch reports what happens, changing nothing, until nothing is at work any more.
func (f *Fleet) Watch(ctx context.Context) error {
	if err := f.connect(ctx, false); err != nil {
		return err
	}
	for watcher := (&Invocation{fleet: f}); ; {
		began := time.Now()
		if err := f.glance(ctx); err != nil {
			return err
		}
		control, err := f.board.Control(ctx)
		if err != nil {
			return err
		}
		watcher.number = control.Shift
		if watcher.report(control); watcher.atRest(control) {
			return nil
		}
		select {
		case <-time.After(max(shortestRest, restFactor*time.Since(began))):
		case <-ctx.Done():
			return nil
		}
	}
}
