package conformance

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/drover-cli/drover/internal/engine/harness/agent"
	"github.com/drover-cli/drover/internal/engine/harness/api"
	"github.com/drover-cli/drover/internal/engine/harness/api/worker"
	"github.com/drover-cli/drover/internal/engine/harness/overlay"
	"github.com/drover-cli/drover/internal/engine/mailbox"
	"github.com/drover-cli/drover/internal/sys/confine"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
)

// TestMain lets the test binary stand in for the pinned drover. Its children
// only echo their tasks: what is tested here is that a CLI reaches them.
func TestMain(m *testing.M) {
	var err error
	switch role := append(os.Args, "")[1]; role {
	case confine.Role:
		err = confine.Main(os.Args[2:])
	case overlay.Role:
		err = overlay.Main(os.Args[2:], os.Stdin, os.Stdout)
	case api.Role:
		err = worker.Main(context.Background(), os.Args[2:], os.Stdin, os.Stdout)
	case "mcp":
		err = serveEcho(os.Args[3])
	case "delegate":
		err = delegateEcho(os.Args[len(os.Args)-1])
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func echo(mailbox string, task agenttest.Task) (string, error) {
	if task.Task == "fail" {
		return "", fmt.Errorf("%s gave up", task.Agent)
	}
	if task.Task == "long" {
		return strings.Repeat("some words\n", 2000) + "MIDDLE" + strings.Repeat("some words\n", 2000), nil
	}
	return task.Agent + " did " + task.Task, os.WriteFile(filepath.Join(mailbox, task.Task), nil, 0o600)
}

// echoCalls answers the built-in worker, which calls at its mailbox with no server between.
func (r *rig) echoCalls() (stop func()) {
	finish, err := mailbox.Serve(r.Places.Mailbox, func(call mailbox.Call) (mailbox.Reply, error) {
		reply, err := echo(r.Places.Mailbox, agenttest.Task{Agent: call.Agent, Task: call.Task})
		if err != nil {
			return mailbox.Reply{Error: err.Error()}, nil
		}
		return mailbox.Reply{ID: reply, Result: reply}, nil
	}, func() {})
	r.must(err)
	return func() { r.must(finish()) }
}

func delegateEcho(agent string) error {
	task, _ := io.ReadAll(os.Stdin)
	reply, err := echo(os.Getenv("DROVER_DESK"), agenttest.Task{Agent: agent, Task: string(task)})
	fmt.Print(reply)
	return err
}

func serveEcho(mailbox string) error {
	type request = mcp.CallToolRequest
	type result = mcp.CallToolResult
	type fanOut struct {
		Tasks []agenttest.Task `json:"tasks"`
	}
	answer := func(tasks ...agenttest.Task) (*result, any, error) {
		var text string
		for _, task := range tasks {
			reply, err := echo(mailbox, task)
			text += fmt.Sprintln(reply, err)
		}
		return &result{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
	}
	server := mcp.NewServer(&mcp.Implementation{Name: agent.ServerName}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "delegate"},
		func(_ context.Context, _ *request, in fanOut) (*result, any, error) {
			return answer(in.Tasks...)
		})
	mcp.AddTool(server, &mcp.Tool{Name: "delegate_async"},
		func(_ context.Context, _ *request, in agenttest.Task) (*result, any, error) {
			return answer(in)
		})
	return server.Run(context.Background(), &mcp.StdioTransport{})
}
