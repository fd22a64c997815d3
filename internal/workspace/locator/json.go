package locator

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

var errNotEntry = errors.New(`a target is a string, or an object such as {"source": "github.com/owner/repo"}`)

func isJSON(first string) bool {
	return strings.HasPrefix(first, "[") || strings.HasPrefix(first, "{")
}

// readJSON reads JSON Lines a line at a time, so that one broken line hides no
// other, and anything else as a stream of arrays and objects.
func (b *builder) readJSON(text string, first line) {
	// An API's pages may follow each other with no line between them.
	joined := strings.Contains(first.text, "}{") && !json.Valid([]byte(first.text))
	if first.text[0] != '{' || !strings.HasSuffix(first.text, "}") || joined {
		b.readJSONStream(text[first.offset:], first.number)
		return
	}
	if b.tooMany(text) {
		return
	}
	for l := range lines(text) {
		if !l.ignored() {
			b.addJSON(l.number, []byte(l.text))
		}
	}
}

// readJSONStream takes several arrays in a row, as paginated output has them.
func (b *builder) readJSONStream(text string, number int) {
	decoder := json.NewDecoder(strings.NewReader(text))
	offset := 0
	inArray := false
	for b.count <= MaxTargets {
		rest := strings.TrimLeft(text[decoder.InputOffset():], ", \t\n")
		next := len(text) - len(rest)
		number += strings.Count(text[offset:next], "\n")
		offset = next
		var err error
		switch {
		case !inArray && onlyComments(rest):
			return
		case rest == "":
			err = io.ErrUnexpectedEOF
		case rest[0] == '[' && !inArray, rest[0] == ']':
			_, err = decoder.Token()
			inArray = !inArray
		default:
			var value json.RawMessage
			err = decoder.Decode(&value)
			if err == nil {
				b.addJSON(number, value)
			}
		}
		if err != nil {
			b.fail(number, fmt.Errorf("not valid JSON: %w", err))
			return
		}
	}
}

func onlyComments(text string) bool {
	if isJSON(text) {
		return false
	}
	for l := range lines(text) {
		if !l.ignored() {
			return false
		}
	}
	return true
}

func (b *builder) addJSON(number int, value []byte) {
	e, err := jsonEntry(value)
	if err != nil {
		b.fail(number, err)
		return
	}
	if e.source == "" {
		if items, isPage := pageOf(value); isPage {
			b.addPage(number, value, items)
			return
		}
	}
	b.add(number, e)
}

// addPage adds the items of an object that starts on a line, each under its own line's number.
func (b *builder) addPage(number int, page []byte, items []json.RawMessage) {
	for _, item := range items {
		before, after, _ := bytes.Cut(page, item)
		number += bytes.Count(before, []byte("\n"))
		if e, err := jsonEntry(item); err != nil {
			b.fail(number, err)
		} else {
			b.add(number, e)
		}
		number += bytes.Count(item, []byte("\n"))
		page = after
	}
}

func jsonEntry(value []byte) (entry, error) {
	var e entry
	if value[0] == '"' {
		var source string
		if err := json.Unmarshal(value, &source); err != nil {
			return e, fmt.Errorf("not valid JSON: %w", err)
		}
		return entry{source: trim(source)}, nil
	}
	if value[0] != '{' {
		return e, errNotEntry
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(value, &fields); err != nil {
		return e, fmt.Errorf("not valid JSON: %w", err)
	}
	names := make([]string, 0, len(fields))
	for field := range fields {
		names = append(names, strings.ToLower(trim(field)))
	}
	slices.Sort(names)
	names = slices.Compact(names)
	if len(names) < len(fields) {
		return e, errors.New("two fields have names that differ only in case or spaces: rename one")
	}
	sourceField := sourceFieldOf(names)
	for field, raw := range fields {
		e.set(trim(field), jsonText(raw), sourceField)
	}
	return e, nil
}

// jsonText is a string's value, nothing for null, and the JSON of anything else.
func jsonText(valid json.RawMessage) string {
	var text string
	if json.Unmarshal(valid, &text) == nil {
		return text
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, valid)
	return compact.String()
}
