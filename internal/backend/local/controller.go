package local

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local/store"
	"github.com/drover-cli/drover/internal/engine/ledger"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/lease"
	"github.com/drover-cli/drover/internal/sys/wakeup"
	"github.com/drover-cli/drover/internal/workspace/health"
)

// holdsEvery paces the controller's look at the ledger for holds to report.
const holdsEvery = time.Second

// ControllerConfig is all that a controller knows beyond the records. Detach hands it to another process.
type ControllerConfig struct {
	Settings   app.Settings `json:"Settings"`
	Invocation int64        `json:"Shift"`
	// Scope is the shift whose targets the summary covers, or store.AnyShift.
	Scope   int64 `json:"Scope"`
	Skipped int   `json:"Skipped"`
	// Credentials came in the targets' locators, by identity. They are never recorded.
	Credentials map[string]string `json:"Credentials"`
	// IntegratedFirst has the runs whose publications were offered before intake.
	IntegratedFirst map[string]bool `json:"IntegratedFirst"`
}

// Controller holds the workspace's lock and works through one shift.
type Controller struct {
	ControllerConfig
	// Notes are for the operator, from intake.
	Notes []string

	queue   *Queue
	records *store.Store
	lock    *lease.Lease
	results *sharedResults
	// republished says that intake has just looked for results that left their branch.
	republished bool

	// The rest belongs to Run's goroutine.
	observe    func(app.Event)
	slots      map[int]model.Run
	callOff    map[int]context.CancelCauseFunc
	ended      chan claimEnd
	integrator *integrator
	notifier   *app.Notifier
	breaker    model.Breaker
	budget     app.Budget
	// budgetSeeded says that budget has taken in the method's earlier results.
	budgetSeeded bool
	holds        map[string]time.Time
	// doubted has the runs in slots that are known to be in doubt.
	doubted map[string]bool
	// paused is why no more runs are claimed in this shift.
	paused string
	// faults are errors of the controller's own, reported when it has drained.
	faults error
}

type claimEnd struct {
	slot    int
	receipt model.Receipt
	// err is set if the run was left going.
	err error
}

func (q *Queue) newController(lock *lease.Lease, records *store.Store, charter ControllerConfig) *Controller {
	return &Controller{
		ControllerConfig: charter, queue: q, records: records, lock: lock, results: &sharedResults{workspace: q.Workspace},
		slots: map[int]model.Run{}, ended: make(chan claimEnd), holds: map[string]time.Time{},
		callOff: map[int]context.CancelCauseFunc{}, doubted: map[string]bool{},
	}
}

// Close gives up the controller's lock.
func (c *Controller) Close() {
	c.results.close()
	c.lock.Leave()
}

// Run works until nothing is left that it may claim. When drain is closed it
// claims no more and lets the runs at work finish. When ctx ends it cancels
// preparation, leaves the runs going and returns. observe is called from several
// goroutines, one at a time.
func (c *Controller) Run(ctx context.Context, drain <-chan struct{}, observe func(app.Event)) error {
	woken, err := wakeup.Listen(c.queue.bellPath())
	if err != nil {
		return err
	}
	defer func() { woken.Close() }()
	c.observe = oneAtATime(observe)
	c.notifier = app.NewNotifier(c.queue.Workspace, c.queue.State, c, c.observe)
	c.integrator = c.startIntegrator(ctx)
	// The records stay usable after ctx ends, for the summary's sake.
	lasting := context.WithoutCancel(ctx)

	var stop <-chan time.Time
	if !c.Settings.StopAt.IsZero() {
		stop = time.After(time.Until(c.Settings.StopAt))
	}
	holds := time.NewTicker(holdsEvery)
	defer holds.Stop()
	c.reconcile(ctx)
	// Whoever added a target and was heard ringing relies on one more look.
	lastCall := func() bool {
		woken.Close()
		if c.fill(ctx, drain); len(c.slots) == 0 {
			return false
		}
		if again, err := wakeup.Listen(c.queue.bellPath()); err != nil {
			c.fault(lasting, err)
		} else {
			woken = again
			c.fill(ctx, drain)
		}
		return true
	}
	for c.fill(ctx, drain); len(c.slots) > 0 || lastCall(); {
		select {
		case end := <-c.ended:
			c.settle(lasting, end)
		case <-woken.Signals:
			c.callOffCancelled()
		case <-stop:
		case <-drain:
			drain = nil
			c.drain(lasting)
		case err := <-c.integrator.failed:
			c.fault(lasting, err)
		case <-holds.C:
			c.reportHolds(lasting)
			// Only the end of a doubt calls for claims.
			wasInDoubt := len(c.doubted) > 0
			if inDoubt := c.noticeDoubts(ctx); inDoubt || !wasInDoubt {
				continue
			}
		}
		c.fill(ctx, drain)
	}
	select {
	case <-drain: // the signal came when no run was at work, or ended the last
		c.pause(lasting, model.Signalled)
	default:
	}
	if err := c.integrator.finish(); err != nil && ctx.Err() == nil {
		c.fault(lasting, err)
	}
	c.reportHolds(lasting)
	if c.Settings.Stage == "" {
		c.notifier.Notify(lasting, app.OnFinished)
	}
	c.notifier.Wait()
	return c.faults
}

// pause stops claims for the rest of the shift. The first reason stands.
func (c *Controller) pause(ctx context.Context, reason string) {
	if c.paused == "" {
		c.paused = reason
		c.observe(app.Event{Note: "paused: " + reason})
		// If the disk is the reason, the summary still has it from memory.
		_ = c.records.Pause(ctx, reason)
	}
}

func (c *Controller) fault(ctx context.Context, err error) {
	halt := model.Gravest(err, model.Because(model.Crashed))
	if halt.Code != model.DiskFault {
		c.faults = errors.Join(c.faults, err)
	}
	c.pause(ctx, halt.Reason)
}

// drain lets the runs at work finish, but not wait out a usage limit. A
// low-level command cancels them instead.
func (c *Controller) drain(ctx context.Context) {
	c.pause(ctx, model.Signalled)
	err := c.queue.Ledger.StopWaiting(ctx, ledger.QueueAccount)
	for _, run := range c.slots {
		if c.Settings.Stage == app.Running && run.Invocation == c.Invocation {
			err = errors.Join(err, c.queue.job(run.ID).Cancel())
		}
	}
	c.callOffCancelled()
	if err != nil {
		c.fault(ctx, err)
	}
}

// Status is where the controller's targets stand. It may be called while Run is at work.
func (c *Controller) Status(ctx context.Context) (model.Summary, error) {
	summary, err := c.queue.summary(ctx, c.records, c.Scope)
	if err != nil {
		return summary, err
	}
	summary.Skipped = c.Skipped
	standard := health.Requested
	if c.Scope == store.AnyInvocation {
		standard = health.Committed
	}
	return c.queue.Checked(ctx, summary, standard)
}

// Summary is Status once Run has returned.
func (c *Controller) Summary(ctx context.Context) (model.Summary, error) {
	summary, err := c.Status(ctx)
	summary.Controlled, summary.Paused = false, cmp.Or(summary.Paused, model.Text(c.paused))
	if c.Settings.Stage != "" {
		summary.Unintegrated = 0
	}
	return summary, err
}
