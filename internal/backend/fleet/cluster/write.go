package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
)

// start reports false if the workflow is there already.
func (c *Client) start(ctx context.Context, key, queue, workflow string, state any) (started bool, err error) {
	err = c.retry(ctx, func() error {
		_, err := c.Client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
			ID: c.id(key), TaskQueue: queue, Memo: map[string]any{workflows.Memo: state},
			WorkflowExecutionErrorWhenAlreadyStarted: true, WorkflowTaskTimeout: taskTimeout,
		}, workflow, state)
		return err
	})
	if temporal.IsWorkflowExecutionAlreadyStartedError(err) {
		return false, nil
	}
	return err == nil, err
}

// update is applied once for an id, within one run of the workflow.
func (c *Client) update(ctx context.Context, key, id string, change, state any) error {
	// With every host down, someone still has to run the workflow. If this fails, a host will.
	defer time.AfterFunc(helpAfter, func() { _ = c.Serve() }).Stop()
	err := c.retry(ctx, func() error {
		handle, err := c.Client.UpdateWorkflow(ctx, client.UpdateWorkflowOptions{
			WorkflowID: c.id(key), UpdateID: id, UpdateName: workflows.Update, Args: []any{change}, WaitForStage: client.WorkflowUpdateStageCompleted,
		})
		if err != nil {
			return err
		}
		return handle.Get(ctx, state)
	})
	if refusal, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return errors.New(refusal.Message())
	}
	return err
}

// Submit records a target, or offers a new run to the workflow that it has already.
func (c *Client) Submit(ctx context.Context, fresh workflows.Record) (workflows.Record, error) {
	if started, err := c.start(ctx, fresh.Key(), c.Queue, workflows.TargetWorkflow, fresh); started || err != nil {
		return fresh, err
	}
	return c.Change(ctx, fresh.Key(), workflows.Command{Verb: workflows.Submit, Fresh: &fresh})
}

// Change returns a target's record after a command.
func (c *Client) Change(ctx context.Context, key string, command workflows.Command) (record workflows.Record, err error) {
	err = c.update(ctx, key, rand.Text(), command, &record)
	return record, err
}

// Tell returns the fleet-wide state after news.
func (c *Client) Tell(ctx context.Context, news workflows.News) (control workflows.Control, err error) {
	id := rand.Text()
	if err = c.update(ctx, controlKey, id, news, &control); notFound(err) {
		if _, err = c.start(ctx, controlKey, c.Queue, workflows.ControlWorkflow, workflows.Control{}); err == nil {
			err = c.update(ctx, controlKey, id, news, &control)
		}
	}
	return control, err
}
