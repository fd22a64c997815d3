package workflows

import (
	"fmt"

	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

// Each host has a workflow that does nothing but take queries, on a task queue that the host
// alone serves. A query and its answer enter no history, and need no way into the host's network.
const (
	HostWorkflow = "drover.host"
	HostQuery    = "ask"
)

// RegisterHost adds a host's workflow, which does nothing but pass queries to answer.
func RegisterHost(registry worker.WorkflowRegistry, answer func(request []byte) ([]byte, error)) {
	idle := func(ctx workflow.Context, _ string) error {
		if err := workflow.SetQueryHandler(ctx, HostQuery, answer); err != nil {
			return fmt.Errorf("take queries: %w", err)
		}
		ctx.Done().Receive(ctx, nil)
		return nil
	}
	registry.RegisterWorkflowWithOptions(idle, workflow.RegisterOptions{Name: HostWorkflow})
}
