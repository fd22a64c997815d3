package cluster

import (
	"context"
	"errors"
	"fmt"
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
	request := &workflowservice.PollActivityTaskQueueRequest{
		Namespace: c.namespace,
		Identity:  host,
		TaskQueue: &taskqueue.TaskQueue{Name: c.Queue, Kind: enums.TASK_QUEUE_KIND_NORMAL},
	}
	task, err := retrying(ctx, c, func() (*workflowservice.PollActivityTaskQueueResponse, error) {
		polling, cancel := context.WithTimeout(ctx, 70*time.Second)
		defer cancel()
		return c.Client.WorkflowService().PollActivityTaskQueue(polling, request)
	})
	if err != nil {
		return Offer{}, false, fmt.Errorf("wait for a target: %w", err)
	}
	offer.token = task.GetTaskToken()
	if len(offer.token) == 0 {
		return Offer{}, false, nil
	}
	if err := converter.GetDefaultDataConverter().FromPayloads(task.GetInput(), &offer.Claim); err != nil {
		return Offer{}, false, fmt.Errorf("read an offered target: %w", err)
	}
	return offer, true, nil
}

// Answer gives an offer its placement.
func (c *Client) Answer(ctx context.Context, offer Offer, placement workflows.Placement) error {
	if err := c.Client.CompleteActivity(ctx, offer.token, placement, nil); err != nil {
		return fmt.Errorf("accept run %s: %w", offer.Run, err)
	}
	return nil
}

// Decline has an offer made again, to any host.
func (c *Client) Decline(ctx context.Context, offer Offer) error {
	if err := c.Client.CompleteActivity(ctx, offer.token, nil, errors.New("the host has no room now")); err != nil {
		return fmt.Errorf("decline run %s: %w", offer.Run, err)
	}
	return nil
}

// HasHosts reports whether any host has lately asked for an offer.
func (c *Client) HasHosts(ctx context.Context) (bool, error) {
	described, err := c.Client.DescribeTaskQueue(ctx, c.Queue, enums.TASK_QUEUE_TYPE_ACTIVITY)
	if err != nil {
		return false, fmt.Errorf("look for hosts: %w", err)
	}
	return len(described.GetPollers()) > 0, nil
}
