// Package mcp serves drover to agents over the Model Context Protocol.
package mcp

import (
	"context"
	"fmt"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/drover-cli/drover/internal/engine/mailbox"
	"github.com/drover-cli/drover/internal/sys/host"
)

type workerTasks struct {
	Tasks []mailbox.Task `json:"tasks"`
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
	describe := func(tool mailbox.Tool) *sdk.Tool {
		return &sdk.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.Schema}
	}
	delegate, async := mailbox.Tools(agents)
	server := sdk.NewServer(&sdk.Implementation{Name: "drover", Version: host.ProgramVersion()}, nil)
	sdk.AddTool(server, describe(delegate), workerTools(dir).delegate)
	sdk.AddTool(server, describe(async), workerTools(dir).delegateAsync)
	return server, nil
}

// workerTools is the folder of the mailbox that the tools call at.
type workerTools string

// delegate is an error only if every task failed, since a client may drop the content of one.
func (dir workerTools) delegate(
	ctx context.Context, _ *sdk.CallToolRequest, in workerTasks,
) (*sdk.CallToolResult, any, error) {
	texts, allFailed, err := mailbox.Delegate(ctx, string(dir), in.Tasks)
	if len(texts) == 0 {
		return nil, nil, err
	}
	result := &sdk.CallToolResult{IsError: allFailed}
	for _, text := range texts {
		result.Content = append(result.Content, &sdk.TextContent{Text: text})
	}
	return result, nil, nil
}

func (dir workerTools) delegateAsync(
	ctx context.Context, _ *sdk.CallToolRequest, task mailbox.Task,
) (*sdk.CallToolResult, any, error) {
	text, err := mailbox.Dispatch(ctx, string(dir), task)
	if err != nil {
		return nil, nil, err
	}
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil, nil
}
