package gather

import (
	"slices"
	"testing"
	"testing/fstest"
)

func TestUnreadableFoldersAreNamedAndTheRestGathered(t *testing.T) {
	file := func(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }
	provenance := func(identity string) *fstest.MapFile {
		return file(`{"format": 1, "identity": "` + identity + `", "method": {"digest": "d"}}`)
	}
	got, err := Read(fstest.MapFS{
		"a/provenance.json":           provenance("h/z"),
		"a/summary.json":              file(`{"ok":true}`),
		"b/provenance.json":           provenance("h/y"),
		"bad-summary/provenance.json": provenance("h/x"),
		"bad-summary/summary.json":    file("{"),
		"broken/provenance.json":      file("{"),
		"notes/todo.md":               file(""),
		".hidden/todo.md":             file(""),
		"README.md":                   file(""),
	})
	if err != nil {
		t.Fatal(err)
	}
	var results, problems []string
	for _, r := range got.Results {
		results = append(results, r.Identity+string(r.Summary))
	}
	for _, p := range got.Problems {
		problems = append(problems, p.Folder)
	}
	if want := []string{"h/x", "h/y", `h/z{"ok":true}`}; !slices.Equal(results, want) {
		t.Errorf("the results are %q, want %q", results, want)
	}
	if want := []string{"bad-summary", "broken", "notes"}; !slices.Equal(problems, want) {
		t.Errorf("the problems are %v, want those of %q", got.Problems, want)
	}
}
