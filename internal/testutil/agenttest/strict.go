package agenttest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// This file refuses, of the built-in worker, the requests that the real APIs refuse.

var identifier = regexp.MustCompile(`^[\w-]{1,64}$`)

func decodeStrictly(body []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("decode a request: %w", err)
	}
	return nil
}

// pairing checks that every call has an ID of its own, and its result before anything else.
type pairing struct{ seen, open []string }

func (p *pairing) call(id, name string, arguments []byte) error {
	switch {
	case !identifier.MatchString(id) || slices.Contains(p.seen, id) || name == "":
		return fmt.Errorf("the call %q of %q lacks a name or an ID of its own", id, name)
	case !json.Valid(arguments) || !bytes.HasPrefix(bytes.TrimSpace(arguments), []byte("{")):
		return fmt.Errorf("the arguments of call %s are no JSON object", id)
	}
	p.seen = append(p.seen, id)
	p.open = append(p.open, id)
	return nil
}

func (p *pairing) result(id string) error {
	i := slices.Index(p.open, id)
	if i < 0 {
		return fmt.Errorf("the result %q answers no call of the message before", id)
	}
	p.open = slices.Delete(p.open, i, i+1)
	return nil
}

func (p *pairing) answered() error {
	if len(p.open) > 0 {
		return fmt.Errorf("the calls %q have no results right after them", p.open)
	}
	return nil
}

type toolSchema struct {
	Type string
}

func checkTool(name string, schema json.RawMessage) error {
	var parsed toolSchema
	if json.Unmarshal(schema, &parsed) != nil || parsed.Type != "object" || !identifier.MatchString(name) {
		return fmt.Errorf("the tool %q needs a plain name and the schema of an object", name)
	}
	return nil
}

type strictBlock struct {
	Type, Text, ID, Name, Thinking, Signature, Data string

	Input     json.RawMessage
	ToolUseID string `json:"tool_use_id"`
	IsError   bool   `json:"is_error"`
	Content   []strictBlock
	Cache     *struct{ Type string } `json:"cache_control"`
}

func checkMessages(body []byte) error {
	var sent struct {
		Model       string
		Stream      bool
		MaxTokens   int64                   `json:"max_tokens"`
		ServiceTier string                  `json:"service_tier"`
		Output      struct{ Effort string } `json:"output_config"`
		System      []strictBlock
		Tools       []struct {
			Name, Description string
			Schema            json.RawMessage `json:"input_schema"`
		}
		Messages []struct {
			Role    Role
			Content []strictBlock
		}
	}
	if err := decodeStrictly(body, &sent); err != nil {
		return err
	}
	const maxBreakpoints = 4
	switch last := len(sent.Messages) - 1; {
	case sent.Model == "" || sent.MaxTokens < 1 || !sent.Stream:
		return errors.New("a request needs a model and max_tokens, and this mock a stream")
	case last < 0 || sent.Messages[0].Role != Human || sent.Messages[last].Role != Human:
		return errors.New("the conversation must begin and end with the user")
	case bytes.Count(body, []byte(`"cache_control":{`)) > maxBreakpoints:
		return errors.New("at most four blocks may have cache_control")
	}
	var calls pairing
	var problems []error
	for _, tool := range sent.Tools {
		problems = append(problems, checkTool(tool.Name, tool.Schema))
	}
	for _, message := range sent.Messages {
		if len(message.Content) == 0 {
			return errors.New("a message is empty")
		}
		for _, b := range message.Content {
			problems = append(problems, b.check(message.Role, &calls))
		}
		if message.Role == Human {
			problems = append(problems, calls.answered())
		}
	}
	return errors.Join(problems...)
}

func (b strictBlock) check(role Role, calls *pairing) error {
	blank := func(b strictBlock) bool { return b.Type == "text" && strings.TrimSpace(b.Text) == "" }
	switch {
	case blank(b) || slices.ContainsFunc(b.Content, blank):
		return errors.New("a text block is blank")
	case b.Type == "thinking" && b.Cache != nil:
		return errors.New("a thinking block cannot have cache_control")
	case b.Type == "tool_use":
		return calls.call(b.ID, b.Name, b.Input)
	case b.Type == "tool_result":
		return calls.result(b.ToolUseID)
	case role == Human:
		return calls.answered()
	}
	return nil
}
