// Package mcp serves drover to agents over the Model Context Protocol.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/drover-cli/drover/internal/engine/mailbox"
	"github.com/drover-cli/drover/internal/sys/host"
)

// maxFanOut bounds the tasks of one call, each of which holds a file open while it waits.
const maxFanOut = 200

// workerTask is work for another agent. It cannot name a parent or a depth: the mailbox decides both.
type workerTask struct {
	Agent string `json:"agent"`
	Task  string `json:"task"`
}

type workerTasks struct {
	Tasks []workerTask `json:"tasks"`
}

// ServeMailbox offers a worker's delegation tools on stdin and stdout until the client hangs up.
func ServeMailbox(ctx context.Context, dir string) error {
	server, err := newMailboxServer(dir)
	if err != nil {
		return err
	}
	return serveStdio(ctx, server)
}

func serveStdio(ctx context.Context, server *sdk.Server) error {
	if err := server.Run(ctx, &sdk.StdioTransport{}); err != nil {
		return fmt.Errorf("serve MCP: %w", err)
	}
	return nil
}

func newMailboxServer(dir string) (*sdk.Server, error) {
	agents, err := mailbox.Agents(dir)
	if err != nil {
		return nil, err
	}
	task := &jsonschema.Schema{
		Type: "object", Required: []string{"agent", "task"},
		Properties: map[string]*jsonschema.Schema{
			"agent": {Type: "string"},
			"task":  {Type: "string", Description: "All that the agent needs to know; it does not see this conversation."},
		},
	}
	for _, agent := range agents {
		task.Properties["agent"].Enum = append(task.Properties["agent"].Enum, agent)
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "drover", Version: host.ProgramVersion()}, nil)
	sdk.AddTool(server, &sdk.Tool{
		Name:        "delegate",
		Description: "Give tasks to other agents and wait. They run at once, and their results come back in order.",
		InputSchema: &jsonschema.Schema{
			Type: "object", Required: []string{"tasks"},
			Properties: map[string]*jsonschema.Schema{
				"tasks": {Type: "array", MinItems: new(1), MaxItems: new(maxFanOut), Items: task},
			},
		},
	}, workerTools(dir).delegate)
	sdk.AddTool(server, &sdk.Tool{
		Name:        "delegate_async",
		Description: "Give a task to another agent without waiting. End your turn; its result arrives as a new message.",
		InputSchema: task,
	}, workerTools(dir).delegateAsync)
	return server, nil
}

// workerTools is the folder of the mailbox that the tools call at.
type workerTools string

// delegate is an error only if every task failed, since a client may drop the content of one.
func (dir workerTools) delegate(
	ctx context.Context, _ *sdk.CallToolRequest, in workerTasks,
) (*sdk.CallToolResult, any, error) {
	replies := make([]mailbox.Reply, len(in.Tasks))
	var calls sync.WaitGroup
	for i, task := range in.Tasks {
		calls.Go(func() {
			reply, err := mailbox.Send(ctx, string(dir), mailbox.Call{Agent: task.Agent, Task: task.Task, Wait: true})
			if err != nil {
				reply.Error = err.Error()
			}
			replies[i] = reply
		})
	}
	calls.Wait()
	result := &sdk.CallToolResult{IsError: true}
	for i, reply := range replies {
		text := fmt.Sprintf("Task %d (%s) failed:\n%s", i+1, in.Tasks[i].Agent, reply.Error)
		if reply.Error == "" {
			text = fmt.Sprintf("Task %d (%s):\n%s", i+1, in.Tasks[i].Agent, reply.Result)
			result.IsError = false
		}
		result.Content = append(result.Content, &sdk.TextContent{Text: text})
	}
	return result, nil, nil
}

func (dir workerTools) delegateAsync(
	ctx context.Context, _ *sdk.CallToolRequest, task workerTask,
) (*sdk.CallToolResult, any, error) {
	reply, err := mailbox.Send(ctx, string(dir), mailbox.Call{Agent: task.Agent, Task: task.Task})
	if err != nil {
		return nil, nil, err
	}
	if reply.Error != "" {
		return nil, nil, errors.New(reply.Error)
	}
	text := fmt.Sprintf("Delegation %s is dispatched. Its result will arrive as a new message after this turn.", reply.ID)
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil, nil
}
