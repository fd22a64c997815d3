package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/worker"

	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
)

func hostKey(host string) string { return "hosts/" + host }

// ServeHost has this process answer what AskHost sends to a host, until stop is called.
func (c *Client) ServeHost(
	ctx context.Context, host string, answer func(context.Context, []byte) ([]byte, error),
) (stop func(), err error) {
	query := func(request []byte) ([]byte, error) {
		answering, cancel := context.WithTimeout(ctx, workflows.Silence)
		defer cancel()
		return answer(answering, request)
	}
	queue := c.id(hostKey(host))
	serving := worker.New(c.Client, queue, workflowWorkerOptions(2))
	workflows.RegisterHost(serving, query)
	if err := serving.Start(); err != nil {
		return nil, fmt.Errorf("serve this host's evidence: %w", err)
	}
	if _, err := c.start(ctx, hostKey(host), queue, workflows.HostWorkflow, host); err != nil {
		serving.Stop()
		return nil, err
	}
	return serving.Stop, nil
}

// AskHost sends a request to a host's worker. Unlike the other calls, it does not wait out an outage.
func (c *Client) AskHost(ctx context.Context, host string, request []byte) ([]byte, error) {
	asking, cancel := context.WithTimeout(ctx, workflows.Silence+time.Second)
	defer cancel()
	encoded, err := c.Client.QueryWorkflow(asking, c.id(hostKey(host)), "", workflows.HostQuery, request)
	_, noWorker := errors.AsType[*serviceerror.FailedPrecondition](err)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case notFound(err):
		return nil, fmt.Errorf("its host %s runs an older drover-fleet; restart the worker there with this release", host)
	case noWorker || temporary(err):
		return nil, fmt.Errorf("its host %s is unreachable, and the evidence is kept there; start the worker on it", host)
	default:
		return nil, fmt.Errorf("ask its host %s: %w", host, err)
	}
	var answer []byte
	if err := encoded.Get(&answer); err != nil {
		return nil, fmt.Errorf("read the answer of %s: %w", host, err)
	}
	return answer, nil
}
