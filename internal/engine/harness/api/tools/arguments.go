package tools

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// arguments are those of one call, read as leniently as their meaning stays certain.
type arguments struct {
	// values has those that no tool has taken yet.
	values map[string]json.RawMessage
	// err is the first that could not be read.
	err error
}

// fold makes one name of old_text, oldText and old-text.
func fold(name string) string {
	return strings.ToLower(strings.NewReplacer("_", "", "-", "", " ", "").Replace(name))
}

// unquote undoes the second encoding that some servers give to an object or a list.
func unquote(value []byte) []byte {
	var text string
	if err := json.Unmarshal(value, &text); err != nil {
		return value
	}
	return []byte(text)
}

func parseArguments(input []byte) (*arguments, error) {
	given := &arguments{}
	input = bytes.TrimSpace(unquote(input))
	if len(input) == 0 {
		return given, nil
	}
	err := json.Unmarshal(input, &given.values)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped {
		return nil, errors.New("the arguments have no names")
	}
	if err != nil {
		return nil, fmt.Errorf("the arguments are not valid JSON (%w)", err)
	}
	// Models fill in null for what they mean to leave out.
	maps.DeleteFunc(given.values, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	return given, nil
}

// take returns the first argument that has one of the names, which are folded, or nil.
func (a *arguments) take(names ...string) json.RawMessage {
	for _, name := range names {
		for _, key := range a.unused() {
			if fold(key) == name {
				value := a.values[key]
				delete(a.values, key)
				return value
			}
		}
	}
	return nil
}

func (a *arguments) unused() []string { return slices.Sorted(maps.Keys(a.values)) }

func (a *arguments) fail(name, wanted string) {
	a.err = cmp.Or(a.err, fmt.Errorf("%s must be %s", name, wanted))
}

// content takes any value as text: models send the content of a JSON file as an object.
func (a *arguments) content(names ...string) (text string, given bool) {
	value := a.take(names...)
	return string(unquote(value)), value != nil
}

// text takes a string or a number, also as the only item of a list.
func (a *arguments) text(names ...string) string {
	value := a.take(names...)
	var items []json.RawMessage
	if err := json.Unmarshal(value, &items); err == nil && len(items) == 1 {
		value = items[0]
	}
	if bytes.HasPrefix(value, []byte("[")) || bytes.HasPrefix(value, []byte("{")) {
		a.fail(names[0], "one string; make a call for each")
	}
	return string(unquote(value))
}

func (a *arguments) path() string {
	return a.text("path", "filepath", "file", "filename", "directory", "dir", "folder")
}

// number is 0 for one that is not given.
func (a *arguments) number(names ...string) int {
	text := strings.TrimSpace(string(unquote(a.take(names...))))
	if text == "" {
		return 0
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(value) {
		a.fail(names[0], "a number")
		return 0
	}
	return int(min(max(value, -1), 1<<40))
}

// position takes a number that counts from 1.
func (a *arguments) position(names ...string) int {
	value := a.number(names...)
	if value < 0 {
		a.fail(names[0], "a number from 1")
	}
	return value
}

func (a *arguments) flag(names ...string) bool {
	text := string(unquote(a.take(names...)))
	value, err := strconv.ParseBool(text)
	if err != nil && text != "" {
		a.fail(names[0], "true or false")
	}
	return value
}
