package pi

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/agent"
	"github.com/drover-cli/drover/internal/engine/looks"
)

// toolArguments are those of the file tools that bear on what they return.
type toolArguments struct {
	Path, Pattern, Glob    string
	Offset, Limit, Context int
	IgnoreCase, Literal    bool
}

// knownArguments has those of each file tool.
var knownArguments = map[string][]string{
	"read":  {"path", "offset", "limit"},
	"write": {"path", "content"},
	"edit":  {"path", "edits", "oldText", "newText"},
	"ls":    {"path", "limit"},
	"find":  {"pattern", "path", "limit"},
	"grep":  {"pattern", "path", "glob", "ignoreCase", "literal", "context", "limit"},
}

// Accesses implements agent.Witness.
func (driver) Accesses(_ harness.Places, data []byte) ([]agent.Access, error) {
	var line struct {
		Type, ToolName string
		Args           json.RawMessage
	}
	agent.Decode(data, &line)
	if line.Type != "tool_execution_start" {
		return nil, nil
	}
	known, ok := knownArguments[line.ToolName]
	if !ok {
		return nil, fmt.Errorf("the worker used %s", line.ToolName)
	}
	var a toolArguments
	if err := agent.DecodeArguments(line.Args, &a, known...); err != nil {
		return nil, err
	}
	// The hook, the guard and the tool may each drop one "@".
	look := looks.Look{Path: strings.TrimPrefix(a.Path, "@")}
	if strings.HasPrefix(look.Path, "@") {
		return nil, fmt.Errorf("it is not certain where %q leads", a.Path)
	}
	switch line.ToolName {
	case "read":
		look.Kind = looks.Read
		look.Lines = looks.Lines{First: a.Offset, Count: a.Limit, Total: true}
	case "ls":
		look.Kind = looks.List
	case "find":
		look.Kind = looks.Find
		look.Glob = a.Pattern
	case "grep":
		look.Kind = looks.Search
		look.Glob = a.Glob
		look.Query = looks.Query{Pattern: a.Pattern, Literal: a.Literal, IgnoreCase: a.IgnoreCase, Context: a.Context}
	default:
		return []agent.Access{{Look: look, Writes: true}}, nil
	}
	return []agent.Access{{Look: look}}, nil
}
