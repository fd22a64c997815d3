package citation

import (
	"strings"
	"testing"
)

func summaryOf(evidence string) string {
	return "\ufeff{\"findings\": [\n  {\"title\": \"é\", \"evidence\": " + evidence + "}\n]}\n"
}

func at(place, quote string) string { return `{"path": ` + place + `, "quote": ` + encode(quote) + `}` }

func TestEvidence(t *testing.T) {
	const api = `"api/server.go", "line": `
	s := newSource(t)
	for _, test := range []struct{ given, corrected, problem, unverified string }{
		{given: at(api+"3", "func Serve() {")},
		{given: at(api+"4", `listen( "tcp", addr )`)},
		{given: at(api+"8", "log()")},
		{given: at(api+`1, "end_line": 9`, "addr")},
		{given: at(api+"3", "func Serve() {\n\t// ...\n\tkey := \"*******\"")},
		{given: at(api+"4", "`listen(“tcp”`")},
		{given: at(`"api/server.go"`, "addr")},
		{given: at(`"wide.ps1", "line": 2`, "é")},
		{given: at(`"page.html", "line": 2`, "Costs rose & fell.")},
		{given: at(`"a.pdf", "page": 1`, "the first result is 4 %")},
		{given: `"There are no tests."`},
		{given: `"SECURITY.md"`},
		{given: `["b.go", {"path": "util.go"}]`},
		{given: at(api+"4", "```go\nlisten(\"tcp\",\n```")},
		{given: `{"file": "api/server.go", "line": 3, "path": "v1/users", "quote": "Serve"}`},
		{given: `{"path": "b/util.go", "line": 9, "file": "util.go"}`},
		{given: `"Calls api/server.go:9"`},

		{given: at(api+"90138", "addr)"), corrected: at(api+"5", "addr)")},
		{given: at(api+`"1-2"`, `"tcp", addr`), corrected: at(api+`"4-5"`, `"tcp", addr`)},
		{given: at(api+`3, "end_line": 99`, "Serve"), corrected: at(api+`3, "end_line": 3`, "Serve")},
		{given: at(`"server.go", "line": 1`, "addr"), corrected: at(api+"5", "addr")},
		{given: at(`"util.go", "line": 1`, "addr"), corrected: at(`"b/util.go", "line": 5`, "addr")},
		{given: at(`"util.go", "line": 2`, "2"), corrected: at(`"a/util.go", "line": 2`, "2")},
		{given: `"server.go:2"`, corrected: `"api/server.go:2"`},
		{given: `"` + s.dir + `/main.go:2"`, corrected: `"main.go:2"`},
		{given: `"/state/runs/r1/evidence/1/out/main.go:2"`, corrected: `"main.go:2"`},
		{given: at(`"a.pdf", "page": 7`, "first result"), corrected: at(`"a.pdf", "page": 1`, "first result")},
		{given: at(`"paper.txt", "page": 1`, "three"), corrected: at(`"paper.txt", "page": 3`, "three")},

		{given: at(api+"7", "key := secret"), problem: `quotes "key := secret" from api/server.go:7, but that is not in`},
		{given: at(api+"3", "log() ... func Serve"), problem: "not in the file"},
		{given: at(api+"3", "..."), problem: "not in the file"},
		{given: at(api+"2", "log()"), problem: "stands elsewhere, at line 6, 8"},
		{given: at(`"gone", "line": 1`, "x"), problem: "no such file"},
		{given: at(`"util.go", "line": 1`, "2"), problem: "may be a/util.go, b/util.go"},
		{given: "[" + at(`"util.go", "line": 5`, "addr") + `, "util.go:5"]`, problem: "may be a/util.go, b/util.go"},
		{given: `{"path": "main.go", "line": 2, "end_line": 4}`, problem: "ends at line 3"},
		{given: `["main.go:1", "no/such/file.go:9"]`, problem: "cites no/such/file.go:9, but the source has no such file"},
		{given: at(`"a.pdf", "page": 1`, "The first result is 40%."), problem: "not in the file"},

		{given: at(`"a.pdf", "page": 3`, "a scan"), unverified: "cannot read all of that page"},
		{given: at(`"a.pdf", "page": 2`, "Left column right column"), unverified: "another order"},
		{given: at(`"locked.pdf", "page": 3`, "x"), unverified: "cannot read that document"},
		{given: at(`"a.docx", "page": 3`, "x"), unverified: "cannot read that document"},
		{given: at(`"latin.c", "line": 2`, "café"), unverified: "encoding"},
		{given: at(`"https://example.com/a.go", "line": 2`, "x"), unverified: "no such file"},
		{given: `{"quote": "addr"}`, unverified: "names no file"},
		{given: `"logo.png:3"`, unverified: "cannot read that kind"},
	} {
		got := check(t, s, map[string]string{"summary.json": summaryOf(test.given)})
		want := summaryOf(test.given)
		if test.corrected != "" {
			want = summaryOf(test.corrected)
		}
		says := func(remarks []string, part string) bool {
			return part == "" && len(remarks) == 0 || part != "" && len(remarks) == 1 && strings.Contains(remarks[0], part)
		}
		if got.Files["summary.json"] != want || !says(got.Problems, test.problem) || !says(got.Unverified, test.unverified) {
			t.Errorf("%s: got %q", test.given, got)
		}
		if strings.Contains(got.Files["summary.json"]+strings.Join(got.Problems, ""), "hunter2") {
			t.Errorf("%s: the source's secret is copied", test.given)
		}
	}
}

