package local

import (
	"cmp"
	"context"
	"fmt"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local/store"
	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/ledger"
	"github.com/drover-cli/drover/internal/model"
)

// Start becomes the workspace's controller, for the intake's targets.
func (q *Queue) Start(ctx context.Context, in app.Intake, settings app.Settings) (*Controller, error) {
	if q.Controlled() {
		return nil, app.ErrControlled
	}
	defer q.State.HoldPins(ctx)()
	enrolled, err := q.check(ctx, in, settings.Terms)
	if err != nil {
		enrolled, err = q.checkRecovery(ctx, in, settings.Terms, err)
	}
	if err != nil {
		return nil, err
	}
	settings.Jobs, settings.Trial = cmp.Or(settings.Jobs, app.DefaultJobs), in.Selection.Uncommitted
	return q.control(ctx, settings, func(c *Controller) error {
		if enrolled.plan.Drover, err = q.State.PinSelf(); err != nil {
			return err
		}
		if err := enrolled.findForced(ctx, c.records); err != nil {
			return err
		}
		if err := q.collectEndedIf(ctx, c.records, enrolled.outdates); err != nil {
			return err
		}
		if err := c.integrateFirst(ctx, enrolled); err != nil {
			return err
		}
		err := c.beginShift(ctx, func(tx *store.Tx) error { return enrolled.record(tx, c.Invocation) })
		c.Scope, c.Skipped = c.Invocation, len(in.Targets)-len(enrolled.candidates)
		c.Notes = append(c.Notes, enrolled.notes...)
		for _, t := range in.Targets {
			if t.Credential != "" {
				c.Credentials[t.Identity] = t.Credential
			}
		}
		return err
	})
}

// Resume becomes the workspace's controller, for the named targets or method, or else for all.
func (q *Queue) Resume(ctx context.Context, names app.Names, settings app.Settings) (*Controller, error) {
	return q.control(ctx, settings, func(c *Controller) error {
		var runs []model.Run
		if len(names.Targets) > 0 || names.Method != "" {
			var err error
			if runs, err = q.choose(ctx, names); err != nil {
				return err
			}
			if len(runs) == 0 {
				return fmt.Errorf("no target is recorded under the method %q; `drover status` lists them", names.Method)
			}
		}
		return c.beginShift(ctx, func(tx *store.Tx) error {
			if err := c.assign(tx, runs); err != nil || !capped(settings.Terms) {
				return err
			}
			plans, err := tx.Plans(c.Invocation)
			for i := 0; err == nil && i < len(plans); i++ {
				err = CheckProfiles(ctx, plans[i].Method, settings.Terms)
			}
			return err
		})
	})
}

func (c *Controller) assign(tx *store.Tx, named []model.Run) error {
	if len(named) == 0 {
		c.Scope = store.AnyInvocation
		return tx.AssignUnfinished(c.Invocation)
	}
	c.Scope = c.Invocation
	for _, run := range named {
		if err := tx.Assign(run, c.Invocation); err != nil {
			return err
		}
	}
	return nil
}

// control takes the controller's lock and has begin start the shift.
func (q *Queue) control(ctx context.Context, settings app.Settings, begin func(*Controller) error) (*Controller, error) {
	held, records, err := q.lock(ctx)
	if err != nil {
		return nil, err
	}
	c := q.newController(held, records, ControllerConfig{Settings: settings, Credentials: map[string]string{}, IntegratedFirst: map[string]bool{}})
	if err := begin(c); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Controller) beginShift(ctx context.Context, enrol func(*store.Tx) error) error {
	err := c.records.Intake(ctx, func(tx *store.Tx) error {
		shift, err := tx.BeginInvocation(c.Settings.Jobs)
		if err != nil {
			return err
		}
		c.Invocation, c.Settings.Jobs = shift.Number, cmp.Or(shift.Jobs, app.DefaultJobs)
		return enrol(tx)
	})
	if err != nil {
		return err
	}
	return c.queue.Ledger.Begin(ctx, ledger.QueueAccount, c.Settings.Terms)
}

// integrateFirst commits the publications that the intake's targets still have,
// so that none is paid for and then superseded unseen.
func (c *Controller) integrateFirst(ctx context.Context, e *enrolment) error {
	if c.Settings.Stage != "" || e.plan.NoIntegrate {
		return nil
	}
	if err := c.queue.republishLeft(ctx, c.records); err != nil {
		return err
	}
	c.republished = true
	published := map[string]model.Run{}
	for run, err := range c.records.List(ctx, store.AnyInvocation, model.Published) {
		if err != nil {
			return err
		}
		if run.Plan.Method.Name == e.plan.Method.Name && !run.Plan.Method.Trial {
			published[run.Target.Identity] = run
		}
	}
	var due []model.Run
	e.integratedFirst = map[string]bool{}
	for _, candidate := range e.candidates {
		if run, ok := published[candidate.Target.Identity]; ok {
			due = append(due, run)
			c.IntegratedFirst[run.ResultRun()] = true
			// A result that was committed before has finished its command, so --force now asks for another.
			e.integratedFirst[run.ResultRun()] = run.Commit == ""
		}
	}
	if len(due) == 0 {
		return nil
	}
	return c.queue.integrateNow(ctx, c.records, due, e.plan.Force)
}

func reachOf(s app.Settings) job.Reach {
	if s.Stage == app.Preparing {
		return job.PrepareOnly
	}
	return job.ToTheEnd
}
