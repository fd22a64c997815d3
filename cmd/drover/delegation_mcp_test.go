package main

import (
	"encoding/json"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/drover-cli/drover/internal/engine/mailbox"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

func TestTheDelegationServerPassesARealClientOverStdio(t *testing.T) {
	t.Parallel()
	s := drovertest.New(t)
	dir := s.Path("mailbox")
	if err := mailbox.Open(dir, []string{"helper"}); err != nil {
		t.Fatal(err)
	}
	answer := func(call mailbox.Call) (mailbox.Reply, error) {
		return mailbox.Reply{Result: call.Task + "!"}, nil
	}
	finish, err := mailbox.Serve(dir, answer, func() {})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = finish() }()
	server := s.Command("mcp", "--desk", dir)
	transport := &sdk.CommandTransport{Command: server}
	client, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	task := strings.Repeat("x", 200<<10)
	result, err := client.CallTool(t.Context(), &sdk.CallToolParams{
		Name: "delegate", Arguments: json.RawMessage(`{"tasks":[{"agent":"helper","task":"` + task + `"}]}`),
	})
	if err != nil || result.IsError || result.Content[0].(*sdk.TextContent).Text != "Task 1 (helper):\n"+task+"!" {
		t.Errorf("got %.200v, %v", result, err)
	}
	if err := client.Close(); err != nil {
		t.Errorf("the server did not end cleanly: %v", err)
	}
}
