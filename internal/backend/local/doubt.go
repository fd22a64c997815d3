package local

import (
	"context"
	"fmt"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local/store"
	"github.com/drover-cli/drover/internal/model"
)

// A run can need the operator while some of its workers go on. It stays running
// on record and keeps its slot, and is in attention for all who look.

// noticeDoubts reports whether a run in a slot is in doubt, and tells the operator of each once.
func (c *Controller) noticeDoubts(ctx context.Context) bool {
	for _, run := range c.slots {
		doubt := c.queue.doubts.Of(ctx, c.queue.job(run.ID))
		switch {
		case doubt == nil:
			delete(c.doubted, run.ID)
		case !c.doubted[run.ID]:
			c.doubted[run.ID] = true
			c.observe(app.Event{Note: fmt.Sprintf("paused: %s needs attention: %s", run.Target.Identity, doubt.Reason)})
			c.notifier.Notify(context.WithoutCancel(ctx), app.OnAttention)
		}
	}
	return len(c.doubted) > 0
}

// acknowledge records the operator's word on one run, which may be at work.
func (q *Queue) acknowledge(ctx context.Context, records *store.Store, run model.Run, useAnswer bool) error {
	j := q.job(run.ID)
	if run.Status != model.Running {
		if err := j.Acknowledge(ctx, run.Plan.Drover, useAnswer); err != nil {
			return err
		}
		return records.Acknowledge(ctx, run.ID)
	}
	if err := j.AcknowledgeAtWork(ctx, run.Plan.Drover, useAnswer); err != nil {
		return err
	}
	// A child that has ended meanwhile has not seen the operator's word.
	receipt, ended := j.Receipt(run.Entry)
	if !ended || receipt.Status != model.Attention {
		return nil
	}
	if _, err := records.Settle(ctx, run.ID, receipt); err != nil {
		return err
	}
	return records.Acknowledge(ctx, run.ID)
}
