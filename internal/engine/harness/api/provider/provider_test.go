package provider

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-cli/drover/internal/engine/harness/api/chat"
	"github.com/drover-cli/drover/internal/model/usage"
)

var bothAPIs = []string{chat.Anthropic, chat.OpenAI}

func question() chat.Request {
	return chat.Request{
		System: "Be brief.", MaxTokens: 100, Messages: []chat.Message{{Lead: "Review. ", Text: "It is in /src."}},
		Tools: []chat.Tool{{Name: "read", Description: "Read.", Schema: json.RawMessage(`{"type":"object"}`)}},
	}
}

// exchange sends a request to a server that answers with the handlers in turn, and returns the bodies that it got.
func exchange(
	t *testing.T, settings Settings, request chat.Request, answers ...http.HandlerFunc,
) (chat.Reply, []string) {
	t.Helper()
	bodies := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
		answers[min(len(bodies), len(answers))-1](w, r)
	}))
	settings.BaseURL, settings.Model = server.URL, cmp.Or(settings.Model, "m")
	reply := New(settings).Send(t.Context(), request, func() {})
	server.Close()
	close(bodies)
	var sent []string
	for body := range bodies {
		sent = append(sent, body)
	}
	return reply, sent
}

func status(code int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	}
}

func events(data ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range data {
			if kind := gjson.Get(event, "type").Str; kind != "" {
				fmt.Fprintf(w, "event: %s\n", kind)
			}
			fmt.Fprintf(w, "data: %s\n\n", event)
		}
	}
}

func delta(fields string) string { return `{"choices":[{"delta":{` + fields + `}}]}` }

func finish(reason string) string {
	return `{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`
}

func expect(t *testing.T, body string, want map[string]string) {
	t.Helper()
	for path, value := range want {
		if got := gjson.Get(body, path).String(); got != value {
			t.Errorf("%s is %q, want %q, in %s", path, got, value, body)
		}
	}
}

func TestLocalServersCalls(t *testing.T) {
	call := func(fields string) string { return delta(`"tool_calls":[{` + fields + `}]`) }
	const a, b = `"function":{"name":"read","arguments":"{\"path\":\"a\"}"}`, `"function":{"name":"read","arguments":"{}"}`
	const readA = `read {"path":"a"};`
	for name, c := range map[string]struct {
		answer http.HandlerFunc
		want   string
	}{
		"all numbered 0": {events(call(`"index":0,"id":"1",`+a), call(`"index":0,"id":"2",`+b), finish("stop")),
			readA + "read {};"},
		"no number, no ID": {events(call(a), call(b), lastEvent), readA + "read {};"},
		"name in each piece": {events(call(`"id":"1","function":{"name":"read","arguments":"{\"path\":"}`),
			call(`"id":"1","function":{"name":"read","arguments":"\"a\"}"}`), lastEvent), readA},
		"interleaved": {events(call(`"index":0,"function":{"name":"read"}`), call(`"index":1,`+b),
			call(`"index":0,"function":{"arguments":"{\"path\":\"a\"}"}`), lastEvent), readA + "read {};"},
		"an object":     {events(call(`"function":{"name":"read","arguments":{"path":"a"}}`), lastEvent), readA},
		"encoded twice": {events(call(`"function":{"name":"read","arguments":"\"{}\""}`), lastEvent), "read {};"},
		"no arguments":  {events(call(`"function":{"name":"read"}`), lastEvent), "read {};"},
		"broken":        {events(call(`"function":{"name":"read","arguments":"{path"}`), lastEvent), "read {path;"},
		"no stream":     {status(200, "{\n"+`"choices":[{"message":{"content":null,"tool_calls":[{`+a+`}]}}]}`), readA},
		"as text": {events(delta(`"content":"<tool_call>\n{\"name\":\"read\",\"arguments\":{\"path\":\"a\"}}\n</tool_call>"`),
			lastEvent), readA},
		"quoted in an answer": {events(delta(`"content":"{\"name\":\"read\",\"arguments\":{}} is a call."`), lastEvent), ""},
	} {
		reply, _ := exchange(t, Settings{API: chat.OpenAI}, question(), c.answer)
		got := ""
		for _, call := range reply.Message.Calls {
			got += call.Name + " " + call.Arguments + ";"
		}
		if got != c.want || reply.Stop != chat.Complete || !reply.Usage.TokensUnknown {
			t.Errorf("%s: the calls are %s, want %s, in %+v, %v", name, got, c.want, reply, reply.Fault)
		}
	}
}

