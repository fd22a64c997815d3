// Package finding reads the findings of a summary.json, and follows them from one result to the next.
package finding

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"
)

// ErrInvalid means that a summary is not JSON.
var ErrInvalid = errors.New("not valid JSON")

// Finding is one claim in a result.
type Finding struct {
	Title    string
	Severity string
	Rule     string
	Evidence []Evidence
	// Fields are its other members, in their order.
	Fields []Field
}

// Field is a member of a finding that drover gives no meaning.
type Field struct {
	Name string
	// JSON is the value as it was written.
	JSON string
}

// Text is a string's own text, nothing for null, and the JSON of any other value.
func (f Field) Text() string { return text(gjson.Parse(f.JSON)) }

const byteOrderMark = "\ufeff"

// Read returns the findings of a summary, in their order. They are nil if it has no list of
// findings, and empty but not nil if the list is empty.
func Read(summary []byte) ([]Finding, error) {
	if !json.Valid(bytes.TrimPrefix(summary, []byte(byteOrderMark))) {
		return nil, ErrInvalid
	}
	// Spaces stand in for the mark, so that offsets stay those of the file.
	document, marked := strings.CutPrefix(string(summary), byteOrderMark)
	if marked {
		document = "   " + document
	}
	var list gjson.Result
	for key, value := range gjson.Parse(document).ForEach {
		if key.Str == "findings" {
			list = value
		}
	}
	if !list.IsArray() {
		return nil, nil
	}
	const usualCount = 16
	findings := make([]Finding, 0, usualCount)
	for _, item := range list.ForEach {
		if item.IsObject() {
			findings = append(findings, readFinding(item))
		} else if item.Type == gjson.String {
			findings = append(findings, Finding{Title: text(item)})
		}
	}
	return findings, nil
}

func readFinding(object gjson.Result) Finding {
	var f Finding
	var own citation
	var evidence, location gjson.Result
	for key, value := range object.ForEach {
		switch name := fold(key.Str); name {
		case "title":
			f.Title = strings.TrimSpace(text(value))
		case "severity":
			f.Severity = strings.TrimSpace(text(value))
		case "rule", "ruleid":
			f.Rule = strings.TrimSpace(text(value))
		case "evidence":
			evidence = value
		case "location", "locations", "citation", "citations":
			location = value
		default:
			if !own.take(name, value) {
				f.Fields = append(f.Fields, Field{valid(key.Str), valid(value.Raw)})
			}
		}
	}
	f.Evidence = own.combine(appendEvidence(appendEvidence(nil, location), evidence))
	if f.Title == "" {
		f.Title = f.Field("name", "summary", "message", "claim", "issue", "description")
	}
	return f
}

// Field is the text of the first of these fields that has any.
func (f Finding) Field(names ...string) string {
	for _, name := range names {
		for _, field := range f.Fields {
			if strings.EqualFold(field.Name, name) && field.Text() != "" {
				return field.Text()
			}
		}
	}
	return ""
}

// fold makes one name of end_line, endLine and End-Line.
func fold(key string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(key), "_", ""), "-", "")
}

func text(value gjson.Result) string {
	switch value.Type {
	case gjson.Null:
		return ""
	case gjson.String:
		return valid(value.Str)
	default:
		return valid(value.Raw)
	}
}

func valid(s string) string { return strings.ToValidUTF8(s, "\ufffd") }
