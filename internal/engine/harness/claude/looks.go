package claude

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/agent"
	"github.com/drover-cli/drover/internal/engine/looks"
)

// toolArguments are those of the file tools that bear on what they return.
type toolArguments struct {
	FilePath            string `json:"file_path"`
	Path, Pattern, Glob string
	Offset, Limit       int
	Mode                string `json:"output_mode"`
	IgnoreCase          bool   `json:"-i"`
	OnlyMatches         bool   `json:"-o"`
	Multiline           bool
	After               int `json:"-A"`
	Before              int `json:"-B"`
	Around              int `json:"-C"`
	Context             int
}

// knownArguments has those of each file tool. The ones that toolArguments lacks only narrow a result.
var knownArguments = map[string][]string{
	"Read":  {"file_path", "offset", "limit", "pages", "allow_large"},
	"Write": {"file_path", "content"},
	"Edit":  {"file_path", "old_string", "new_string", "replace_all"},
	"Glob":  {"pattern", "path"},
	"Grep": {"pattern", "path", "glob", "type", "output_mode", "-A", "-B", "-C", "context", "-n", "-i", "-o",
		"head_limit", "offset", "multiline"},
}

// Accesses implements agent.Witness.
func (driver) Accesses(places harness.Places, data []byte) ([]agent.Access, error) {
	var line struct {
		Type, Subtype string
		Message       struct {
			Content []struct {
				Type, Name string
				Input      json.RawMessage
			}
		}
	}
	agent.Decode(data, &line)
	if line.Type == "system" && strings.Contains(line.Subtype, "compact") {
		return nil, errors.New("after compacting, Claude Code reads files again by itself")
	}
	var all []agent.Access
	for _, block := range line.Message.Content {
		if !strings.HasSuffix(block.Type, "tool_use") {
			continue
		}
		more, err := accessesOf(places, block.Name, block.Input)
		if err != nil {
			return nil, err
		}
		all = append(all, more...)
	}
	return all, nil
}

func accessesOf(places harness.Places, tool string, input json.RawMessage) ([]agent.Access, error) {
	known, ok := knownArguments[tool]
	if !ok {
		return nil, fmt.Errorf("the worker used %s", tool)
	}
	var a toolArguments
	if err := agent.DecodeArguments(input, &a, known...); err != nil {
		return nil, err
	}
	switch tool {
	case "Read":
		lines := looks.Lines{First: a.Offset, Count: a.Limit}
		return []agent.Access{{Look: looks.Look{Kind: looks.Read, Path: a.FilePath, Lines: lines}}}, nil
	case "Grep":
		return []agent.Access{{Look: looks.Look{Kind: looks.Search, Path: a.Path, Glob: a.Glob, Query: a.query()}}}, nil
	case "Glob":
		return a.finds(places)
	}
	return []agent.Access{{Look: looks.Look{Path: a.FilePath}, Writes: true}}, nil
}

func (a toolArguments) query() looks.Query {
	query := looks.Query{
		Pattern: a.Pattern, IgnoreCase: a.IgnoreCase, Multiline: a.Multiline,
		Context: max(a.After, a.Before, a.Around, a.Context),
	}
	switch {
	case a.OnlyMatches:
	case a.Mode == "count":
		query.Shows = looks.ShowsCounts
	case a.Mode == "files_with_matches", a.Mode == "" && query.Context == 0:
		query.Shows = looks.ShowsNames
	}
	return query
}

// finds are the looks of a Glob, whose pattern may say where to start.
func (a toolArguments) finds(places harness.Places) ([]agent.Access, error) {
	find := func(path, glob string) agent.Access {
		return agent.Access{Look: looks.Look{Kind: looks.Find, Path: path, Glob: glob}}
	}
	padded := strings.TrimSpace(a.Pattern) != a.Pattern
	if padded || strings.Contains(a.Pattern, "..") || strings.HasPrefix(a.Pattern, "~") {
		return nil, fmt.Errorf("it is not certain where the glob %q leads", a.Pattern)
	}
	if !filepath.IsAbs(a.Pattern) {
		return []agent.Access{find(a.Path, a.Pattern)}, nil
	}
	all := []agent.Access{{Look: looks.Look{Kind: looks.Exists, Path: a.Path}}}
	if rest, ok := strings.CutPrefix(a.Pattern, places.Output+"/"); ok {
		return append(all, find(places.Source, rest)), nil // as the overlay rewrites it
	}
	fixed := a.Pattern
	if wildcard := strings.IndexAny(fixed, "*?[{"); wildcard >= 0 {
		fixed = fixed[:wildcard]
	}
	folder, _ := filepath.Split(fixed)
	return append(all, find(folder, strings.TrimPrefix(a.Pattern, folder))), nil
}
