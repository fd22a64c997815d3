package fleet

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/fleet/cluster"
	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace/health"
)

// invocation is one working command: it follows its targets and integrates their
// results. The hosts do not depend on it. It implements app.Invocation.
type invocation struct {
	fleet  *Fleet
	number int64
	// scope has the keys of its targets, and is nil for all.
	scope map[string]bool
	// branch is the clone's present one.
	branch    string
	withholds bool
	skipped   int
	notes     []string
	control   atomic.Pointer[workflows.Control]

	// The rest belongs to Run.
	observe func(app.Event)
	// notifier is nil for one who only watches.
	notifier                 *app.Notifier
	reported                 reported
	pausedSince, silentSince time.Time
}

// Resume implements app.Starter.
func (f *Fleet) Resume(ctx context.Context, names app.Names, settings app.Settings) (app.Invocation, error) {
	if err := f.connect(ctx, true); err != nil {
		return nil, err
	}
	named, err := f.find(ctx, names)
	if err != nil {
		return nil, err
	}
	in := &invocation{fleet: f}
	// A detached HEAD only matters to a result that has no branch on record.
	in.branch, _ = f.origin.Branch(ctx)
	if len(names.Targets) > 0 || names.Method != "" {
		if len(named) == 0 {
			return nil, app.UnknownMethod(f.options.Program, names.Method)
		}
		in.scope = map[string]bool{}
		for _, record := range named {
			in.scope[record.Key()] = true
		}
	}
	var budget app.Budget
	if pending := withStatus(named, model.Pending); len(pending) > 0 {
		budget = f.planner().Budget(ctx, *pending[0].Plan)
	}
	if err := in.begin(ctx, settings, budget); err != nil {
		return nil, err
	}
	if in.scope == nil {
		if err := in.sendLeftovers(ctx); err != nil {
			return nil, err
		}
	}
	return in, in.call(ctx, model.Pending, model.Running)
}

func (in *invocation) begin(ctx context.Context, settings app.Settings, budget app.Budget) error {
	f := in.fleet
	cleared, err := f.outOfAttention(ctx)
	if err != nil {
		return err
	}
	active := f.pick(func(r workflows.Record) bool { return r.Called || r.Status == model.Running })
	beginning := workflows.Beginning{
		Settings: settings, Budget: budget, Busy: len(active) > 0,
		Backlogs: workflows.Backlogs(f.pick(anyRecord), in.covers),
	}
	control, err := f.cluster.Tell(ctx, workflows.News{Cleared: cleared, Begin: &beginning})
	if err != nil {
		return err
	}
	in.notes = append(in.notes, control.Notes...)
	slog.Debug("begin an invocation", "number", control.Invocation, "joins", beginning.Busy)
	in.number = control.Invocation
	in.control.Store(&control)
	return nil
}

// outOfAttention lists the runs that pause the fleet although they have been acknowledged.
func (f *Fleet) outOfAttention(ctx context.Context) ([]string, error) {
	control, err := f.cluster.Control(ctx)
	if err != nil {
		return nil, err
	}
	var cleared []string
	for run, key := range control.Attention {
		record, err := f.cluster.Record(ctx, key)
		if err != nil && !errors.Is(err, cluster.ErrUnknown) {
			return nil, err
		}
		// A host reports attention just before the record shows it.
		if record.ID != run || record.Status != model.Attention && record.Status != model.Running {
			cleared = append(cleared, run)
		}
	}
	return cleared, nil
}

func (in *invocation) covers(r workflows.Record) bool { return in.scope == nil || in.scope[r.Key()] }

// call asks the fleet to work on the invocation's targets with one of these statuses, unless it has already.
func (in *invocation) call(ctx context.Context, statuses ...model.Status) error {
	f := in.fleet
	records := f.pick(func(r workflows.Record) bool {
		return r.Status.In(statuses) && r.Invocation < in.number && in.covers(r)
	})
	if err := f.addPriors(ctx, records); err != nil {
		return err
	}
	return each(ctx, records, func(ctx context.Context, r workflows.Record) error {
		return f.change(ctx, r, workflows.Command{Verb: workflows.Call, Invocation: in.number, Prior: &r.Prior})
	})
}

// due reports whether the invocation has a result to integrate for a record.
func (in *invocation) due(r workflows.Record) bool {
	if _, refused := in.fleet.refused[r.ResultRun()]; r.Tree == "" || refused {
		return false
	}
	if _, wanted := r.Want(in.fleet.clone); wanted {
		return true
	}
	waits := r.Integration == model.Waiting || r.Integration == model.Refused
	return waits && !in.withholds && in.covers(r)
}

// Notes implements app.Invocation.
func (in *invocation) Notes() []string { return in.notes }

// Close implements app.Invocation. An invocation of a fleet holds nothing.
func (in *invocation) Close() {}

// Progress implements app.Invocation.
func (in *invocation) Progress(context.Context) (model.Summary, error) { return in.recorded(), nil }

func (in *invocation) recorded() model.Summary {
	summary := in.fleet.summary(in.fleet.pick(in.covers), *in.control.Load())
	summary.Skipped = in.skipped
	return summary
}

// Status implements app.Invocation.
func (in *invocation) Status(ctx context.Context) (model.Summary, error) {
	standard := health.Requested
	if in.scope == nil {
		standard = health.Committed
	}
	return in.fleet.checked(ctx, in.recorded(), standard)
}

// Summary implements app.Invocation. The hosts may go on after Run, so it is the same as Status.
func (in *invocation) Summary(ctx context.Context) (model.Summary, error) { return in.Status(ctx) }
