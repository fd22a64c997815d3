package report

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/drover-cli/drover/internal/workspace/result"
)

// paramPrefix sets a list's column apart from another of the same name.
const paramPrefix = "params."

// addParams gives each row its list's columns, and names them. The summaries' columns must be chosen.
func (r *Report) addParams() {
	uses := map[string]int{}
	for i := range r.Rows {
		row := &r.Rows[i]
		var recorded map[string]string
		if row.Held != nil {
			recorded = row.Held.RecordedColumns()
		}
		row.params = result.ListColumns(row.Params, recorded)
		for name := range row.params {
			uses[name]++
		}
	}
	r.ParamColumns = append([]string{}, commonest(uses)...)
	if more := len(uses) - len(r.ParamColumns); more > 0 {
		const note = "only the %d commonest columns of the lists are shown; %d more are in the JSON"
		r.Notes = append(r.Notes, fmt.Sprintf(note, mostColumns, more))
	}
}

// allColumns names the summaries' columns and then the lists', no two alike in any case.
func (r *Report) allColumns() []string {
	names := append([]string{}, r.Columns...)
	for _, name := range r.ParamColumns {
		isName := func(other string) bool { return strings.EqualFold(other, name) }
		for isOwnColumn(name) || slices.ContainsFunc(names, isName) {
			name = paramPrefix + name
		}
		names = append(names, name)
	}
	return names
}

// paramField lets a column of numbers sort as numbers. A list's cells have no type.
func paramField(name, value string) field {
	if _, err := strconv.ParseFloat(value, 64); err == nil && json.Valid([]byte(value)) {
		return field{name: name, text: value, kind: number}
	}
	return field{name: name, text: value}
}
