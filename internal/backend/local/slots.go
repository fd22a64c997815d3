package local

import (
	"cmp"
	"context"
	"time"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/ledger"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/state"
)

// fill claims runs for the free slots.
func (c *Controller) fill(ctx context.Context, drain <-chan struct{}) {
	if c.noticeDoubts(ctx) {
		return
	}
	for ctx.Err() == nil && c.paused == "" && len(c.slots) < c.Settings.Jobs {
		select {
		case <-drain:
			return
		default:
		}
		claimed, err := c.claimNext(ctx)
		if err != nil && ctx.Err() == nil {
			c.fault(ctx, err)
		}
		if !claimed {
			return
		}
	}
}

// claimNext reports whether there may be more to claim.
func (c *Controller) claimNext(ctx context.Context) (bool, error) {
	next, found, err := c.records.Next(ctx, c.Invocation)
	if !found {
		return false, err
	}
	if n, err := c.records.InAttention(ctx); err != nil || n > 0 {
		return false, err
	}
	if stop := c.Settings.StopAt; !stop.IsZero() && !time.Now().Before(stop) {
		c.pause(ctx, "the time given by --stop-after is up")
		return false, nil
	}
	if err := cmp.Or(state.CheckRoom(string(c.queue.State)), state.CheckRoom(c.queue.Workspace.Root)); err != nil {
		c.pause(ctx, err.Error())
		return false, nil
	}
	if ok, halt, err := c.affords(ctx, next); !ok {
		if halt != nil {
			c.pause(ctx, halt.Reason)
		}
		return false, err
	}
	slot := c.freeSlot()
	run, claimed, err := c.records.Claim(ctx, next.ID, slot)
	if claimed {
		c.occupy(ctx, slot, run, reachOf(c.Settings))
	}
	return err == nil, err
}

func (c *Controller) freeSlot() int {
	for slot := 1; ; slot++ {
		if _, taken := c.slots[slot]; !taken {
			return slot
		}
	}
}

// occupy works on a claimed run in a slot.
func (c *Controller) occupy(ctx context.Context, slot int, run model.Run, reach job.Reach) {
	c.slots[slot] = run
	c.observe(app.Event{Target: new(c.queue.view(run))})
	wanted, callOff := context.WithCancelCause(ctx)
	c.callOff[slot] = callOff
	assignment := c.assignment(wanted, run, reach)
	go func() {
		receipt, err := c.queue.job(run.ID).Work(ctx, assignment)
		c.ended <- claimEnd{slot: slot, receipt: receipt, err: err}
	}()
}

// callOffCancelled reaches the cancelled runs that are still being screened, and
// so have neither a keeper nor a child to hear of it.
func (c *Controller) callOffCancelled() {
	for slot, run := range c.slots {
		if c.queue.job(run.ID).Scope().Cancelled() {
			c.callOff[slot](model.ErrCancelled)
		}
	}
}

func (c *Controller) settle(ctx context.Context, end claimEnd) {
	claimed := c.slots[end.slot]
	delete(c.slots, end.slot)
	c.callOff[end.slot](nil)
	if end.err == nil {
		c.collect(ctx, claimed, end.receipt)
	}
	delete(c.doubted, claimed.ID)
}

// collect records a receipt and acts on it. If that fails, the receipt is still
// in the run's folder for the next controller.
func (c *Controller) collect(ctx context.Context, claimed model.Run, receipt model.Receipt) {
	run, err := c.records.Settle(ctx, claimed.ID, receipt)
	if err != nil {
		c.fault(ctx, err)
		return
	}
	c.budget.Note(claimed, run)
	if run.Integration != model.Waiting || run.Status != model.Published || c.Settings.Stage != "" {
		c.observe(app.Event{Target: new(c.queue.view(run))})
	}
	if run.Integration == model.Waiting || run.Plan.Clean != "" {
		c.integrator.offer()
	}
	if run.Status == model.Attention && !c.doubted[run.ID] {
		c.notifier.Notify(ctx, app.OnAttention)
	}
	// Another shift's run that was only waited for is no news about this one.
	if run.Invocation != c.Invocation && run.Code == model.Interrupted {
		return
	}
	reason := c.breaker.Note(model.Ending{
		Identity: run.Target.Identity, Host: run.Target.Host(), Acquired: run.Revision != "",
		Status: receipt.Status, Code: receipt.Code, Reason: receipt.Reason,
	})
	if reason != "" {
		c.pause(ctx, reason)
	}
}

// affords reports whether next may be claimed now. The halt is for a cap that is reached.
func (c *Controller) affords(ctx context.Context, next model.Run) (bool, *model.Halt, error) {
	if !c.Settings.Terms.Capped() {
		return true, nil, nil
	}
	account, err := c.queue.Ledger.Account(ctx, ledger.QueueAccount)
	if halt := account.Exhausted(); err != nil || halt != nil {
		return false, halt, err
	}
	if next.Allocated || len(c.slots) == 0 {
		return true, nil, nil
	}
	if !c.budgetSeeded {
		c.budget.Usual.Add(c.queue.planner().UsualUsage(ctx, *next.Plan))
		c.budgetSeeded = true
	}
	return c.budget.Leaves(account.Terms, len(c.slots)), nil, nil
}
