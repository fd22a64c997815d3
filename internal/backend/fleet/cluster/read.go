package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"

	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
)

func decode(memo *common.Memo, state any) error {
	if err := converter.GetDefaultDataConverter().FromPayload(memo.GetFields()[workflows.Memo], state); err != nil {
		return fmt.Errorf("read a workflow's state: %w", err)
	}
	return nil
}

// Description is the server's own account of a workflow.
type Description = workflowservice.DescribeWorkflowExecutionResponse

// Describe asks the server once about one of the fleet's workflows.
func (c *Client) Describe(ctx context.Context, key string) (*Description, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	request := &workflowservice.DescribeWorkflowExecutionRequest{
		Namespace: c.namespace,
		Execution: &common.WorkflowExecution{WorkflowId: c.id(key)},
	}
	described, err := c.Client.WorkflowService().DescribeWorkflowExecution(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("read the workflow %s: %w", c.id(key), err)
	}
	return described, nil
}

// read also returns how long the workflow has had news that no worker has taken in.
func (c *Client) read(ctx context.Context, key string, state any) (behind time.Duration, err error) {
	described, err := retrying(ctx, c, func() (*Description, error) { return c.Describe(ctx, key) })
	if notFound(err) {
		return 0, ErrUnknown
	}
	if err != nil {
		return 0, err
	}
	info := described.GetWorkflowExecutionInfo()
	switch info.GetStatus() {
	case enums.WORKFLOW_EXECUTION_STATUS_RUNNING, enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW:
	default:
		return 0, ErrUnknown
	}
	if task := described.GetPendingWorkflowTask(); task != nil {
		behind = time.Since(task.GetScheduledTime().AsTime())
	}
	return behind, decode(info.GetMemo(), state)
}

// Record reads a target's record as it is now.
func (c *Client) Record(ctx context.Context, key string) (record workflows.Record, err error) {
	_, err = c.read(ctx, key, &record)
	return record, err
}

// Settled is Record for an operator. With every host down no one has told the
// workflow that its host is silent, so this process runs it for a moment.
func (c *Client) Settled(ctx context.Context, key string) (workflows.Record, error) {
	began := time.Now()
	helping := false
	for {
		var record workflows.Record
		behind, err := c.read(ctx, key, &record)
		recentEnough := behind == 0 || !helping && behind < helpAfter
		if err != nil || recentEnough || time.Since(began) > taskTimeout {
			return record, err
		}
		helping = true
		if err := c.Serve(); err != nil {
			slog.Debug("cannot run the workflows here, so the record may be behind", "error", err)
			return record, nil
		}
		time.Sleep(retryEvery / 5)
	}
}

// Control reads the fleet-wide state as it is now. A new fleet's is empty.
func (c *Client) Control(ctx context.Context) (control workflows.Control, err error) {
	_, err = c.read(ctx, controlKey, &control)
	if errors.Is(err, ErrUnknown) {
		err = nil
	}
	return control, err
}

// List calls each for every record. It reads the server's index, which lags a little.
func (c *Client) List(ctx context.Context, each func(workflows.Record)) error {
	const openOfType = "WorkflowType = '%s' AND TaskQueue = '%s' AND ExecutionStatus = 'Running'"
	request := &workflowservice.ListWorkflowExecutionsRequest{
		PageSize: pageSize,
		Query:    fmt.Sprintf(openOfType, workflows.TargetWorkflow, c.Queue),
	}
	for {
		page, err := retrying(ctx, c, func() (*workflowservice.ListWorkflowExecutionsResponse, error) {
			return c.Client.ListWorkflow(ctx, request)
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
		request.NextPageToken = page.GetNextPageToken()
		if len(request.NextPageToken) == 0 {
			return nil
		}
	}
}
