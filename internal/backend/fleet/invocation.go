package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/fleet/cluster"
	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace/health"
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
)

// Invocation is one working command: it follows its targets and integrates their
// results. The hosts do not depend on it.
type Invocation struct {
	fleet  *Fleet
	number int64
	// scope has the keys of its targets, and is nil for all.
	scope map[string]bool
	// branch is the clone's present one.
	branch    string
	withholds bool
	skipped   int
	control   atomic.Pointer[workflows.Control]

	// The rest belongs to Run.
	shown map[string]standing
	// told has the pause and the holds that were last reported.
	told                     []string
	pausedSince, silentSince time.Time
}

// standing is as much of a record as is news when it changes.
type standing struct {
	status model.Status
	code   model.Code
}

// Resume begins a shift for the named targets, or else for all.
func (f *Fleet) Resume(ctx context.Context, names app.Names, settings app.Settings) (*Invocation, error) {
	if err := f.connect(ctx, true); err != nil {
		return nil, err
	}
	named, err := f.find(ctx, names)
	if err != nil {
		return nil, err
	}
	shift := &Invocation{fleet: f}
	// A detached HEAD only matters to a result that has no branch on record.
	shift.branch, _ = f.depot.Branch(ctx)
	if len(names.Targets) > 0 || names.Method != "" {
		shift.scope = map[string]bool{}
		for _, record := range named {
			shift.scope[record.Key()] = true
		}
	}
	var budget app.Budget
	if i := slices.IndexFunc(named, func(r workflows.Record) bool { return r.Status == model.Pending }); i >= 0 && settings.Terms.Capped() {
		budget = f.newBudget(ctx, *named[i].Plan)
	}
	if err := shift.begin(ctx, settings, budget); err != nil {
		return nil, err
	}
	if shift.scope == nil {
		if err := shift.sendLeftovers(ctx); err != nil {
			return nil, err
		}
	}
	return shift, shift.call(ctx, model.Pending, model.Running)
}

func (s *Invocation) begin(ctx context.Context, settings app.Settings, budget app.Budget) error {
	f := s.fleet
	cleared, err := f.outOfAttention(ctx)
	if err != nil {
		return err
	}
	busy := len(f.pick(func(r workflows.Record) bool { return r.Called || r.Status == model.Running })) > 0
	control, err := f.board.Tell(ctx, workflows.News{Cleared: cleared, Begin: &workflows.Beginning{Settings: settings, Budget: budget, Busy: busy}})
	if err != nil {
		return err
	}
	if control.Settings.Terms.Capped() && !settings.Terms.Capped() {
		f.note("note: the caps of the work under way stay in force; name a cap to replace them")
	}
	s.number = control.Shift
	s.control.Store(&control)
	return nil
}

