package node

import (
	"context"

	"github.com/drover-cli/drover/internal/app/sharing"
	"github.com/drover-cli/drover/internal/backend/fleet/origin"
	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/engine/answers"
	"github.com/drover-cli/drover/internal/model"
)

// A target's next run may land on any host, so its answers can go through origin as its results do.
// A failure is only noted: it can cost a launch, and never a result.

func (n *node) exchange() sharing.Exchange {
	return sharing.Exchange{Workspace: n.Origin.Workspace, Store: answers.In(n.State.Root())}
}

// pullAnswers comes before a run begins.
func (n *node) pullAnswers(ctx context.Context, order model.Order) {
	if order.Plan.Force && len(order.Plan.Finishes) == 0 {
		return
	}
	_, err := n.exchange().Pull(ctx, order.Target.Identity)
	if err != nil && ctx.Err() == nil {
		n.note("%s runs without the answers of other hosts: %v", order.Target.Identity, err)
	}
}

// pushAnswers comes after a claim, however it ended.
func (n *node) pushAnswers(ctx context.Context, record workflows.Record) {
	if !n.ShareAnswers {
		return
	}
	err := n.tryPushAnswers(ctx, record)
	if err != nil && ctx.Err() == nil {
		n.note("the answers about %s stay on this host: %v", record.Target.Identity, err)
	}
}

func (n *node) tryPushAnswers(ctx context.Context, record workflows.Record) error {
	out, err := n.exchange().Collect([]model.Run{record.Run})
	if err != nil || out.Empty() {
		return err
	}
	// This clone's own branch may be far behind origin's.
	if err := n.Origin.CheckFilters(ctx, destination(record), out.Layout); err != nil {
		return err
	}
	_, err = n.exchange().Push(ctx, out)
	return err
}

func destination(record workflows.Record) origin.Destination {
	plan := record.Plan
	return origin.Destination{Branch: plan.Branch, Path: record.Order().ResultPath(), Commit: plan.Method.Commit}
}
