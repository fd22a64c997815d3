package looks

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// files maps names to texts. A text that starts with "->" is a link, and gone is no file.
type files map[string]string

const gone = "(gone)"

func (f files) with(edits files) files {
	edited := maps.Clone(f)
	maps.Copy(edited, edits)
	maps.DeleteFunc(edited, func(_, text string) bool { return text == gone })
	return edited
}

func (f files) write(t testing.TB) Roots {
	root := t.TempDir()
	for name, text := range f {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		var err error
		if destination, isLink := strings.CutPrefix(text, "->"); isLink {
			err = os.Symlink(destination, path)
		} else {
			err = os.WriteFile(path, []byte(text), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return Roots{Source: root}
}

// stored takes a record, and returns it as it comes back from JSON.
func stored(t testing.TB, roots Roots, looks ...Look) Record {
	for i := range looks {
		looks[i].Root = Source
	}
	taken, err := Take(t.Context(), roots, looks)
	if err != nil {
		t.Fatal(err)
	}
	data, err := json.Marshal(taken)
	if err != nil {
		t.Fatal(err)
	}
	var record Record
	if err := json.Unmarshal(data, &record); err != nil {
		t.Fatal(err)
	}
	return record
}

func holds(t testing.TB, record Record, roots Roots) bool {
	same, err := record.Holds(t.Context(), roots)
	if err != nil {
		t.Fatal(err)
	}
	return same
}

func TestALookHoldsUntilItsResultCanChange(t *testing.T) {
	before := files{
		"a.go": "one\nneedle\nthree\nfour\n", "pkg/b.go": "other\n", "doc.md": "text\n", "link": "->a.go",
		".gitignore": "*.log\n",
	}
	read := func(path string, lines Lines) Look { return Look{Kind: Read, Path: path, Lines: lines} }
	search := func(glob string, query Query) Look { return Look{Kind: Search, Path: ".", Glob: glob, Query: query} }
	appended := files{"a.go": before["a.go"] + "five\n"}
	shifted := files{"a.go": "zero\n" + before["a.go"]}
	for name, c := range map[string]struct {
		look           Look
		spares, breaks files
	}{
		"a whole file":     {read("a.go", Lines{}), files{"doc.md": gone}, appended},
		"some lines":       {read("a.go", Lines{First: 2, Count: 2}), appended, shifted},
		"and their total":  {read("a.go", Lines{2, 2, true}), files{"a.go": "1\nneedle\nthree\n4\n"}, appended},
		"past the end":     {read("a.go", Lines{First: 50, Count: 2}), files{"a.go": "\n\n\n\n"}, appended},
		"through a link":   {read("link", Lines{}), files{"doc.md": gone}, appended},
		"a missing file":   {read("c.go", Lines{}), files{"d.go": ""}, files{"c.go": ""}},
		"a suggested file": {read("c.go", Lines{}), files{"pkg/c.md": ""}, files{"c.md": ""}},
		"existence":        {Look{Kind: Exists, Path: "a.go"}, appended, files{"a.go": gone}},
		"a listing":        {Look{Kind: List, Path: "."}, files{"pkg/c.go": ""}, files{"link": "->pkg"}},
		"a glob":           {Look{Kind: Find, Path: ".", Glob: "pkg/**/*.{go,c}"}, files{"c.go": ""}, files{"pkg/x/y.c": ""}},
		"a missing folder": {Look{Kind: Find, Path: "new"}, appended, files{"new/x": ""}},
		"a new match":      {search("", Query{Pattern: "needle"}), appended, files{"pkg/new": "a needle"}},
		"a moved match":    {search("", Query{Pattern: `\bneed\w+`}), appended, shifted},
		"names":            {search("", Query{Pattern: "needle", Shows: ShowsNames}), shifted, files{"a.go": ""}},
		"counts":           {search("", Query{Pattern: "e", Shows: ShowsCounts}), files{"doc.md": "e"}, appended},
		"context":          {search("", Query{Pattern: "needle", Context: 1}), appended, files{"a.go": "one\nneedle\n3\n"}},
		"some files":       {search("*.md", Query{Pattern: "text"}), files{"c.go": "text"}, files{"x/c.md": "text"}},
		"either case":      {search("", Query{Pattern: "needle", IgnoreCase: true}), appended, files{"c": "NEEDLE"}},
		"a literal":        {search("", Query{Pattern: "f(a.", Literal: true}), files{"c": "f(ab"}, files{"c": "f(a."}},
		"Unicode's words":  {search("", Query{Pattern: `caf\w`}), files{"c": "caf."}, files{"c": "café"}},
		"UTF-16":           {search("", Query{Pattern: "ne"}), appended, files{"c": "\xff\xfen\x00e\x00"}},
		"several lines":    {search("", Query{Pattern: `x.y`, Multiline: true}), appended, files{"c": "x\ny"}},
		"ripgrep's syntax": {search("*.go", Query{Pattern: `\<x`}), files{"doc.md": gone}, appended},
		"an ignore rule": {
			search("", Query{Pattern: "other"}), files{".gitignore": "*.log\nbuild/\n"}, files{".gitignore": "/pkg/\n"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			record := stored(t, before.write(t), c.look)
			if !holds(t, record, before.with(c.spares).write(t)) {
				t.Errorf("it does not hold after %q", c.spares)
			}
			if holds(t, record, before.with(c.breaks).write(t)) {
				t.Errorf("it holds after %q", c.breaks)
			}
		})
	}
}

func TestDoubtHoldsNowhere(t *testing.T) {
	roots := files{"pkg/a": "", "link": "->pkg", "out": "->" + t.TempDir()}.write(t)
	for _, look := range []Look{
		{Kind: Search, Path: "link"}, {Kind: List, Path: "out"}, {Kind: Read, Path: "../a"},
		{Kind: Read, Path: "café.md"}, {Kind: "of a later drover", Path: "pkg/a"},
	} {
		look.Root = Source
		if record, err := Take(t.Context(), roots, []Look{look}); err == nil || record.Complete {
			t.Errorf("%+v is recorded", look)
		}
		if holds(t, Record{Complete: true, Looks: []Look{look}}, roots) {
			t.Errorf("%+v holds", look)
		}
	}
	if holds(t, Record{}, roots) {
		t.Error("an incomplete record holds")
	}
}

var searchedFiles = flag.Int("files", 100_000, "the size of the source in BenchmarkHolds")

// BenchmarkHolds decides on a record that holds, which is the slow case, in files of 2 kB.
func BenchmarkHolds(b *testing.B) {
	source := files{}
	text := strings.Repeat("\tresult, err := client.Fetch(ctx, request.Name)\n", 42)
	for i := range *searchedFiles {
		source[fmt.Sprintf("src/pkg%d/file%d.go", i/100, i)] = text
	}
	source["src/auth.go"] = "func verifyToken() {}\n"
	roots := source.write(b)
	record := stored(b, roots,
		Look{Kind: Search, Path: ".", Query: Query{Pattern: `func \w+Token\(`}},
		Look{Kind: Search, Path: "src", Glob: "*.go", Query: Query{Pattern: "jwt|oauth", IgnoreCase: true}},
		Look{Kind: Find, Path: ".", Glob: "**/auth*"},
		Look{Kind: Read, Path: "src/auth.go"})
	for b.Loop() {
		if !holds(b, record, roots) {
			b.Fatal("the record does not hold")
		}
	}
}
