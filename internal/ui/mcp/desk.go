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

// deskTask is work for another agent. It cannot name a parent or a depth: the desk decides both.
type deskTask struct {
	Agent string `json:"agent"`
	Task  string `json:"task"`
}

type deskTasks struct {
	Tasks []deskTask `json:"tasks"`
}

// ServeMailbox offers a worker's delegation tools on stdin and stdout until the client hangs up.
func ServeMailbox(ctx context.Context, dir string) error {
	server, err := newDeskServer(dir)
	if err != nil {
		return err
	}
	return server.Run(ctx, &sdk.StdioTransport{})
}

func newDeskServer(dir string) (*sdk.Server, error) {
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
			Properties: map[string]*jsonschema.Schema{"tasks": {Type: "array", MinItems: new(1), MaxItems: new(maxFanOut), Items: task}},
		},
	}, deskTools(dir).delegate)
	sdk.AddTool(server, &sdk.Tool{
		Name:        "delegate_async",
		Description: "Give a task to another agent without waiting. End your turn; its result arrives as a new message.",
		InputSchema: task,
	}, deskTools(dir).delegateAsync)
	return server, nil
}

// deskTools is the folder of the desk that the tools call at.
type deskTools string

// delegate is an error only if every task failed, since a client may drop the content of one.
func (dir deskTools) delegate(ctx context.Context, _ *sdk.CallToolRequest, in deskTasks) (*sdk.CallToolResult, any, error) {
	replies := make([]mailbox.Reply, len(in.Tasks))
	var calls sync.WaitGroup
	for i, task := range in.Tasks {
		calls.Go(func() {
			var err error
			if replies[i], err = mailbox.Send(ctx, string(dir), mailbox.Call{Agent: task.Agent, Task: task.Task, Wait: true}); err != nil {
				replies[i].Error = err.Error()
			}
		})
	}
	calls.Wait()
	result := &sdk.CallToolResult{IsError: true}
	for i, reply := range replies {
		text := fmt.Sprintf("Task %d (%s) failed:\n%s", i+1, in.Tasks[i].Agent, reply.Error)
		if reply.Error == "" {
			text, result.IsError = fmt.Sprintf("Task %d (%s):\n%s", i+1, in.Tasks[i].Agent, reply.Result), false
		}
		result.Content = append(result.Content, &sdk.TextContent{Text: text})
	}
	return result, nil, nil
}

func (dir deskTools) delegateAsync(ctx context.Context, _ *sdk.CallToolRequest, task deskTask) (*sdk.CallToolResult, any, error) {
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