// outOfAttention lists the runs that pause the fleet although they have been acknowledged.
func (f *Fleet) outOfAttention(ctx context.Context) (cleared []string, err error) {
	control, err := f.board.Control(ctx)
	if err != nil {
		return nil, err
	}
	for run, key := range control.Attention {
		record, err := f.board.Record(ctx, key)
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

func (s *Invocation) covers(r workflows.Record) bool { return s.scope == nil || s.scope[r.Key()] }

// call asks for the shift's targets with one of these statuses that it has not asked for yet.
func (s *Invocation) call(ctx context.Context, statuses ...model.Status) error {
	f := s.fleet
	records := f.pick(func(r workflows.Record) bool { return r.Status.In(statuses) && r.Invocation < s.number && s.covers(r) })
	if err := f.addPriors(ctx, records); err != nil {
		return err
	}
	return each(ctx, records, func(ctx context.Context, r workflows.Record) error {
		return f.change(ctx, r, workflows.Command{Verb: workflows.Call, Shift: s.number, Prior: &r.Prior})
	})
}

// due reports whether the shift has a result to integrate for a record.
func (s *Invocation) due(r workflows.Record) bool {
	if _, refused := s.fleet.refused[r.ResultRun()]; r.Tree == "" || refused {
		return false
	}
	_, wanted := r.Want(s.fleet.clone)
	return wanted || (r.Integration == model.Waiting || r.Integration == model.Refused) && !s.withholds && s.covers(r)
}

// Run follows the targets until none can go further. When drain is closed it
// pauses the fleet and waits for the runs at work. When ctx ends it leaves them going.
func (s *Invocation) Run(ctx context.Context, drain <-chan struct{}) error {
	err := s.follow(ctx, drain)
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (s *Invocation) follow(ctx context.Context, drain <-chan struct{}) error {
	f := s.fleet
	if hosts, err := f.board.HasHosts(ctx); err == nil && !hosts && len(f.pick(func(r workflows.Record) bool { return r.Called })) > 0 {
		f.note("waiting for a host: run `drover-fleet worker` in a clone on each")
	}
	for {
		began := time.Now()
		if err := f.glance(ctx); err != nil {
			return err
		}
		listing := time.Since(began)
		over, err := s.step(ctx)
		if err != nil {
			return err
		}
		if over {
			return s.finish(ctx)
		}
		select {
		// However huge the fleet, listing it takes at most half the time.
		case <-time.After(max(shortestRest, min(restFactor*time.Since(began), longestRest), listing)):
		case <-ctx.Done():
			return nil
		case <-drain:
			drain = nil
			if _, err := f.board.Tell(ctx, workflows.News{Drain: model.Signalled}); err != nil {
				return err
			}
		}
	}
}

// step acts on what is known, and reports whether there is nothing left to wait for.
func (s *Invocation) step(ctx context.Context) (over bool, err error) {
	f := s.fleet
	control, err := f.board.Control(ctx)
	if err != nil {
		return false, err
	}
	s.control.Store(&control)
	// What the operator has retried or acknowledged meanwhile is taken up at once.
	if s.number >= control.Floor {
		if err := s.call(ctx, model.Pending); err != nil {
			return false, err
		}
	}
	if err := f.integrate(ctx, f.pick(s.due), s.branch, false); err != nil {
		return false, err
	}
	s.report(control)
	if !s.atRest(control) {
		return false, nil
	}
	if s.pausedSince.IsZero() && s.silentSince.IsZero() {
		return true, nil
	}
	err = f.survey(ctx)
	return s.atRest(control), err
}

func (s *Invocation) atRest(control workflows.Control) bool {
	var called, running, silent bool
	s.fleet.pick(func(r workflows.Record) bool {
		if active := r.Called || r.Status == model.Running; active && s.covers(r) {
			called = called || r.Called && !r.Unreachable
			running = running || r.Status == model.Running && !r.Unreachable
			silent = silent || r.Unreachable
		}
		return false
	})
	paused := control.Pause(time.Now()) != "" || s.number < control.Floor
	pauseSettled := lasted(&s.pausedSince, paused, pauseSettles)
	gaveUp := lasted(&s.silentSince, silent && !running, hostPatience)
	return !running && (!called || pauseSettled) && (!silent || gaveUp || pauseSettled)
}

// lasted reports whether a condition has held for long enough.
func lasted(since *time.Time, holds bool, enough time.Duration) bool {
	if !holds {
		*since = time.Time{}
		return false
	}
	*since = cmp.Or(*since, time.Now())
	return time.Since(*since) >= enough
}

// report tells the operator what has changed.
func (s *Invocation) report(control workflows.Control) {
	f := s.fleet
	first := s.shown == nil
	if first {
		s.shown = map[string]standing{}
	}
	news := f.pick(func(r workflows.Record) bool {
		view := f.view(control.Shown(r))
		now, key := standing{view.Status, view.Code}, r.Key()
		if s.shown[key] == now || !s.covers(r) {
			return false
		}
		s.shown[key] = now
		return !first && now != standing{status: model.Pending} || now.status == model.Running
	})
	for _, record := range news {
		f.observe(app.Event{Target: new(f.view(control.Shown(record)))})
	}
	var notes []string
	if pause := control.Pause(time.Now()); pause != "" {
		notes = append(notes, "paused: "+pause)
	}
	for _, held := range control.Holds {
		notes = append(notes, held.Hold.String())
	}
	for _, note := range notes {
		if !slices.Contains(s.told, note) {
			f.note("%s", note)
		}
	}
	s.told = notes
}

// finish offers refused results once more, since the cause may have passed.
func (s *Invocation) finish(ctx context.Context) error {
	f := s.fleet
	f.mu.Lock()
	clear(f.refused)
	f.mu.Unlock()
	err := f.integrate(ctx, f.pick(s.due), s.branch, false)
	if !s.withholds {
		err = errors.Join(err, f.integrateLeft(ctx, s.branch))
	}
	s.report(*s.control.Load())
	return err
}

// Summary is where the shift's targets stand. It may be called while Run is at work.
func (s *Invocation) Summary() model.Summary {
	summary := s.fleet.summary(s.fleet.pick(s.covers), *s.control.Load())
	summary.Skipped = s.skipped
	return summary
}

// Ending is Summary once Run has returned, checked against Git.
func (s *Invocation) Ending(ctx context.Context) (model.Summary, error) {
	standard := health.Requested
	if s.scope == nil {
		standard = health.Committed
	}
	return s.fleet.local.Checked(ctx, s.Summary(), standard)
}

// Tidy pushes the branch if asked to, and removes the refs that origin then no longer needs.
func (s *Invocation) Tidy(ctx context.Context, push bool) error {
	return s.fleet.tidy(ctx, s.branch, push)
}

func (f *Fleet) tidy(ctx context.Context, branch string, push bool) error {
	if push {
		if branch == "" {
			return errors.New("--push needs a branch, and HEAD is detached")
		}
		if err := f.depot.Git().PushBranch(ctx, branch); err != nil {
			return fmt.Errorf("%w\nthe results are committed here; run `git pull`, then `git push`", err)
		}
	}
	if branch != "" {
		if err := f.depot.DropArchive(ctx, f.clone, branch); err != nil {
			f.note("note: refs under refs/drover/ stay on origin until the next command: %v", err)
		}
	}
	return nil
}
