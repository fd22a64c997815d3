package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/drover-cli/drover/internal/workspace/result"
)

const (
	// mostColumns keeps a summary that is keyed by its data, such as by file, from making the table endless.
	mostColumns = 200
	// mostDepth is where nested objects stop being columns and become text.
	mostDepth = 6
	// mostKeyBytes is how much of a key goes into a column's name.
	mostKeyBytes = 200
	// fieldPrefix sets a field apart from one of drover's own columns.
	fieldPrefix = "summary."
)

type kind int

const (
	text kind = iota
	number
	boolean
	// emptyList is 0 in a column of counts, and blank in a column of words.
	emptyList
	// null is no value, and only keeps its column's place.
	null
)

// field is one value of a summary, as it was spelt.
type field struct {
	name, text string
	kind       kind
	// counted marks a number that is the length of a list of objects.
	counted bool
}

// flatten returns the fields of a parsed summary in their order.
func flatten(summary json.RawMessage) []field {
	var fields []field
	var walk func(path []string, value json.RawMessage)
	walk = func(path []string, value json.RawMessage) {
		if value[0] != '{' || len(path) == mostDepth {
			f := valueOf(value)
			f.name = columnName(path)
			fields = append(fields, f)
			return
		}
		for _, member := range result.Members(value) {
			walk(append(path, shortKey(member.Key)), member.Value)
		}
	}
	walk(nil, summary)
	return fields
}

// shortKey cuts a long key, which the name of every field below it would repeat.
// A digest keeps it apart from others that start alike.
func shortKey(key string) string {
	if len(key) <= mostKeyBytes {
		return key
	}
	return fmt.Sprintf("%s%.4x", Clip(key, mostKeyBytes), sha256.Sum256([]byte(key)))
}

func valueOf(value json.RawMessage) (f field) {
	switch value[0] {
	case 'n':
		return field{kind: null}
	case 't', 'f':
		return field{text: string(value), kind: boolean}
	case '"':
		_ = json.Unmarshal(value, &f.text)
		return f
	case '{':
		return field{text: string(value)}
	case '[':
		return listOf(value)
	}
	return field{text: string(value), kind: number}
}

// listOf joins a list of plain values, and counts any other.
func listOf(list json.RawMessage) field {
	var items []json.RawMessage
	_ = json.Unmarshal(list, &items) // the summary has been parsed already
	if len(items) == 0 {
		return field{kind: emptyList}
	}
	var words []string
	for _, item := range items {
		if item[0] == '{' || item[0] == '[' {
			return field{text: strconv.Itoa(len(items)), kind: number, counted: true}
		}
		if f := valueOf(item); f.kind != null {
			words = append(words, f.text)
		}
	}
	return field{text: strings.Join(words, ", ")}
}

// columnName gives each path a name of its own, which is not that of one of drover's columns.
func columnName(path []string) string {
	if len(path) == 0 {
		return strings.TrimSuffix(fieldPrefix, ".")
	}
	parts := slices.Clone(path)
	for i, key := range parts {
		// CSV replaces control characters and puts ' before a formula, which must not make two names alike.
		if key == "" || key[0] == '\'' || strings.ContainsAny(key, `."`) || strings.ContainsFunc(key, unicode.IsControl) {
			parts[i] = strconv.Quote(key)
		}
	}
	name := strings.Join(parts, ".")
	if isOwnColumn(name) || strings.HasPrefix(name, fieldPrefix) {
		return fieldPrefix + name
	}
	return name
}

// chooseColumns names the commonest fields, in the order in which they first appear.
func chooseColumns(rows []Row) (columns []string, dropped int) {
	columns = []string{}
	uses := map[string]int{}
	// narrowest is the fewest fields of a summary that has the name.
	narrowest := map[string]int{}
	for _, row := range rows {
		for _, f := range row.fields() {
			if _, seen := uses[f.name]; !seen {
				columns = append(columns, f.name)
				uses[f.name] = 0
				narrowest[f.name] = len(row.fields())
			}
			narrowest[f.name] = min(narrowest[f.name], len(row.fields()))
			if f.kind != null {
				uses[f.name]++
			}
		}
	}
	unused := func(name string) bool { return uses[name] == 0 }
	columns = slices.DeleteFunc(columns, unused)
	dropped = len(columns) - mostColumns
	if dropped <= 0 {
		return columns, 0
	}
	ranked := slices.Clone(columns)
	// Among equally common fields, those of one sprawling summary must not crowd out the others'.
	slices.SortStableFunc(ranked, func(a, b string) int {
		return cmp.Or(cmp.Compare(uses[b], uses[a]), cmp.Compare(narrowest[a], narrowest[b]))
	})
	for _, name := range ranked[mostColumns:] {
		delete(uses, name)
	}
	return slices.DeleteFunc(columns, unused), dropped
}

func (r Row) fields() []field {
	if r.Held == nil {
		return nil
	}
	return r.Held.fields
}

// cells returns a function that lays a row's fields out by column. Its result lasts until its next call.
func (r *Report) cells() func(Row) []field {
	positions := map[string]int{}
	counts := map[string]bool{} // the columns that hold lengths of lists
	for i, name := range r.Columns {
		positions[name] = i
	}
	for _, row := range r.Rows {
		for _, f := range row.fields() {
			if f.counted {
				counts[f.name] = true
			}
		}
	}
	names := r.allColumns()
	cells := make([]field, len(names))
	return func(row Row) []field {
		clear(cells)
		for _, f := range row.fields() {
			if f.kind == emptyList && counts[f.name] {
				f.kind = number
				f.text = "0"
			}
			if at, ok := positions[f.name]; ok {
				cells[at] = f
			}
		}
		for i, name := range r.ParamColumns {
			at := len(r.Columns) + i
			cells[at] = paramField(names[at], row.params[name])
		}
		return cells
	}
}