func TestEvidenceOutsideFindingsIsChecked(t *testing.T) {
	const uses = ` {"uses": [{"file": "api/server.go", "line": LINE, "quote": "addr"}, {"file": "main.go", "line": 4}]}`
	got := check(t, newSource(t), map[string]string{"uses.json": strings.Replace(uses, "LINE", "1", 1)})
	if got.Files["uses.json"] != strings.Replace(uses, "LINE", "5", 1) || len(got.Problems) != 1 {
		t.Errorf("got %q", got)
	}
}

func TestALengthIsNoCitation(t *testing.T) {
	const sizes = `{"largest": [{"path": "app/(shop)", "lines": 5000}, {"file": "main.go", "lines": 4}]}`
	got := check(t, newSource(t), map[string]string{"sizes.json": sizes})
	if len(got.Problems)+len(got.Unverified) > 0 {
		t.Errorf("got %q", got)
	}
}

func TestProseFollowsAMovedQuotation(t *testing.T) {
	s := newSource(t)
	got := check(t, s, map[string]string{
		"report.md": "`api/server.go:40`, server.go:40-41, api/server.go:3 and " + s.dir + "/main.go:1,2",
		"summary.json": summaryOf("[" + at(`"api/server.go", "line": 40, "end_line": 41`, `"tcp", addr`) + "," +
			at(`"api/server.go", "line": 3`, "Serve") + "," + at(`"api/server.go", "line": 3`, "package") + "]"),
	})
	const want = "`api/server.go:4`, server.go:4-5, api/server.go:3 and main.go:1,2"
	if got.Files["report.md"] != want || len(got.Problems) > 0 {
		t.Errorf("got %q", got)
	}
}

func TestAQuotationBesideAPageIsCheckedInProse(t *testing.T) {
	s := newSource(t)
	for text, want := range map[string]struct {
		page                 string
		problems, unverified int
	}{
		`It says "the first result is 4%" (a.pdf, p. 1).`:          {"p. 1", 0, 0},
		"> “The first result is 4%.” (`a.pdf`, page 9)":            {"page 1", 0, 0},
		`a.pdf, p. 2: "the first result"`:                          {"p. 1", 0, 0},
		`It says "the last result is 4%" (a.pdf, p. 1).`:           {"p. 1", 1, 0},
		`It says "what a scan shows" (a.pdf, p. 3).`:               {"p. 3", 0, 1},
		`A "key figure" (a.pdf, p. 1), "not quite so" (main.go:1)`: {"p. 1", 0, 0},
	} {
		got := check(t, s, map[string]string{"r.md": text})
		if !strings.Contains(got.Files["r.md"], want.page) || len(got.Problems) != want.problems ||
			len(got.Unverified) != want.unverified {
			t.Errorf("%s: got %q", text, got)
		}
	}
}
