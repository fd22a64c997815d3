package config

import (
	"encoding"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// checkTable reports every unknown key and wrong type in a table that will be decoded
// into the type want. It removes them, so that the rest can still be validated.
func (p *problems) checkTable(at key, table map[string]any, want reflect.Type) {
	maps.DeleteFunc(table, func(name string, value any) bool {
		if want.Kind() == reflect.Map {
			return !p.fits(at.child(name), value, want.Elem())
		}
		fields := settings(want)
		if field, known := fields[name]; known {
			return !p.fits(at.child(name), value, field)
		}
		if _, topLevel := settings(reflect.TypeFor[Config]())[name]; topLevel {
			p.add(at.child(name), "this key belongs at the top of the file, above the first [table]")
		} else {
			p.add(at.child(name), "unknown key; %s", Suggest(name, slices.Collect(maps.Keys(fields))))
		}
		return true
	})
}

// fits reports whether value can be decoded into the type want, and adds a problem if not.
func (p *problems) fits(at key, value any, want reflect.Type) bool {
	if want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	wanted, got := describe(want), describe(reflect.TypeOf(value))
	if wanted != got && (wanted != aNumber || got != aWholeNumber) {
		if text, ok := value.(string); ok && wanted == aList {
			wanted += fmt.Sprintf(`, such as ["%s"]`, strings.Join(strings.Fields(text), `", "`))
		}
		p.add(at, "must be %s, not %s", wanted, got)
		return false
	}
	switch value := value.(type) {
	case map[string]any:
		p.checkTable(at, value, want)
	case []any:
		for _, item := range value {
			var wrong problems
			if !wrong.fits(at, item, want.Elem()) {
				p.add(at, "each item %s", wrong[0].text)
				return false
			}
		}
	}
	return true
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

// describe names a type as a user knows it.
func describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.String:
		return "text in quotes"
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return "a date or time"
	case kind == reflect.Bool:
		return "true or false"
	case kind >= reflect.Int && kind <= reflect.Uint64:
		return aWholeNumber
	case kind == reflect.Float32 || kind == reflect.Float64:
		return aNumber
	case kind == reflect.Slice:
		return aList
	}
	return aTable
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
	nearest := slices.MinFunc(known, func(a, b string) int { return Distance(name, a) - Distance(name, b) })
	if Distance(name, nearest) <= max(2, len(name)/3) {
		return fmt.Sprintf("did you mean %q? (%s)", nearest, choices)
	}
	return choices
}

// Distance counts the insertions, deletions and replacements that turn a into b.
func Distance(a, b string) int {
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
			above := row[j+1]
			row[j+1] = min(diagonal, row[j]+1, above+1)
			diagonal = above
		}
	}
	return row[len(b)]
}
