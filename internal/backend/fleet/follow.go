package fleet

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/model"
)

const (
	// Between looks a command rests restFactor times as long as the last took, within these bounds.
	restFactor   = 5
	shortestRest = 250 * time.Millisecond
	longestRest  = 2 * time.Second
	// pauseSettles is how long a placement from before a pause may take to show.
	pauseSettles = time.Second
	// hostPatience is how long a command waits when only silent hosts have work left.
	hostPatience = time.Minute
	// pausedPatience is hostPatience under a pause. A host that has restarted counts as silent
	// for a moment once its old activities time out, and then reports how their runs ended.
	pausedPatience = workflows.Silence
)

// Run implements app.Invocation. Closing drain pauses the whole fleet.
func (in *invocation) Run(ctx context.Context, drain <-chan struct{}, observe func(app.Event)) error {
	f := in.fleet
	if err := f.state.Create(); err != nil {
		return err
	}
	in.observe = observe
	in.notifier = app.NewNotifier(f.origin.Workspace, f.state, in, observe)
	defer func() {
		in.notifier.Notify(context.WithoutCancel(ctx), app.OnFinished)
		in.notifier.Wait()
	}()
	err := in.follow(ctx, drain)
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return err
	}
	return f.finishIntegration(ctx, in.branch, f.options.Push)
}

func (in *invocation) follow(ctx context.Context, drain <-chan struct{}) error {
	f := in.fleet
	in.noteMissingHosts(ctx)
	for {
		began := time.Now()
		if err := f.glance(ctx); err != nil {
			return err
		}
		listing := time.Since(began)
		over, err := in.step(ctx)
		if err != nil {
			return err
		}
		if over {
			return in.finish(ctx)
		}
		// However huge the fleet, listing it takes at most half the time.
		rest := max(shortestRest, min(restFactor*time.Since(began), longestRest), listing)
		select {
		case <-time.After(rest):
		case <-ctx.Done():
			return nil
		case <-drain:
			drain = nil
			if _, err := f.cluster.Tell(ctx, workflows.News{Drain: model.Signalled}); err != nil {
				return err
			}
		}
	}
}

func (in *invocation) noteMissingHosts(ctx context.Context) {
	f := in.fleet
	hasHosts, err := f.cluster.HasHosts(ctx)
	if err != nil || hasHosts {
		return
	}
	if waiting := f.pick(func(r workflows.Record) bool { return r.Called }); len(waiting) > 0 {
		f.note("waiting for a host: run `drover-fleet worker` in a clone on each")
	}
}

// step acts on what is known, and reports whether there is nothing left to wait for.
func (in *invocation) step(ctx context.Context) (over bool, err error) {
	f := in.fleet
	control, err := f.cluster.Control(ctx)
	if err != nil {
		return false, err
	}
	in.control.Store(&control)
	// What the operator has retried or acknowledged meanwhile is taken up at once.
	if in.number >= control.Floor {
		if err := in.call(ctx, model.Pending); err != nil {
			return false, err
		}
	}
	if err := f.integrate(ctx, f.pick(in.due), in.branch, false); err != nil {
		return false, err
	}
	in.report(ctx, control)
	if !in.atRest(control) {
		return false, nil
	}
	if in.pausedSince.IsZero() && in.silentSince.IsZero() {
		return true, nil
	}
	// Work is about to be left undone, so the index is not trusted.
	if err := f.survey(ctx); err != nil {
		return false, err
	}
	return in.atRest(control), nil
}

// atRest reports whether none of the invocation's targets will go further by itself.
func (in *invocation) atRest(control workflows.Control) bool {
	active := in.fleet.pick(func(r workflows.Record) bool {
		return (r.Called || r.Status == model.Running) && in.covers(r)
	})
	var called, running, silent bool
	for _, r := range active {
		called = called || r.Called && !r.Unreachable
		running = running || r.Status == model.Running && !r.Unreachable
		silent = silent || r.Unreachable
	}
	paused := control.Pause(time.Now()) != "" || in.number < control.Floor
	pauseSettled := lasted(&in.pausedSince, paused, pauseSettles)
	patience := hostPatience
	if paused {
		patience = pausedPatience
	}
	gaveUp := lasted(&in.silentSince, silent && !running, patience)
	if running || silent && !gaveUp {
		return false
	}
	return pauseSettled || !called
}

// lasted reports whether a condition has held for long enough. It keeps in since when that began.
func lasted(since *time.Time, holds bool, enough time.Duration) bool {
	if !holds {
		*since = time.Time{}
		return false
	}
	if since.IsZero() {
		*since = time.Now()
	}
	return time.Since(*since) >= enough
}

// finish offers refused results once more, since the cause may have passed.
func (in *invocation) finish(ctx context.Context) error {
	f := in.fleet
	f.mu.Lock()
	clear(f.refused)
	f.mu.Unlock()
	dueErr := f.integrate(ctx, f.pick(in.due), in.branch, false)
	var leftErr error
	if !in.withholds {
		leftErr = f.integrateLeft(ctx, in.branch)
	}
	in.report(ctx, *in.control.Load())
	return errors.Join(dueErr, leftErr)
}

// reported is what the operator has been told.
type reported struct {
	// targets is by key, and nil before the first report.
	targets map[string]shownStatus
	notes   []string
	holds   app.HoldNews
}

// shownStatus is as much of a record as is news when it changes.
type shownStatus struct {
	status model.Status
	code   model.Code
}

// report tells the operator, and the on_finish command, what has changed.
func (in *invocation) report(ctx context.Context, control workflows.Control) {
	for _, t := range in.changedTargets(control) {
		in.observe(app.Event{Target: &t})
		if t.Status == model.Attention {
			in.notify(ctx, app.OnAttention)
		}
	}
	var notes []string
	if pause := control.Pause(time.Now()); pause != "" {
		notes = append(notes, "paused: "+pause)
	}
	held := control.HoldsInForce()
	for _, hold := range held {
		notes = append(notes, hold.Shown().String())
	}
	if in.reported.holds.Alarming(held) {
		in.notify(ctx, app.OnHold)
	}
	for _, note := range notes {
		if !slices.Contains(in.reported.notes, note) {
			in.observe(app.Event{Note: note})
		}
	}
	in.reported.notes = notes
}

// changedTargets returns the invocation's targets whose status is news, and notes them as reported.
func (in *invocation) changedTargets(control workflows.Control) []model.Target {
	f := in.fleet
	first := in.reported.targets == nil
	if first {
		in.reported.targets = map[string]shownStatus{}
	}
	var changed []model.Target
	for _, r := range f.pick(in.covers) {
		view := f.view(control.Shown(r))
		now := shownStatus{view.Status, view.Code}
		key := r.Key()
		if in.reported.targets[key] == now {
			continue
		}
		in.reported.targets[key] = now
		// At the first look, what earlier invocations left is no news.
		earlier := first && (in.notifier == nil || r.Placed != in.number)
		if now.status == model.Running || !earlier && now != (shownStatus{status: model.Pending}) {
			changed = append(changed, view)
		}
	}
	return changed
}

func (in *invocation) notify(ctx context.Context, occasion app.Occasion) {
	if in.notifier != nil {
		in.notifier.Notify(context.WithoutCancel(ctx), occasion)
	}
}
