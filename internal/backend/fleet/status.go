package fleet

import (
	"cmp"
	"context"
	"time"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/fleet/origin"
	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace/health"
)

// Status implements app.Reader. It needs no host.
func (f *Fleet) Status(ctx context.Context) (model.Summary, error) {
	if err := f.look(ctx); err != nil {
		return model.Summary{}, err
	}
	return f.reread(ctx, f.pick(anyRecord))
}

// Recorded implements app.Reader.
func (f *Fleet) Recorded(ctx context.Context) (model.Summary, error) {
	if err := f.lookIfStale(ctx); err != nil {
		return model.Summary{}, err
	}
	control, err := f.cluster.Control(ctx)
	if err != nil {
		return model.Summary{}, err
	}
	return f.summary(f.pick(anyRecord), control), nil
}

// InvocationStatus implements app.Reader. A fleet may have several invocations at once, so it covers every target.
func (f *Fleet) InvocationStatus(ctx context.Context) (model.Summary, error) { return f.Recorded(ctx) }

// Version implements app.Reader.
func (f *Fleet) Version(ctx context.Context) (int64, error) {
	if err := f.lookIfStale(ctx); err != nil {
		return 0, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.version, nil
}

// Watch implements app.Reader.
func (f *Fleet) Watch(ctx context.Context, observe func(app.Event)) error {
	err := f.watch(ctx, &invocation{fleet: f, observe: observe})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (f *Fleet) watch(ctx context.Context, watcher *invocation) error {
	for {
		began := time.Now()
		if err := f.connect(ctx, false); err != nil {
			return err
		}
		if err := f.glance(ctx); err != nil {
			return err
		}
		control, err := f.cluster.Control(ctx)
		if err != nil {
			return err
		}
		watcher.number = control.Invocation
		watcher.report(ctx, control)
		if watcher.atRest(control) {
			return nil
		}
		if err := sleep(ctx, max(shortestRest, restFactor*time.Since(began))); err != nil {
			return err
		}
	}
}

// reread is the summary of some targets as they are now known.
func (f *Fleet) reread(ctx context.Context, records []workflows.Record) (model.Summary, error) {
	control, err := f.cluster.Control(ctx)
	if err != nil {
		return model.Summary{}, err
	}
	for i, record := range records {
		records[i], _ = f.known(record.Key())
	}
	return f.checked(ctx, f.summary(records, control), health.Committed)
}

// checked is a summary of records as this clone's Git shows them to be.
func (f *Fleet) checked(ctx context.Context, recorded model.Summary, standard health.Standard) (model.Summary, error) {
	checker := health.NewChecker(f.origin.Workspace, f.state)
	defer checker.Close()
	recorded.Program = f.options.Program
	return checker.Amend(ctx, recorded, standard)
}

func (f *Fleet) summary(records []workflows.Record, control workflows.Control) model.Summary {
	targets := make([]model.Target, len(records))
	var unintegrated, running, unreachable int
	var active bool
	f.mu.Lock()
	for i, r := range records {
		targets[i] = f.view(control.Shown(r))
		if r.Status == model.Running {
			running++
			targets[i].Slot = running
		}
		if r.Integration == model.Waiting && targets[i].Code != model.IntegrationRefused {
			unintegrated++
		}
		if r.Unreachable {
			unreachable++
		} else if r.Called || r.Status == model.Running {
			active = true
		}
	}
	f.mu.Unlock()
	s := model.Listed(targets)
	s.Unintegrated += unintegrated
	s.Unreachable = unreachable
	s.Caps = control.CapsOn(records...)
	s.Paused = model.Text(cmp.Or(control.AttentionPause(), control.Paused))
	// A cap, a deadline or a hold outlives the work that met it, and then holds nothing up.
	if s.Counts[model.Pending] > 0 {
		s.Paused = model.Text(control.Pause(time.Now()))
	}
	s.Controlled = active && s.Paused == ""
	s.Joinable = true
	if s.Counts[model.Pending]+s.Counts[model.Running] > 0 {
		for _, hold := range control.HoldsInForce() {
			s.AddHold(hold.Shown())
		}
	}
	return s
}

// view is a record as this clone shows it. The caller holds the fleet's lock, or is its only user.
func (f *Fleet) view(r workflows.Record) model.Target {
	run := r.Run
	if refusal, refused := f.refused[r.ResultRun()]; refused && run.Status.Finished() {
		// Another clone has it, and this one could not take it.
		run.Status = model.Published
		run.Code = model.IntegrationRefused
		run.Reason = refusal
	}
	if run.Status == model.Current && f.integrated[run.Origin] {
		// This very command committed the result, so "current" would undersell it.
		run.Status = model.Integrated
		run.Integration = model.Committed
	}
	view := app.View(r.State, run)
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
		view.Reason = model.Text("its host " + r.Host +
			" is unreachable, and nothing is started elsewhere unless you acknowledge it")
	}
	return view
}
