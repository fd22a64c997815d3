package provider

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/engine/harness/api/chat"
)

func TestAnAnthropicModelBehindAGateway(t *testing.T) {
	request := question()
	for _, ids := range [][]string{{"a"}, {"b", "c"}} {
		calls := chat.Message{FromModel: true, Reasoning: json.RawMessage(`{"reasoning":"Hm."}`), Trimmed: ids[0] == "a"}
		var results chat.Message
		for _, id := range ids {
			calls.Calls = append(calls.Calls, chat.Call{ID: id, Name: "read"})
			results.Results = append(results.Results, chat.Result{ID: id, Text: "Text " + id})
		}
		request.Messages = append(request.Messages, calls, results)
	}
	_, sent := exchange(t, Settings{API: chat.OpenAI, Model: "anthropic/claude-x"}, request, events(finish("stop")))
	expect(t, sent[0], map[string]string{
		"messages.#.role":           `["system","user","assistant","tool","assistant","tool","tool"]`,
		"messages.1.content.#.text": `["Review. ","It is in /src."]`,
		"messages.6.content.0.text": "Text c", "messages.6.tool_call_id": "c",
		"messages.2.reasoning": "", "messages.4.reasoning": "Hm.",

		"messages.#.content.#.cache_control.type": `[["ephemeral"],["ephemeral"],["ephemeral"],[],["ephemeral"]]`,
	})
	_, sent = exchange(t, Settings{API: chat.OpenAI, Model: "qwen3"}, request, events(finish("stop")))
	if strings.Contains(sent[0], "cache_control") {
		t.Errorf("another model got %s", sent[0])
	}
}
