package query

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/workspace/config"
	"github.com/drover-cli/drover/internal/workspace/result"
	"github.com/drover-cli/drover/internal/workspace/workflow"
)

// mostOtherColumns keeps one answer with endless fields from widening every row of the table.
const mostOtherColumns = 20

// Answer is where a target stands, and what was last said of it.
type Answer struct {
	model.Target
	// Text is empty if there is no answer yet.
	Text model.Text `json:"answer"`
	// Summary matches the question's schema, if it has one.
	Summary json.RawMessage `json:"summary"`
	// Earlier marks an answer that this command did not confirm: its source may have changed since.
	Earlier bool `json:"earlier,omitempty"`
}

// Read returns a target's answer from the private workspace at root.
func Read(root string, t model.Target) (Answer, error) {
	dir := string(t.Publication)
	if dir == "" {
		dir = filepath.Join(root, config.Config{}.ResultsOf(methodName), target.Target{Identity: t.Identity}.Slug())
	}
	if t.Result == "" && !durable.Exists(dir) {
		return Answer{Target: t}, nil
	}
	_, files, err := result.Read(dir)
	if err != nil {
		return Answer{Target: t}, fmt.Errorf("read the answer for %s: %w", t.Identity, err)
	}
	answer := Answer{Target: t, Text: model.Text(files["report.md"]), Earlier: t.Result == ""}
	// Without a schema there is no summary, and the answer is its text alone.
	answer.Summary, _ = result.ParseSummary([]byte(files[result.SummaryFile]))
	return answer, nil
}

// Table has a header and a row for each target, or nothing if the question has
// no schema. The columns are the schema's properties in their order, and then
// the first of any other fields of the answers.
func (q Question) Table(answers []Answer) [][]string {
	if q.schema == nil {
		return nil
	}
	columns := properties(q.schema)
	others := map[string]bool{}
	fields := make([]map[string]json.RawMessage, len(answers))
	for i, answer := range answers {
		if answer.Summary != nil && json.Unmarshal(answer.Summary, &fields[i]) != nil {
			fields[i] = map[string]json.RawMessage{"answer": answer.Summary}
		}
		for name := range fields[i] {
			others[name] = true
		}
	}
	for _, name := range columns {
		delete(others, name)
	}
	columns = append(columns, slices.Sorted(maps.Keys(others))[:min(len(others), mostOtherColumns)]...)
	rows := [][]string{append([]string{"target"}, columns...)}
	for i, answer := range answers {
		row := []string{answer.Identity}
		switch {
		case answer.Summary == nil:
			row[0] += " (" + string(answer.Status) + ")"
		case answer.Earlier:
			row[0] += " (earlier)"
		}
		for _, name := range columns {
			row = append(row, cell(fields[i][name]))
		}
		rows = append(rows, row)
	}
	return rows
}

// properties names a schema's properties in the order in which they were written.
func properties(schema []byte) (names []string) {
	var top struct {
		Properties json.RawMessage `json:"properties"`
	}
	schema, _ = workflow.UnwrapSchema(schema) // New has refused one that it fails on
	_ = json.Unmarshal(schema, &top)          // a schema that is just true has none
	for _, property := range result.Members(top.Properties) {
		names = append(names, property.Key)
	}
	return names
}

func cell(value json.RawMessage) string {
	var text string
	var list []string
	switch {
	case value == nil || json.Unmarshal(value, &text) == nil:
		return text
	case json.Unmarshal(value, &list) == nil:
		return strings.Join(list, ", ")
	}
	return string(value)
}
