package citation

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func check(t *testing.T, name, text string) string {
	t.Helper()
	dir := t.TempDir()
	three := &fstest.MapFile{Data: []byte("1\r\n2\r\n3")}
	err := os.CopyFS(dir, fstest.MapFS{
		"outside.go": three, "source/main.go": three, "source/Makefile": three, "source/server": three,
		"source/pkg/__init__.py":             three,
		"source/app/(shop)/[id]/my page.tsx": three, "source/données/é.go": three, "source/empty.go": {},
		"input/" + name: {Data: []byte(text)},
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("../outside.go", filepath.Join(dir, "source/link.go")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("DROVER_SOURCE", filepath.Join(dir, "source"))
	t.Setenv("DROVER_INPUT", filepath.Join(dir, "input"))
	var out bytes.Buffer
	if err := Main(nil, &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestNoFalseAlarms(t *testing.T) {
	const text = "\ufeffmain.go:3, `main.go:1-3` (./main.go:2) **main.go:1**, _main.go:1_, " +
		"main.go:2:80. [x](pkg/__init__.py:1)\r\n" +
		"See app/(shop)/[id]/my page.tsx:3 and données/é.go:1–2 and Makefile:3.\n" +
		"At 12:30:45 or 2030-01-02T10:00:00Z, 16:9, https://example.com:8443/a/b.go:99, localhost:8080, server:8080,\n" +
		"127.0.0.1:80, [::1]:53, db.internal:5432, docs.rs:443, user@example.org:22, golang:1.26, library/redis:7,\n" +
		"ghcr.io/a/b:1, Node.js:18, a[i:10], {\"a\":1}, x.go:1abc, read/write:2"
	if got := check(t, "report.md", text); got != "" {
		t.Error(got)
	}
	if got := check(t, "s.json", `{"a": "see\nmain.go:3", "b": ["pkg\/__init__.py:1"], "gone.go":1}`); got != "" {
		t.Error(got)
	}
}

func TestBadCitations(t *testing.T) {
	for text, want := range map[string]string{
		"main.go:4 and again main.go:4":    "report.md cites main.go:4, but that file ends at line 3\n",
		"`main.go:2-9`":                    "ends at line 3",
		"`main.go`:9":                      "ends at line 3",
		"main.go:99999999999999999999999":  "ends at line 3",
		"Makefile:80":                      "ends at line 3",
		"app/(shop)/[id]/my page.tsx:4":    "ends at line 3",
		"empty.go:1":                       "ends at line 0",
		"main.go:0":                        "count from 1",
		"main.go:3-2":                      "runs upwards",
		"(gone.go:1)":                      "cites gone.go:1, but the source has no such file",
		"__init__.py:1":                    "no such file",
		"src/main.go:1":                    "no such file",
		"app/[slug]/main.go:1":             "cites app/[slug]/main.go:1",
		"pkg/gone:1":                       "no such file",
		"templates/page.unheardof:1":       "no such file",
		"../outside.go:1":                  "no such file",
		"link.go:1":                        "no such file",
		"/somewhere/else/source/main.go:1": "no such file",
	} {
		if got := check(t, "report.md", text); !strings.Contains(got, want) || strings.Count(got, "\n") != 1 {
			t.Errorf("%s: got %q, want one line with %q", text, got, want)
		}
	}
}
