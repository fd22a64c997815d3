package citation

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"
)

const server = "package api\n\nfunc Serve() {\n\tlisten(\"tcp\",\n\t\taddr)\n" +
	"\tlog()\n\tkey := \"hunter2\"\n\tlog()\n}\n"

// newSource makes a source whose files have three lines, unless they say otherwise.
func newSource(t *testing.T) *Source {
	t.Helper()
	dir := t.TempDir()
	files := fstest.MapFS{}
	for _, name := range []string{
		"../outside.go", "main.go", "Makefile", "server", "pkg/__init__.py", "lib/b.go", "lib/my_file.go", "package.json",
		"app/(shop)/[id]/my page.tsx", "données/é.go", "文档/说明.md", "a/util.go", ".github/ci.yml", "bin/score",
	} {
		files[filepath.Join("source", name)] = &fstest.MapFile{Data: []byte("1\r\n2\r\n3")}
	}
	for name, text := range map[string]string{
		"empty.go": "", "api/server.go": server, "b/util.go": server, "cmd/main.go": server,
		"want_test.go": "want := `gone.go:7: undefined`\n",
		"wide.ps1":     "\xff\xfea\x00\n\x00\xe9\x00\n\x00", "latin.c": "a\n// caf\xe9\n",
		"page.html": "<html>\n<p>Costs <b>rose</b> &amp; fell.</p>\n", "paper.txt": "one\n\ftwo\n\fthree\n",
		"logo.png": "\x89PNG\x00", "a.pdf": "%PDF-1.4", "locked.pdf": "%PDF-1.4", "a.docx": "PK\x03\x04",
	} {
		files["source/"+name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("../outside.go", filepath.Join(dir, "source/link.go")); err != nil {
		t.Fatal(err)
	}
	return NewSource(filepath.Join(dir, "source"), func(_ context.Context, name string) ([]Page, error) {
		if name != "a.pdf" {
			return nil, nil
		}
		return []Page{{Text: "The ﬁrst re-\nsult is 4%."}, {Text: "Left right column column"}, {Partial: true}}, nil
	})
}

func check(t *testing.T, s *Source, files map[string]string) Report {
	t.Helper()
	report, err := s.Check(t.Context(), files)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// spellings cite line N of lib/b.go.
var spellings = []string{
	"lib/b.go:N", "./lib/b.go:N", "/lib/b.go:N", `lib\b.go:N`, "b.go:N", ".../b.go:N", "lib/b.go:LN", "lib/b.go:N:80",
	"lib/b.go:1-N", "lib/b.go:1–N", "lib/b.go:1—N", "lib/b.go:1..N", "lib/b.go:1 - N", "lib/b.go:1:5-N:2",
	"lib/b.go:1,N", "lib/b.go:1, N", "lib/b.go:1-2,3-N", "lib/b.go:1, 2 and N", "main.go:1/lib/b.go:N",
	"lib/b.go#LN", "lib/b.go#L1-LN", "lib/b.go#L1C2-LNC4", "lib/b.go?plain=1#LN", "[here](lib/b.go#LN)",
	"[b.go:N](https://example.com/lib/b.go)", "[https://example.com](lib/b.go#LN)", "[`b.go`](lib/b.go):N",
	"**lib/b.go**:N", "`lib/b.go`:N", "**`lib/b.go`**:N", "<code>lib/b.go</code>:N", `<a href="lib/b.go#LN">`,
	"`lib/b.go`, line N", "lib/b.go line N", "`lib/b.go` (lines 1-N)", "lib/b.go, lines 1 to N", "lib/b.go (LN)",
	"lib/b.go:line N", "in `lib/b.go` at line N", "line N of `lib/b.go`", "Lines 1-N in lib/b.go",
	`File "lib/b.go", line N`, "lib/b.go(N,5)", "【F:lib/b.go†L1-LN】", "lib/b.go：N", "lib/b.go 第N行", "lib/b.go, Zeile N",
	"lib/b.go:~N", "`lib/b.go` (line ~N)", "source/lib/b.go:N", "**File:** `lib/b.go`, **Line:** N",
	"**File**: lib/b.go\n- **Lines**: 1-N", "File: lib/b.go\nLine: N",
}

var surroundings = []string{
	"X", "See X for it.", "(X)", "`X`", "**X**", "_X_", "~~X~~", "«X»", "“X”", "'X'", "|X|", "- X: why", "so—X—and",
	"详见X中的代码", "はXです", "X에서", "ב-X", "<td>X</td>", "\ufeffX\r\n", "```go\n// X\n```",
}

func TestACitationIsReadInAnySpellingAndSurroundings(t *testing.T) {
	s := newSource(t)
	for _, spelling := range spellings {
		for _, around := range surroundings {
			text := strings.Replace(around, "X", spelling, 1)
			honest := strings.Replace(text, "N", "3", 1)
			if got := check(t, s, map[string]string{"r.md": honest}); len(got.Problems) > 0 || got.Files["r.md"] != honest {
				t.Errorf("%s: %q", honest, got)
			}
			madeUp := strings.Replace(text, "N", "99", 1)
			got := check(t, s, map[string]string{"r.md": madeUp}).Problems
			if len(got) != 1 || !strings.HasSuffix(got[0], "ends at line 3") {
				t.Errorf("%s: %q", madeUp, got)
			}
		}
	}
}

func TestNoFalseAlarms(t *testing.T) {
	s := newSource(t)
	for _, text := range []string{
		"app/(shop)/[id]/my page.tsx:3, [x](app/(shop)/[id]/my%20page.tsx#L3), données/é.go:1–2, Makefile:3, 见文档/说明.md:2",
		`pkg/__init__.py:1, __init__.py:1, pkg/\_\_init\_\_.py:1, lib/my\_file.go:2, .github/ci.yml:1, wide.ps1:2`,
		"...file.go:3, and…file.go:3\n\n| File | Lines |\n|---|---|\n| main.go | 300 |",
		"| File | Line | Uses |\n|---|---|---|\n| `main.go` | 1, 3 | 300 |\n\n| A | B |\n|---|---|\n| main.go | 300 |",
		"**File:** `main.go`\n**Lines:** 300\n\nIt calls `main.go`\n**Line:** 9\n**File:** api/server.go",
		"util.go:9 is in one of two folders; cmd/main.go:1 and then main.go:9",
		"At 12:30:45 or 2030-01-02T10:00:00Z, 16:9, https://example.com:8443/a/b.go:99, localhost:8080, server:8080",
		"127.0.0.1:80, [::1]:53, db.internal:5432, docs.rs:443, user@example.org:22, golang:1.26, library/redis:7",
		"ghcr.io/a/b:1, Node.js:18, Next.js:14, a[i:10], {\"a\":1}, x.go:1abc, read/write:2, score:95, license:1",
		"docker/dockerfile:1, {\"main.go\":300}, res.json(200), main.go: 300 bytes, https://example.com/(a)/gone.go#L9",
		"main.go:3, 500 errors; main.go:3 — 99 callers; main.go:3 - 99 callers; main.go:3, 99%; main.go:3, 1,000 rows",
		"main.go:3, 10:30; main.go:3, 2030-11-12; main.go:3, 30s; main.go:2:5-80; main.go:3-500ms; main.go:3, 99.5",
		"`api/server.go` reads `gone.yaml` on line 9, and package.json line 3; in main.go, line 9 of api/server.go",
		"The test (want_test.go:1) expects `gone.go:7: undefined`. See a.pdf, p. 3 and the server, line 80.",
	} {
		if got := check(t, s, map[string]string{"r.md": text}); len(got.Problems)+len(got.Unverified) > 0 {
			t.Errorf("%q", got)
		}
	}
	got := check(t, s, map[string]string{
		"s.json":  `{"a": "see\nmain.go:3", "b": ["pkg\/__init__.py:1"], "gone.go":1, "quote": ["gone.go:1"]}`,
		"s.jsonl": `{"a": "see\nmain.go:3"}` + "\n" + `{"a": "\tmain.go:3"}`, "s.csv": "main.go:3,99,high",
	})
	if len(got.Problems) > 0 {
		t.Error(got.Problems)
	}
}

func TestBadCitations(t *testing.T) {
	s := newSource(t)
	for text, want := range map[string]string{
		"main.go:4 and again main.go:4":      "r.md cites main.go:4, but that file ends at line 3",
		"main.go:99999999999999999999999":    "ends at line 3",
		"Makefile:80":                        "ends at line 3",
		"app/(shop)/[id]/my page.tsx:4":      "ends at line 3",
		"| File | Line |\n| `main.go` | 4 |": "ends at line 3",
		"empty.go:1":                         "ends at line 0",
		"wide.ps1:3":                         "ends at line 2",
		"util.go:10":                         "ends at line",
		"main.go:0":                          "count from 1",
		"main.go:3-2":                        "runs upwards",
		"a.pdf#page=4":                       "ends at page 3",
		"(gone.go:1)":                        "cites gone.go:1, but the source has no such file",
		"见lib/gone.go:1处":                    "cites lib/gone.go:1,",
		"[here](lib/gone.go#L3)":             "cites lib/gone.go:3,",
		"line 3 of gone.go":                  "no such file",
		"gone.pdf, page 3":                   "no such file",
		"src/main.go:1":                      "no such file",
		"my_main.go:1":                       "no such file",
		"app/[slug]/main.go:1":               "cites app/[slug]/main.go:1",
		"pkg/gone:1":                         "no such file",
		"templates/page.unheardof:1":         "no such file",
		"../outside.go:1":                    "no such file",
		"link.go:1":                          "no such file",
		"/somewhere/else/source/main.go:1":   "no such file",
	} {
		if got := check(t, s, map[string]string{"r.md": text}).Problems; len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("%s: got %q, want one with %q", text, got, want)
		}
	}
}

func TestTheToolPrintsBadCitationsAndLeavesQuotationsAlone(t *testing.T) {
	input := t.TempDir()
	err := os.CopyFS(input, fstest.MapFS{
		"a/r.md": {Data: []byte("main.go:3 main.go:4 logo.png:1")},
		"s.json": {Data: []byte(`{"findings": [{"evidence": "gone.go:1"}, {"path": "main.go", "line": 1, "quote": "x"}]}`)},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("DROVER_SOURCE", newSource(t).dir)
	t.Setenv("DROVER_INPUT", input)
	var out bytes.Buffer
	const want = "a/r.md cites main.go:4, but that file ends at line 3\ns.json cites gone.go:1, but " + noSuchFile + "\n"
	if err := Main(nil, &out); err != nil || out.String() != want {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

func TestASourceThatCannotBeReadIsAnErrorAndNoVerdict(t *testing.T) {
	_, err := NewSource(filepath.Join(t.TempDir(), "gone"), nil).Check(t.Context(), map[string]string{"r.md": "a.go:1"})
	if err == nil {
		t.Error("no error")
	}
}

func TestAnyJumbleOfCitationsCanBeChecked(t *testing.T) {
	s := newSource(t)
	pieces := append(strings.Fields(`: # L , - ( ) / " 1 9 0 of main.go server.go 文 \ line`), " ", "\n", "\xff", s.dir+"/")
	pieces = append(pieces, spellings...)
	rapid.Check(t, func(rt *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 30).Draw(rt, "pieces"), "")
		text = strings.ReplaceAll(text, "N", "2")
		summary := `{"findings": [{"quote": "addr", "evidence": ` + encode(text) + `}]}`
		got := check(t, s, map[string]string{"r.md": text, "s.json": summary})
		if !partsOf("s.json", got.Files["s.json"])[0].isJSON {
			rt.Errorf("the correction is no JSON: %s", got.Files["s.json"])
		}
	})
}
