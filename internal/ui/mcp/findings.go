package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/app/findings"
	"github.com/drover-cli/drover/internal/model/finding"
)

type diffInput struct {
	Since  string `json:"since,omitempty" jsonschema:"A commit of the workspace, or a date such as 2027-01-31 or 7d."`
	Target string `json:"target,omitempty" jsonschema:"Only this target: any spelling, or a part that no other has."`
	Method string `json:"method,omitempty" jsonschema:"Only this method."`
	Offset int    `json:"offset,omitempty" jsonschema:"The next_offset of the page before."`
}

func (s operatorServer) options(backend app.Local, in diffInput) findings.Options {
	options := findings.Options{Names: app.Names{Method: in.Method, Dir: s.dir}, Since: in.Since, Queue: backend}
	if in.Target != "" {
		options.Targets = []string{in.Target}
	}
	return options
}

type findingsInput struct {
	diffInput
	All   bool   `json:"all,omitempty" jsonschema:"Add the dismissed and the resolved."`
	State string `json:"state,omitempty" jsonschema:"Only those that are new, open, dismissed or resolved."`
}

type findingsOutput struct {
	*findings.Listing
	Findings []findings.Row `json:"findings"`
	Next     int            `json:"next_offset,omitempty"`
}

func (s operatorServer) findings(ctx context.Context, backend app.Local, in findingsInput) (findingsOutput, error) {
	options := s.options(backend, in.diffInput)
	switch state := finding.State(in.State); {
	case slices.Contains(findings.AllStates, state):
		options.States = []finding.State{state}
	case state != "":
		return findingsOutput{}, fmt.Errorf("state must be one of %q", findings.AllStates)
	case in.All:
		options.States = findings.AllStates
	}
	listing, err := findings.List(ctx, backend.Workspace(), options)
	if err != nil {
		return findingsOutput{}, err
	}
	out := findingsOutput{Listing: listing}
	out.Findings, out.Next, err = pageOfList(listing.Rows, in.Offset, briefRow)
	return out, err
}

type diffOutput struct {
	*findings.Diff
	Targets []findings.TargetDiff `json:"targets"`
	Next    int                   `json:"next_offset,omitempty"`
}

func (s operatorServer) diff(ctx context.Context, backend app.Local, in diffInput) (diffOutput, error) {
	d, err := findings.Compare(ctx, backend.Workspace(), s.options(backend, in))
	if err != nil {
		return diffOutput{}, err
	}
	// A target with many changes comes in several parts, so that none outgrows a page.
	const mostInPart = 5
	var parts []findings.TargetDiff
	for _, t := range d.Targets {
		for from := 0; from == 0 || from < max(len(t.Fields), len(t.Findings)); from += mostInPart {
			part := t
			part.Files = window(t.Files, 0, mostInPart)
			part.Fields = window(t.Fields, from, mostInPart)
			part.Findings = window(t.Findings, from, mostInPart)
			parts = append(parts, part)
		}
	}
	out := diffOutput{Diff: d}
	out.Targets, out.Next, err = pageOfList(parts, in.Offset, briefTargetDiff)
	return out, err
}

type dismissInput struct {
	IDs    []string `json:"ids" jsonschema:"The findings' ids."`
	Reason string   `json:"reason,omitempty" jsonschema:"Why, in the user's words. It is required unless undo is set."`
	Undo   bool     `json:"undo,omitempty" jsonschema:"Take the verdicts back."`
}

func dismiss(ctx context.Context, backend app.Local, in dismissInput) (findings.Dismissed, error) {
	done, err := findings.Dismiss(ctx, backend.Workspace(), findings.Dismissal(in))
	if err != nil {
		return done, err
	}
	done.Rows, _, err = pageOfList(done.Rows, 0, briefRow)
	return done, err
}

// pageOfList is as many items as fit a page once they are made brief, and at least one.
func pageOfList[T any](items []T, offset int, brief func(T) T) (listed []T, next int, err error) {
	if offset < 0 || offset > len(items) {
		return nil, 0, fmt.Errorf("offset must be from 0 to %d", len(items))
	}
	listed = []T{}
	size := 0
	for i, item := range items[offset:] {
		item = brief(item)
		encoded, err := json.Marshal(item)
		if err != nil {
			return nil, 0, fmt.Errorf("encode the answer: %w", err)
		}
		size += len(encoded)
		if size > pageBytes && i > 0 {
			return listed, offset + i, nil
		}
		listed = append(listed, item)
	}
	return listed, 0, nil
}

func window[T any](items []T, from, size int) []T {
	return items[min(from, len(items)):min(from+size, len(items))]
}

// briefRow bounds what a worker wrote. The result's summary.json has it whole.
func briefRow(row findings.Row) findings.Row {
	const mostParts, longest = 5, 300
	row.Title, row.Reason = shortened(row.Title, longest), shortened(row.Reason, longest)
	row.Severity, row.Rule = shortened(row.Severity, longest), shortened(row.Rule, longest)
	row.Evidence = slices.Clone(window(row.Evidence, 0, mostParts))
	for i := range row.Evidence {
		e := &row.Evidence[i]
		e.Path, e.Quote, e.Note = shortened(e.Path, longest), shortened(e.Quote, longest), shortened(e.Note, longest)
	}
	fields := map[string]string{}
	for _, name := range window(slices.Sorted(maps.Keys(row.Fields)), 0, mostParts) {
		fields[shortened(name, longest)] = shortened(row.Fields[name], longest)
	}
	row.Fields = fields
	return row
}

func briefTargetDiff(t findings.TargetDiff) findings.TargetDiff {
	brief := func(value json.RawMessage) json.RawMessage {
		if len(value) > longestLine {
			value, _ = json.Marshal(shortened(string(value), longestLine)) // a string cannot fail to encode
		}
		return value
	}
	for i, field := range t.Fields {
		t.Fields[i] = findings.FieldDiff{
			Name: shortened(field.Name, longestLine), Before: brief(field.Before), After: brief(field.After),
		}
	}
	for i := range t.Findings {
		t.Findings[i].Row = briefRow(t.Findings[i].Row)
	}
	return t
}
