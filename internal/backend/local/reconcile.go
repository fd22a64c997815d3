package local

import (
	"context"
	"log/slog"

	"github.com/drover-cli/drover/internal/backend/local/store"
	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/model"
)

// reconcile takes over the runs that an earlier controller left running, before
// anything new is claimed. Those that have ended are collected, those in doubt
// go to attention, and those still alive are adopted and take up slots. An
// interrupted one goes on by replay if it is among this invocation's targets.
func (c *Controller) reconcile(ctx context.Context) {
	left, err := store.Collect(c.records.List(ctx, store.AnyInvocation, model.Running))
	if err != nil {
		c.fault(ctx, err)
		return
	}
	var interrupted []model.Run
	for _, run := range left {
		if c.queue.job(run.ID).Alive() {
			c.adopt(ctx, run)
			continue
		}
		receipt := c.queue.finalReceipt(ctx, run)
		if receipt.Code == model.Interrupted && run.Invocation == c.Invocation {
			interrupted = append(interrupted, run)
			continue
		}
		c.collectLeftover(ctx, run, receipt)
	}
	// Those that are alive have taken their slots by now.
	for _, run := range interrupted {
		if len(c.slots) < c.Settings.Jobs && c.queue.job(run.ID).Allocated() {
			c.adopt(ctx, run)
		} else {
			c.collectLeftover(ctx, run, c.queue.finalReceipt(ctx, run))
		}
	}
}

func (c *Controller) adopt(ctx context.Context, run model.Run) {
	slog.Debug("adopt a run", "run", run.ID, "target", run.Target.Identity)
	reach := job.WaitOnly
	if run.Invocation == c.Invocation {
		reach = reachOf(c.Settings)
	}
	slot := run.Slot
	if _, taken := c.slots[slot]; taken {
		slot = c.freeSlot()
	}
	c.occupy(ctx, slot, run, reach)
}

// collectLeftover is collect for a run that ended under an earlier controller.
// If it merely had to wait, then that invocation's cap or hold was the reason, and
// this one may claim it again.
func (c *Controller) collectLeftover(ctx context.Context, run model.Run, receipt model.Receipt) {
	if receipt.Status != model.Pending {
		c.collect(ctx, run, receipt)
		return
	}
	if err := c.records.Requeue(ctx, run.ID, receipt); err != nil {
		c.fault(ctx, err)
	}
}

// finalReceipt is the receipt of a running run that has no process left.
func (q *Queue) finalReceipt(ctx context.Context, run model.Run) model.Receipt {
	receipt, ended := q.job(run.ID).Receipt(run.Entry)
	if !ended {
		receipt = q.job(run.ID).Interrupted(ctx, run.Plan.Drover)
		receipt.Entry = run.Entry
	}
	return receipt
}

// observe is a run as it really stands, which after its controller's death may
// be further than the records say. It changes nothing.
func (q *Queue) observe(ctx context.Context, run model.Run) model.Run {
	if run.Status != model.Running {
		return run
	}
	if j := q.job(run.ID); q.Controlled() || j.Alive() {
		used := j.Progress().Usage
		if used.KnownUSD > run.Usage.KnownUSD || used.KnownTokens() > run.Usage.KnownTokens() || used.CostUnknown {
			run.Usage = used
		}
		return run.Doubted(q.doubts.Of(ctx, j))
	}
	return run.Ending(q.finalReceipt(ctx, run))
}

// collectEnded records the end of every run that outlived its controller. One
// that was only interrupted is left for a controller to carry on.
func (q *Queue) collectEnded(ctx context.Context, records *store.Store) error {
	return q.collectEndedIf(ctx, records, func(model.Run) bool { return true })
}

func (q *Queue) collectEndedIf(ctx context.Context, records *store.Store, wanted func(model.Run) bool) error {
	running, err := store.Collect(records.List(ctx, store.AnyInvocation, model.Running))
	if err != nil {
		return err
	}
	for _, run := range running {
		if !wanted(run) || q.job(run.ID).Alive() {
			continue
		}
		receipt := q.finalReceipt(ctx, run)
		if receipt.Status == model.Pending {
			continue
		}
		if _, err := records.Settle(ctx, run.ID, receipt); err != nil {
			return err
		}
	}
	return nil
}