func TestUsageOfCompletions(t *testing.T) {
	for said, want := range map[string]usage.Usage{
		`{"prompt_tokens":100,"completion_tokens":5,"prompt_tokens_details":{"cached_tokens":60,"cache_write_tokens":30}}`: {
			InputTokens: 10, CacheReadTokens: 60, CacheWriteTokens: 30, OutputTokens: 5, CostUnknown: true},
		`{"prompt_tokens":100,"completion_tokens":5,"total_tokens":150,"cost":0.5}`: {
			InputTokens: 100, OutputTokens: 50, KnownUSD: 0.5},
		`{"prompt_tokens":100,"cost":0.25,"is_byok":true,"cost_details":{"upstream_inference_cost":5}}`: {
			InputTokens: 100, KnownUSD: 5.25},
		`{"prompt_tokens":100,"cost":5,"is_byok":false,"cost_details":{"upstream_inference_cost":5}}`: {
			InputTokens: 100, KnownUSD: 5},
		`{"prompt_tokens":100,"cost":0,"is_byok":true}`: {InputTokens: 100, CostUnknown: true},
		`{"prompt_tokens":0,"completion_tokens":0}`:     usage.Unknown(),
	} {
		reply, _ := exchange(t, Settings{API: chat.OpenAI}, question(), events(finish("stop"), `{"usage":`+said+`}`))
		want.Models = []string{"m"}
		if !reflect.DeepEqual(reply.Usage, want) {
			t.Errorf("%s gives %+v, want %+v", said, reply.Usage, want)
		}
	}
}

func TestReasoningGoesBackToItsServer(t *testing.T) {
	settings := Settings{API: chat.OpenAI, Effort: "high", ServiceTier: "flex"}
	reply, _ := exchange(t, settings, question(), events(
		delta(`"reasoning_content":"So ","reasoning_details":[{"text":"So "}]`),
		delta(`"reasoning_content":"far","reasoning_details":[{"text":"far","signature":"G"},{"data":"D"}]`),
		delta(`"tool_calls":[{"id":"1","function":{"name":"read","arguments":"{oops"},"extra_content":{"sign":"S"}}]`),
		finish("tool_calls")))
	next := question()
	next.Messages = append(next.Messages, reply.Message, chat.Message{Results: []chat.Result{{ID: "1", Text: "No."}}},
		chat.Message{Text: "One."}, chat.Message{Text: "Two."})
	_, sent := exchange(t, settings, next, events(finish("stop")))
	expect(t, sent[0], map[string]string{
		"reasoning_effort": "high", "service_tier": "flex", "max_tokens": "100", "prompt_cache_key": "",
		"tools.0.function.parameters.type": "object", "messages.1.content": "Review. It is in /src.",
		"messages.2.reasoning_content": "So far", "messages.2.reasoning_details.1.data": "D",
		"messages.2.reasoning_details.0.text": "So far", "messages.2.reasoning_details.0.signature": "G",
		"messages.2.tool_calls.0.extra_content.sign": "S", "messages.2.tool_calls.0.function.arguments": "{}",
		"messages.3.tool_call_id": "1", "messages.4.content": "One.\n\nTwo.",
	})
}

func TestAGatewayThatRefusesMaxTokens(t *testing.T) {
	reply, sent := exchange(t, Settings{API: chat.OpenAI}, question(), status(400, `{"error":{"message":`+
		`"Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."}}`),
		events(finish("length")))
	if reply.Stop != chat.CutOff || len(sent) != 2 {
		t.Fatalf("%+v after %d requests", reply, len(sent))
	}
	expect(t, sent[1], map[string]string{"max_tokens": "", "max_completion_tokens": "100"})
}

const messageStart = `{"type":"message_start","message":{"model":"m-1","content":[],"usage":{"input_tokens":7,` +
	`"cache_read_input_tokens":8,"cache_creation_input_tokens":9,"output_tokens":1}}}`

func stopFor(reason string) []string {
	return []string{
		`{"type":"message_delta","delta":{"stop_reason":"` + reason + `"},"usage":{"output_tokens":6}}`,
		`{"type":"message_stop"}`,
	}
}

