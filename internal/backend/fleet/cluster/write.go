package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
)

// start reports false if the workflow is there already.
func (c *Client) start(ctx context.Context, key, queue, workflow string, state any) (started bool, err error) {
	options := client.StartWorkflowOptions{
		ID:                                       c.id(key),
		TaskQueue:                                queue,
		Memo:                                     map[string]any{workflows.Memo: state},
		WorkflowExecutionErrorWhenAlreadyStarted: true,
		WorkflowTaskTimeout:                      taskTimeout,
	}
	_, err = retrying(ctx, c, func() (client.WorkflowRun, error) {
		return c.Client.ExecuteWorkflow(ctx, options, workflow, state)
	})
	if temporal.IsWorkflowExecutionAlreadyStartedError(err) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("start the workflow %s: %w", options.ID, err)
	}
	return true, nil
}

// update is applied once for an id, within one run of the workflow.
func (c *Client) update(ctx context.Context, key, id string, change, state any) error {
	// With every host down, someone still has to run the workflow. If this fails, a host will.
	help := time.AfterFunc(helpAfter, func() { _ = c.Serve() })
	defer help.Stop()
	options := client.UpdateWorkflowOptions{
		WorkflowID:   c.id(key),
		UpdateID:     id,
		UpdateName:   workflows.Update,
		Args:         []any{change},
		WaitForStage: client.WorkflowUpdateStageCompleted,
	}
	err := c.retry(ctx, func() error {
		handle, err := c.Client.UpdateWorkflow(ctx, options)
		if err != nil {
			return fmt.Errorf("change the workflow %s: %w", options.WorkflowID, err)
		}
		if err := handle.Get(ctx, state); err != nil {
			return fmt.Errorf("change the workflow %s: %w", options.WorkflowID, err)
		}
		return nil
	})
	if refusal, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return errors.New(refusal.Message())
	}
	return err
}

// Submit records a target, or offers a new run to the workflow that it has already.
func (c *Client) Submit(ctx context.Context, fresh workflows.Record) (workflows.Record, error) {
	started, err := c.start(ctx, fresh.Key(), c.Queue, workflows.TargetWorkflow, fresh)
	if started || err != nil {
		return fresh, err
	}
	return c.Change(ctx, fresh.Key(), workflows.Command{Verb: workflows.Submit, Fresh: &fresh})
}

// Change returns a target's record after a command.
func (c *Client) Change(
	ctx context.Context, key string, command workflows.Command,
) (record workflows.Record, err error) {
	err = c.update(ctx, key, rand.Text(), command, &record)
	return record, err
}

// Tell returns the fleet-wide state after news.
func (c *Client) Tell(ctx context.Context, news workflows.News) (control workflows.Control, err error) {
	id := rand.Text()
	err = c.update(ctx, controlKey, id, news, &control)
	if !notFound(err) {
		return control, err
	}
	if _, err := c.start(ctx, controlKey, c.Queue, workflows.ControlWorkflow, workflows.Control{}); err != nil {
		return control, err
	}
	err = c.update(ctx, controlKey, id, news, &control)
	return control, err
}
