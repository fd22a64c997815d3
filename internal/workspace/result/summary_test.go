package result

import (
	"bytes"
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func nested(depth int, inner string) string {
	return strings.Repeat("[", depth) + inner + strings.Repeat("]", depth)
}

var summaries = map[string]string{
	"\ufeff {\"b\": 1.50, \"a\": [true, null, \"<\\u00e9>\"]}\r\n": `{"b":1.50,"a":[true,null,"<é>"]}`,
	`{"id": 12345678901234567890}`:                                 `{"id":12345678901234567890}`,
	`{"a": 1, "b": 2, "\u0061": {"c": 3, "c": 4}}`:                 `{"a":{"c":4},"b":2}`,
	"{\"\xff\": 1, \"\\udc00\": \"\\ud800 \\ud83d\\ude00\"}":       "{\"\ufffd\":\"\ufffd 😀\"}",
	`[1e999, -1e999, "\u0000"]`:                                    `["1e999","-1e999","\u0000"]`,
	"0." + strings.Repeat("1", 500):                                `"0.` + strings.Repeat("1", 500) + `"`,
	nested(deepestSummary+2, "1"):                                  nested(deepestSummary, `"[[1]]"`),
	`{"cut off`:                                                    "",
	`{} {}`:                                                        "",
	"":                                                             "",
}

func TestASummaryBecomesPortableJSON(t *testing.T) {
	for written, want := range summaries {
		if got, err := ParseSummary([]byte(written)); string(got) != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %s (%v), want %s", written, got, err, want)
		}
	}
}

func FuzzASummaryIsPortableAndKeepsItsMeaning(f *testing.F) {
	surrogate := regexp.MustCompile(`(?i)\\ud[89a-f]`)
	for written := range summaries {
		f.Add([]byte(written))
	}
	f.Fuzz(func(t *testing.T, written []byte) {
		parsed, err := ParseSummary(written)
		if err != nil {
			if json.Valid(written) {
				t.Fatalf("valid JSON is refused: %v", err)
			}
			return
		}
		var got, want any
		if err := json.Unmarshal(parsed, &got); err != nil {
			t.Fatalf("%s is unreadable: %v", parsed, err)
		}
		if !utf8.Valid(parsed) || surrogate.Match(bytes.ReplaceAll(parsed, []byte(`\\`), nil)) {
			t.Fatalf("%q is not Unicode", parsed)
		}
		if again, _ := ParseSummary(parsed); !bytes.Equal(again, parsed) {
			t.Fatalf("%s changes again, to %s", parsed, again)
		}
		// So short a text is within every limit.
		ordinary := len(written) <= 2*deepestSummary && utf8.Valid(written) && json.Unmarshal(written, &want) == nil
		if ordinary && !reflect.DeepEqual(got, want) {
			t.Fatalf("%s has become %s", written, parsed)
		}
	})
}