func TestThinkingAndBreakpointsInMessages(t *testing.T) {
	settings := Settings{API: chat.Anthropic, Effort: "high", ServiceTier: "standard_only"}
	stream := []string{messageStart}
	for i, block := range []string{
		`"thinking","thinking":"","signature":"S"`, `"text","text":"\n"`, `"tool_use","id":"t1","name":"read","input":{}`,
		`"redacted_thinking","data":"D"`, `"tool_use","id":"t2","name":"read","input":{"path":"a"}`,
	} {
		stream = append(stream,
			fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":{"type":%s}}`, i, block))
	}
	answer := events(append(stream, stopFor("tool_use")...)...)
	reply, _ := exchange(t, settings, question(), answer)
	want := usage.Usage{
		InputTokens: 7, CacheReadTokens: 8, CacheWriteTokens: 9, OutputTokens: 6, CostUnknown: true, Models: []string{"m-1"},
	}
	if !reflect.DeepEqual(reply.Usage, want) {
		t.Errorf("usage is %+v, want %+v", reply.Usage, want)
	}

	next := question()
	next.Messages = append(next.Messages, reply.Message,
		chat.Message{Results: []chat.Result{{ID: "t1", Text: "No.", Failed: true}, {ID: "t2", Text: "Yes."}}})
	_, sent := exchange(t, settings, next, answer)
	expect(t, sent[0], map[string]string{
		"output_config.effort": "high", "service_tier": "standard_only", "tools.0.input_schema.type": "object",
		"messages.1.content.#.type":      `["thinking","tool_use","redacted_thinking","tool_use"]`,
		"messages.1.content.0.signature": "S", "messages.1.content.0.thinking.@tostr": `""`,
		"messages.1.content.2.data": "D", "messages.1.content.3.input.path": "a",
		"messages.2.content.0.is_error": "true", "system.0.cache_control.type": "ephemeral",
		"messages.#.content.#.cache_control.type": `[["ephemeral","ephemeral"],[],["ephemeral"]]`,
	})
	next.Messages[1].Trimmed = true
	_, sent = exchange(t, settings, next, answer)
	expect(t, sent[0], map[string]string{"messages.1.content.#.type": `["tool_use","tool_use"]`})
}

func TestAMessageIsWholeOnceItHasItsStopReason(t *testing.T) {
	const text = `{"type":"content_block_start","index":0,"content_block":{"type":"text","text":"All."}}`
	reply, _ := exchange(t, Settings{API: chat.Anthropic}, question(), events(messageStart, text, stopFor("end_turn")[0]))
	if reply.Stop != chat.Complete || reply.Message.Text != "All." || reply.Usage.TokensUnknown {
		t.Errorf("%+v", reply)
	}
}

func TestRefusalsAreSentOnceAndCostNothing(t *testing.T) {
	for body, want := range map[string]string{
		`{"type":"error","error":{"type":"a","message":"M","details":{"error_code":"b"}}}`: "[a b] M",
		`[{"error":{"code":503,"status":"UNAVAILABLE","message":"M"}}]`:                    "[UNAVAILABLE] M",
		`{"object":"error","message":"M"}`:                                                 "[] M",
		`<h1>Down</h1>`:                                                                    "[] <h1>Down</h1>",
	} {
		for _, api := range bothAPIs {
			before := time.Now()
			reply, sent := exchange(t, Settings{API: api}, question(), status(503, body, "Retry-After", "90"))
			fault := reply.Fault
			got := fmt.Sprint(fault.Kinds, " ", strings.TrimPrefix(fault.Message, "503 Service Unavailable: "))
			if got != want || fault.Status != 503 || fault.ResetAt.Sub(before) < 90*time.Second ||
				len(sent) != 1 || reply.Began || !reflect.DeepEqual(reply.Usage, usage.Usage{}) {
				t.Errorf("%s, %s: %s in %+v after %d requests", api, body, got, reply, len(sent))
			}
		}
	}
}

func TestFaultsThatMayBeBilled(t *testing.T) {
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	for _, c := range []struct {
		api    string
		answer http.HandlerFunc
		kind   string
		input  int64
	}{
		{chat.Anthropic, events(messageStart), "response_stream_disconnected", 7},
		{chat.Anthropic, events(messageStart, `{"type":"error","error":{"type":"overloaded_error"}}`), "overloaded_error", 7},
		{chat.Anthropic, events(append([]string{messageStart}, stopFor("refusal")...)...), "refusal", 7},
		{chat.Anthropic, hangUp, "connection_failed", 0},
		{chat.OpenAI, hangUp, "connection_failed", 0},
		{chat.OpenAI, events(delta(`"content":"Half"`)), "response_stream_disconnected", 0},
		{chat.OpenAI, events(lastEvent), "response_stream_disconnected", 0},
		{chat.OpenAI, events(delta(`"content":"Half"`), `{"error":{"type":"server_error"}}`), "server_error", 0},
		{chat.OpenAI, events(finish("content_filter")), "content_filter", 0},
	} {
		reply, sent := exchange(t, Settings{API: c.api}, question(), c.answer)
		if reply.Stop != chat.Broken || !slices.Contains(reply.Fault.Kinds, c.kind) || len(sent) != 1 ||
			reply.Usage.InputTokens != c.input || !reply.Usage.CostUnknown {
			t.Errorf("%s, %s: %+v with %+v", c.api, c.kind, reply, reply.Fault)
		}
	}
}

func TestTheKeyGoesToTheEndpointAlone(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a request went to another server")
	}))
	defer other.Close()
	for _, provider := range []string{"ANTHROPIC", "OPENAI"} {
		t.Setenv(provider+"_BASE_URL", other.URL)
		t.Setenv(provider+"_API_KEY", "another-key")
	}
	for _, api := range bothAPIs {
		for key, want := range map[string]string{"own-key": "Bearer own-key", "": ""} {
			reply, _ := exchange(t, Settings{API: api, Key: key}, question(), func(w http.ResponseWriter, r *http.Request) {
				if got := r.Header.Get("Authorization"); got != want {
					t.Errorf("%s sent %q, want %q", api, got, want)
				}
				http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
			})
			if !strings.Contains(reply.Fault.Message, "redirects to") {
				t.Errorf("%s: %v", api, reply.Fault)
			}
		}
	}
}
