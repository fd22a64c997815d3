package cluster

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"

	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
)

// Offer is a target that waits for any host. Unless it is answered, it is offered again.
type Offer struct {
	workflows.Claim
	token []byte
}

// NextOffer waits up to a minute for an offer. The SDK's worker would take
// offers ahead of time, where a host must take one only when it has room.
func (c *Client) NextOffer(ctx context.Context, host string) (offer Offer, found bool, err error) {
	err = c.retry(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, 70*time.Second)
		defer cancel()
		task, err := c.Client.WorkflowService().PollActivityTaskQueue(ctx, &workflowservice.PollActivityTaskQueueRequest{
			Namespace: c.namespace, Identity: host, TaskQueue: &taskqueue.TaskQueue{Name: c.Queue, Kind: enums.TASK_QUEUE_KIND_NORMAL},
		})
		if offer.token = task.GetTaskToken(); len(offer.token) == 0 {
			return err
		}
		found = true
		return converter.GetDefaultDataConverter().FromPayloads(task.GetInput(), &offer.Claim)
	})
	return offer, found && err == nil, err
}

// Answer gives an offer its placement.
func (c *Client) Answer(ctx context.Context, offer Offer, placement workflows.Placement) error {
	return c.Client.CompleteActivity(ctx, offer.token, placement, nil)
}

// Decline has an offer made again, to any host.
func (c *Client) Decline(ctx context.Context, offer Offer) error {
	return c.Client.CompleteActivity(ctx, offer.token, nil, errors.New("the host has no room now"))
}

// HasHosts reports whether any host has lately asked for an offer.
func (c *Client) HasHosts(ctx context.Context) (bool, error) {
	described, err := c.Client.DescribeTaskQueue(ctx, c.Queue, enums.TASK_QUEUE_TYPE_ACTIVITY)
	return len(described.GetPollers()) > 0, err
}
