package mcp

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/drover-cli/drover/internal/engine/mailbox"
)

// connectToMailbox returns a client of a mailbox that handle answers.
func connectToMailbox(t *testing.T, handle func(mailbox.Call) (mailbox.Reply, error)) *sdk.ClientSession {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	check(mailbox.Open(dir, []string{"reader", "writer"}))
	finish, err := mailbox.Serve(dir, handle, func() {})
	check(err)
	t.Cleanup(func() { check(finish()) })
	server, err := newMailboxServer(dir)
	check(err)
	near, far := sdk.NewInMemoryTransports()
	_, err = server.Connect(t.Context(), far, nil)
	check(err)
	client, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), near, nil)
	check(err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func callMailbox(t *testing.T, client *sdk.ClientSession, tool, arguments string) (texts []string, failed bool) {
	t.Helper()
	result, err := client.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	if err != nil {
		return []string{err.Error()}, true
	}
	for _, content := range result.Content {
		texts = append(texts, content.(*sdk.TextContent).Text)
	}
	return texts, result.IsError
}

func TestMailboxToolsNameTheAgentsThatMayBeCalled(t *testing.T) {
	client := connectToMailbox(t, func(call mailbox.Call) (mailbox.Reply, error) {
		t.Errorf("%+v reached the mailbox", call)
		return mailbox.Reply{}, nil
	})
	listed, err := client.ListTools(t.Context(), nil)
	if err != nil || len(listed.Tools) != 2 {
		t.Fatalf("tools: %+v, %v", listed, err)
	}
	for _, tool := range listed.Tools {
		if schema, _ := json.Marshal(tool.InputSchema); !strings.Contains(string(schema), `"enum":["reader","writer"]`) {
			t.Errorf("%s takes %s", tool.Name, schema)
		}
	}
	for _, call := range [][2]string{
		{"delegate_async", `{"agent":"boss","task":"x"}`},
		{"delegate", `{"tasks":[{"agent":"boss","task":"x"}]}`},
		{"delegate", `{"tasks":[]}`},
	} {
		if texts, failed := callMailbox(t, client, call[0], call[1]); !failed {
			t.Errorf("%v gave %q", call, texts)
		}
	}
}

func TestMailboxFanOutRunsAtOnceAndAnswersInOrder(t *testing.T) {
	lastCalled := make(chan struct{})
	client := connectToMailbox(t, func(call mailbox.Call) (mailbox.Reply, error) {
		switch call.Task {
		case "first":
			<-lastCalled
		case "bad":
			return mailbox.Reply{Error: "it broke"}, nil
		case "last":
			close(lastCalled)
		}
		return mailbox.Reply{Result: "did " + call.Task}, nil
	})
	texts, failed := callMailbox(t, client, "delegate",
		`{"tasks":[{"agent":"reader","task":"first"},{"agent":"writer","task":"bad"},{"agent":"reader","task":"last"}]}`)
	want := []string{"Task 1 (reader):\ndid first", "Task 2 (writer) failed:\nit broke", "Task 3 (reader):\ndid last"}
	if failed || !slices.Equal(texts, want) {
		t.Errorf("got %q, failed %v", texts, failed)
	}
	if texts, failed := callMailbox(t, client, "delegate", `{"tasks":[{"agent":"writer","task":"bad"}]}`); !failed {
		t.Errorf("a call in which all failed gave %q", texts)
	}
}

func TestMailboxAsyncReturnsTheIDOrTheRefusal(t *testing.T) {
	client := connectToMailbox(t, func(call mailbox.Call) (mailbox.Reply, error) {
		if call.Wait || call.Task == "deep" {
			return mailbox.Reply{Error: "too deep"}, nil
		}
		return mailbox.Reply{ID: "d123"}, nil
	})
	sentTexts, sentFailed := callMailbox(t, client, "delegate_async", `{"agent":"reader","task":"x"}`)
	if sentFailed || !strings.Contains(sentTexts[0], "d123") {
		t.Errorf("got %q, sentFailed %v", sentTexts, sentFailed)
	}
	deepTexts, deepFailed := callMailbox(t, client, "delegate_async", `{"agent":"reader","task":"deep"}`)
	if !deepFailed || deepTexts[0] != "too deep" {
		t.Errorf("got %q, deepFailed %v", deepTexts, deepFailed)
	}
}
