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

func subdirAndItsHistoryWorkOnAHost(t *testing.T, s *server) {
	const workflow = `
def analyse(target):
    ask("work", "go", outputs = ["report.md"])
    return {"report.md": run(["git", "ls-files", "-t"]).stdout or "none"}
`
	r := newRig(t, s, workflow, reports, "")
	r.host("a", 1)
	r.list("x")
	change := func(name string) {
		r.Write("sources/x/"+name, "text\n")
		r.GitIn(r.Path("sources/x"), "add", name)
		r.GitIn(r.Path("sources/x"), "commit", "-m", "Add a file")
	}
	change("own/a")
	change("lib/a")
	list := r.Path("parts.csv")
	r.Write("parts.csv", "source,subdir,shared\n"+r.Forge().URL+"x,own,lib\n")
	work(r.Sandbox, 0, "1 integrated", "batch", list)
	change("other/a")
	work(r.Sandbox, 0, "1 current", "batch", list)

	change("lib/b")
	r.Commit(map[string]string{"drover.toml": r.Read("workspace/drover.toml") + "\n[methods.m]\nhistory = true\n"})
	r.Git("push", "-q")
	made := work(r.Sandbox, 0, "1 integrated", "batch", list).Targets[0]
	r.wantIn(r.Read(filepath.Join("workspace", string(made.Result), "report.md")), "H lib/b", "S other/a", "H own/a")
}

func verdictHoldsThroughAnUpdateOnAHost(t *testing.T, s *server) {
	r := newRig(t, s, `
def analyse(target):
    ask("work", "go", outputs = ["report.md"])
    title, line = ("Other words", 3) if target.previous else ("Heading", 1)
    return {"summary.json": json.encode({"findings": [{"title": title, "evidence": "README.md:%d" % line}]})}
`, reports, "")
	r.host("a", 1)
	list := r.list("x")
	work(r.Sandbox, 0, "1 integrated", "batch", list)
	var listed struct{ Findings []struct{ ID string } }
	r.Run("findings", "--json").Exits(0).Decode(&listed)
	id := listed.Findings[0].ID
	r.Run("dismiss", id, "--reason", "known").Exits(0)
	r.Git("push", "-q")
	r.Write("sources/x/README.md", "Two\nlines\n"+r.Read("sources/x/README.md"))
	r.changeSource("x")
	work(r.Sandbox, 0, "1 integrated", "batch", list)
	r.wantIn(r.Run("findings", "--all").Exits(0).Stdout, id+"  dismissed", "README.md:3")
	r.wantIn(r.Run("diff").Exits(0).Stderr, "0 results changed", "1 made again")
}
