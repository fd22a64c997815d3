package citation

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drover-cli/drover/internal/model/finding"
)

// part is a file of an answer, or one line of a file of JSON Lines.
type part struct {
	text   string
	isJSON bool
	// table says that commas part its cells.
	table bool
}

// partsOf returns parts that make up the whole text.
func partsOf(name, text string) []part {
	texts := []string{text}
	if ext := path.Ext(name); ext == ".jsonl" || ext == ".ndjson" {
		texts = slices.Collect(strings.Lines(text))
	}
	var parts []part
	for _, text := range texts {
		isJSON := json.Valid([]byte(strings.TrimPrefix(text, "\ufeff")))
		parts = append(parts, part{text: text, isJSON: isJSON, table: path.Ext(name) == ".csv"})
	}
	return parts
}

func (p part) evidence() []finding.Evidence {
	if !p.isJSON {
		return nil
	}
	evidence, _ := finding.AllEvidence([]byte(p.text)) // it fails only on what is not JSON
	return evidence
}

// strings returns the part's prose: all of it or, of JSON, the strings that are no quotations. A binary file has none.
func (p part) strings() []string {
	var texts []string
	p.rewrite(func(text string) string {
		texts = append(texts, text)
		return text
	})
	return texts
}

// rewrite returns the part with its prose changed, and every other byte as it was.
func (p part) rewrite(change func(string) string) part {
	if strings.ContainsRune(p.text, 0) {
		return p
	}
	if !p.isJSON {
		p.text = change(p.text)
		return p
	}
	var out strings.Builder
	var key string
	for rest := p.text; ; {
		before, _, found := strings.Cut(rest, `"`)
		out.WriteString(before)
		if !found {
			break
		}
		value := gjson.Parse(rest[len(before):])
		rest = rest[len(before)+len(value.Raw):]
		// A key holds for the strings of its list, and no further.
		if strings.ContainsAny(before, "]}") {
			key = ""
		}
		if strings.HasPrefix(strings.TrimLeft(rest, " \t\r\n"), ":") {
			key = value.Str
		}
		changed := value.Str
		if !finding.IsQuoteKey(key) {
			changed = change(value.Str)
		}
		if changed != value.Str {
			value.Raw = encode(changed)
		}
		out.WriteString(value.Raw)
	}
	p.text = out.String()
	return p
}

func encode(text string) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string cannot fail to encode
	return strings.TrimSpace(out.String())
}
