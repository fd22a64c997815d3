package finding

import (
	"errors"
	"strings"
	"testing"
)

func read(t *testing.T, summary string) []Finding {
	t.Helper()
	findings, err := Read([]byte(summary))
	if err != nil {
		t.Fatal(err)
	}
	return findings
}

func spell(f Finding) string {
	var places []string
	for _, e := range f.Evidence {
		place := e.String()
		if e.Note != "" {
			place = "note " + place
		}
		if e.Quote != "" {
			place += " <" + e.Quote + ">"
		}
		places = append(places, place)
	}
	return strings.Join(places, " | ")
}

func TestEvidenceIsReadAsModelsWriteIt(t *testing.T) {
	for members, want := range map[string]string{
		`"evidence": "a/b.go:12"`:                                "a/b.go:12",
		`"evidence": "./a/b.go:12-14"`:                           "a/b.go:12-14",
		`"evidence": "a\\b.go:12–14"`:                            "a/b.go:12-14",
		`"evidence": "b.go:12:5"`:                                "b.go:12",
		`"evidence": "b.go:12-12"`:                               "b.go:12",
		`"evidence": "b.go#L12"`:                                 "b.go:12",
		`"evidence": "b.go#L12C2-L14C9"`:                         "b.go:12-14",
		`"evidence": "b.go:1-5,90-99"`:                           "b.go:1-5 | b.go:90-99",
		`"evidence": "b.go:3, c/d.go:4; Makefile.am:5"`:          "b.go:3 | c/d.go:4 | Makefile.am:5",
		`"evidence": "b.go, lines 3 to 5"`:                       "b.go:3-5",
		`"evidence": "b.go (line 3)"`:                            "b.go:3",
		`"evidence": "**lib/b.go**:99"`:                          "lib/b.go:99",
		`"evidence": "[here](lib/b.go#L3)"`:                      "lib/b.go:3",
		"\"evidence\": \"`b.go:3`\"":                             "b.go:3",
		`"evidence": "see lib/b.go:3, which sets port: 80"`:      "lib/b.go:3",
		`"evidence": "Makefile:7"`:                               "Makefile:7",
		`"evidence": "app/(shop)/[id]/my page.tsx:7"`:            "app/(shop)/[id]/my page.tsx:7",
		`"evidence": "my notes.md:7"`:                            "my notes.md:7",
		`"evidence": "文档/说明.md:7"`:                               "文档/说明.md:7",
		`"evidence": "b.go：7"`:                                   "b.go:7",
		`"evidence": "a.pdf,p.3"`:                                "a.pdf, page 3",
		`"evidence": "go.mod"`:                                   "go.mod",
		`"evidence": "no tests at all"`:                          "note no tests at all",
		`"evidence": "http://localhost:8080"`:                    "note http://localhost:8080",
		`"evidence": "a.pdf#page=3"`:                             "a.pdf, page 3",
		`"evidence": "a.pdf, p. 3"`:                              "a.pdf, page 3",
		`"evidence": "page 3"`:                                   "page 3",
		`"evidence": "b.go:99999999999999999999"`:                "b.go:2147483647",
		`"evidence": null`:                                       "",
		`"evidence": ["a.go:1", {"path": "b.go", "line": 2}]`:    "a.go:1 | b.go:2",
		`"evidence": {"path": "b.go", "line": "2"}`:              "b.go:2",
		`"evidence": {"path": "b.go", "line": 2.0}`:              "b.go:2",
		`"evidence": {"path": "b.go", "line": null}`:             "b.go",
		`"evidence": {"file": "b.go", "lines": "L2-L4"}`:         "b.go:2-4",
		`"evidence": {"file": "b.go", "lines": [2, 4]}`:          "b.go:2-4",
		`"evidence": {"path": "b.go:2", "quote": "x"}`:           "b.go:2 <x>",
		`"evidence": {"path": "my file", "line": 2}`:             "my file:2",
		`"evidence": {"page": "4", "quote": "x"}`:                "page 4 <x>",
		`"evidence": {"path": "b", "startLine": 2, "endLine":3}`: "b:2-3",
		`"path": "b.go", "line": 2, "end_line": 3, "quote": "x"`: "b.go:2-3 <x>",
		`"path": "b.go", "line": 2, "evidence": "b.go:2"`:        "b.go:2",
		`"path": "b.go", "line": 2, "evidence": {"quote": "x"}`:  "b.go:2 <x>",
		`"evidence": "b.go:2", "quote": "x"`:                     "b.go:2 <x>",
		`"location": "b.go:2"`:                                   "b.go:2",
	} {
		if got := spell(read(t, `{"findings": [{"title": "T", `+members+`}]}`)[0]); got != want {
			t.Errorf("%s: got %q, want %q", members, got, want)
		}
	}
}

func TestAFindingKeepsItsOtherFields(t *testing.T) {
	findings := read(t, "\ufeff"+`{"findings": [{"Title": " T ", "severity": 3, "rule": "r", "fix": "f", "n": [1]},
		"bare", 7, {"description": "d"}]}`)
	f := findings[0]
	if len(findings) != 3 || f.Title != "T" || f.Severity != "3" || f.Rule != "r" || len(f.Fields) != 2 {
		t.Fatalf("got %+v", findings)
	}
	if f.Field("fix") != "f" || f.Field("n") != "[1]" || findings[1].Title != "bare" || findings[2].Title != "d" {
		t.Errorf("got %+v", findings)
	}
}

func TestNoListDiffersFromAnEmptyOne(t *testing.T) {
	for _, summary := range []string{`{}`, `[]`, `"findings"`, `{"findings": 3}`, `{"findings": null}`} {
		if read(t, summary) != nil {
			t.Errorf("%s has findings", summary)
		}
	}
	if read(t, `{"findings": []}`) == nil {
		t.Error("an empty list counts as none")
	}
	if _, err := Read([]byte(`{"findings": [`)); !errors.Is(err, ErrInvalid) {
		t.Errorf("got %v", err)
	}
}

func TestCorrectChangesOnlyTheNumbers(t *testing.T) {
	summary := "\ufeff" + ` {"findings": [ {"evidence": ["a\u00e9.go#L8-L9, b.go:9", {"path": "c", "line": "9",
		"end_line": 9}]}, {"path": "d", "line": 9, "n": 9}]}`
	var moved []Evidence
	for _, f := range read(t, summary) {
		for _, e := range f.Evidence {
			e.Line, e.EndLine = e.Line+100, e.Last()+100
			moved = append(moved, e)
		}
	}
	want := "\ufeff" + ` {"findings": [ {"evidence": ["aé.go#L108-L109, b.go:109", {"path": "c", "line": "109",
		"end_line": 109}]}, {"path": "d", "line": 109, "n": 9}]}`
	if got := string(Correct([]byte(summary), moved)); got != want {
		t.Errorf("got %s", got)
	}
}
