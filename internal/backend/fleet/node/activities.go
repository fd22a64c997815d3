package node

import (
	"context"
	"errors"

	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/session"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// work waits for a claim to end. The run does not depend on it.
func (n *node) work(ctx context.Context, given workflows.Claim) (workflows.Delivery, error) {
	defer heartbeat(ctx)()
	c := n.take(given)
	c.waiters.Add(1)
	defer c.waiters.Add(-1)
	select {
	case <-c.done:
		return c.delivery, nil
	case <-ctx.Done():
		return workflows.Delivery{}, ctx.Err()
	}
}

func (n *node) greet(context.Context, workflows.Claim) error { return nil }

func (n *node) cancel(_ context.Context, given workflows.Claim) error {
	n.mu.Lock()
	c := n.claims[claimID{given.Run, given.Entry}]
	n.mu.Unlock()
	if c == nil {
		return errors.New("the claim has not arrived yet")
	}
	return c.cancel()
}

func (n *node) acknowledge(ctx context.Context, c workflows.Claim) error {
	defer heartbeat(ctx)()
	j := job.At(n.State, c.Run)
	order, _, err := durable.ReadJSON[model.Order](j.OrderPath())
	if err != nil {
		return err
	}
	if c.AtWork {
		return j.AcknowledgeAtWork(ctx, order.Plan.Drover, c.UseAnswer)
	}
	return j.Acknowledge(ctx, order.Plan.Drover, c.UseAnswer)
}

func (n *node) clean(ctx context.Context, c workflows.Claim) error {
	if c.Clean == model.RemoveAll {
		sessions := session.In(n.State)
		defer sessions.Close()
		if err := sessions.Forget(ctx, c.Run); err != nil {
			return err
		}
	}
	return job.At(n.State, c.Run).Remove(c.Clean)
}
