package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/drover-cli/drover/internal/engine/harness"
)

// Decode reads a line of JSON. A field of an unexpected type is left empty, so
// that a CLI's change to one field does not hide the whole event.
func Decode(line []byte, into any) bool {
	var mismatch *json.UnmarshalTypeError
	err := json.Unmarshal(line, into)
	return err == nil || errors.As(err, &mismatch)
}

// Content is a message's string or list of blocks.
type Content []Block

// Block is a text, a tool call or a tool's result.
type Block struct {
	Type, Text, Name, ID string
	Input, Arguments     ToolInput
	Content              Content
	ToolUseID            string `json:"tool_use_id"`
	IsError              bool   `json:"is_error"`
}

// UnmarshalJSON takes either form, and leaves anything else empty.
func (c *Content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*c = Content{{Type: "text"}}
		Decode(data, &(*c)[0].Text)
		return nil
	}
	Decode(data, (*[]Block)(c))
	return nil
}

// Text joins the text blocks.
func (c Content) Text() string {
	var parts []string
	for _, block := range c {
		if block.Text != "" {
			parts = append(parts, block.Text)
		}
	}
	return strings.Join(parts, "\n")
}

// ToolInput holds the arguments that say what a tool call is about.
type ToolInput struct {
	FilePath                                  string `json:"file_path"`
	Pattern, Path, Command, URL, Query, Agent string
}

// Describe words a call of tool in one short line.
func (t ToolInput) Describe(tool string) string {
	call := strings.Join([]string{tool, t.Pattern, t.FilePath, t.Path, t.Command, t.URL, t.Query, t.Agent}, " ")
	return strings.Join(strings.Fields(harness.Clip(call, MaxDetail)), " ")
}

// Trouble words a failed tool call, as the only entry of a list.
func Trouble(call, problem string) []string {
	return []string{fmt.Sprintf("%s: %s", call, harness.Clip(strings.TrimSpace(problem), MaxDetail))}
}
