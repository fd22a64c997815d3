package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func hostIsToldWhyItRunsAndWhatChanged(t *testing.T, s *server) {
	r := newRig(t, s, `
def analyse(target):
    ask("work", "go", outputs = ["report.md"])
    last, changes = target.previous, target.changes
    return {"report.md": "%s %s %s" % (last and last.reason, last and len(last.files), changes and changes.paths)}
`, reports, "[profiles.other]\nharness = \"command\"\ncommand = [\"./tools/worker.sh\", \"other\"]\n")
	r.host("a", 1)
	list := r.list("x")
	want := func(told string, flags ...string) {
		t.Helper()
		made := work(r.Sandbox, 0, "1 integrated", append([]string{"batch", list}, flags...)...).Targets[0]
		r.want("what it was told", r.Read(filepath.Join("workspace", string(made.Result), "report.md")), told)
	}
	// A submodule that is missing before and after is no change.
	r.GitIn(r.Path("sources/x"), "update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",lib")
	r.changeSource("x")
	want("None None None")
	r.Write("sources/x/new", "news\n")
	r.GitIn(r.Path("sources/x"), "add", "new")
	r.changeSource("x")
	want(`source 1 ["README.md", "new"]`)
	want("profile 0 None", "--profile", "other")
	r.Commit(map[string]string{"methods/m/notes.md": "New.\n"})
	r.Git("push", "-q")
	want("method 0 None")
}
