package config

import (
	"encoding"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// checkShape reports every unknown key and wrong type in a TOML value that is to become a want.
func (p *problems) checkShape(at key, value any, want reflect.Type) {
	if want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	wanted, got := describe(want), describe(reflect.TypeOf(value))
	switch {
	case wanted == "" || (wanted == aNumber && got == aWholeNumber):
	case wanted != got:
		if text, ok := value.(string); ok && wanted == aList {
			wanted += fmt.Sprintf(`, such as ["%s"]`, strings.Join(strings.Fields(text), `", "`))
		}
		p.add(at, "must be %s, not %s", wanted, got)
	case wanted == aList:
		for _, item := range value.([]any) {
			p.checkShape(at.child("(item)"), item, want.Elem())
		}
	case wanted == aTable:
		table, _ := value.(map[string]any)
		p.checkTable(at, table, want)
	}
}

func (p *problems) checkTable(at key, table map[string]any, want reflect.Type) {
	if want.Kind() == reflect.Map {
		for name, value := range table {
			p.checkShape(at.child(name), value, want.Elem())
		}
		return
	}
	fields := settings(want)
	for name, value := range table {
		if field, known := fields[name]; known {
			p.checkShape(at.child(name), value, field)
		} else if _, topLevel := settings(reflect.TypeFor[Config]())[name]; topLevel {
			p.add(at.child(name), "this key belongs at the top of the file, above the first [table]")
		} else {
			p.add(at.child(name), "unknown key; %s", Suggest(name, slices.Collect(maps.Keys(fields))))
		}
	}
}

// settings are the TOML keys of a struct and their types.
func settings(table reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(table) {
		if name, _, _ := strings.Cut(field.Tag.Get("toml"), ","); name != "" && name != "-" {
			fields[name] = field.Type
		}
	}
	return fields
}

const (
	aList        = "a list"
	aTable       = "a table"
	aNumber      = "a number"
	aWholeNumber = "a whole number"
)

// describe names a type as a user knows it, or is empty if any value will do.
func describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.String || reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return "text in quotes"
	case kind == reflect.Bool:
		return "true or false"
	case kind >= reflect.Int && kind <= reflect.Uint64:
		return aWholeNumber
	case kind == reflect.Float32 || kind == reflect.Float64:
		return aNumber
	case kind == reflect.Slice:
		return aList
	case kind == reflect.Map || kind == reflect.Struct:
		return aTable
	}
	return ""
}

// Suggest helps with a name that is not among the known ones: it offers the
// nearest, if one is near, and lists them all.
func Suggest(name string, known []string) string {
	if len(known) == 0 {
		return "there are none"
	}
	known = slices.Sorted(slices.Values(known))
	choices := "choose from " + strings.Join(known, ", ")
	name = strings.ToLower(name)
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(name, a) - distance(name, b) })
	if distance(name, nearest) <= max(2, len(name)/3) {
		return fmt.Sprintf("did you mean %q? (%s)", nearest, choices)
	}
	return choices
}

// distance counts the insertions, deletions and replacements that turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
