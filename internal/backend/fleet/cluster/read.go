package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"

	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
)

func decode(memo *common.Memo, state any) error {
	return converter.GetDefaultDataConverter().FromPayload(memo.GetFields()[workflows.Memo], state)
}

// Describe is the server's own account of one of the fleet's workflows.
func (c *Client) Describe(ctx context.Context, key string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	return c.Client.WorkflowService().DescribeWorkflowExecution(ctx, &workflowservice.DescribeWorkflowExecutionRequest{
		Namespace: c.namespace, Execution: &common.WorkflowExecution{WorkflowId: c.id(key)},
	})
}

// read also returns how long the workflow has had news that no worker has taken in.
func (c *Client) read(ctx context.Context, key string, state any) (behind time.Duration, err error) {
	err = c.retry(ctx, func() error {
		described, err := c.Describe(ctx, key)
		info := described.GetWorkflowExecutionInfo()
		switch {
		case notFound(err):
			return ErrUnknown
		case err != nil:
			return err
		case info.GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_RUNNING && info.GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW:
			return ErrUnknown
		}
		if task := described.GetPendingWorkflowTask(); task != nil {
			behind = time.Since(task.GetScheduledTime().AsTime())
		}
		return decode(info.GetMemo(), state)
	})
	return behind, err
}

// Record reads a target's record as it is now.
func (c *Client) Record(ctx context.Context, key string) (record workflows.Record, err error) {
	_, err = c.read(ctx, key, &record)
	return record, err
}

// Settled is Record for an operator. With every host down no one has told the
// workflow that its host is silent, so this process runs it for a moment.
func (c *Client) Settled(ctx context.Context, key string) (workflows.Record, error) {
	for began, helping := time.Now(), false; ; time.Sleep(retryEvery / 5) {
		var record workflows.Record
		behind, err := c.read(ctx, key, &record)
		if err != nil || behind == 0 || !helping && behind < helpAfter || time.Since(began) > taskTimeout {
			return record, err
		}
		if helping = true; c.Serve() != nil {
			return record, nil
		}
	}
}

// Control reads the fleet-wide state as it is now. A new fleet's is empty.
func (c *Client) Control(ctx context.Context) (control workflows.Control, err error) {
	if _, err = c.read(ctx, controlKey, &control); errors.Is(err, ErrUnknown) {
		err = nil
	}
	return control, err
}

// List calls each for every record. It reads the server's index, which lags a little.
func (c *Client) List(ctx context.Context, each func(workflows.Record)) error {
	request := &workflowservice.ListWorkflowExecutionsRequest{
		PageSize: pageSize,
		Query:    fmt.Sprintf("WorkflowType = '%s' AND TaskQueue = '%s' AND ExecutionStatus = 'Running'", workflows.TargetWorkflow, c.Queue),
	}
	for {
		var page *workflowservice.ListWorkflowExecutionsResponse
		err := c.retry(ctx, func() (err error) {
			page, err = c.Client.ListWorkflow(ctx, request)
			return err
		})
		if err != nil {
			return fmt.Errorf("list the fleet's targets: %w", err)
		}
		for _, execution := range page.GetExecutions() {
			var record workflows.Record
			if err := decode(execution.GetMemo(), &record); err != nil {
				return err
			}
			each(record)
		}
		if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 {
			return nil
		}
	}
}
