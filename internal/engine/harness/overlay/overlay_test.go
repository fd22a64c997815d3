package overlay

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func newOverlay(t *testing.T, script string, outputs ...string) Overlay {
	o := Overlay{Source: t.TempDir(), Output: t.TempDir(), State: t.TempDir(), Outputs: outputs}
	shell(t, o.Source, script)
	return o
}

func shell(t *testing.T, dir, script string) {
	t.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = dir
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", script, err, output)
	}
}

func hook(t *testing.T, o Overlay, call string) string {
	t.Helper()
	var answer strings.Builder
	if err := Main(o.Hook("drover")[2:], strings.NewReader(call), &answer); err != nil {
		t.Fatal(err)
	}
	return answer.String()
}

func TestOnlyTheWorkersFilesRemain(t *testing.T) {
	o := newOverlay(t, `mkdir -p a/b notes.md; echo theirs | tee a/b/kept a/edited moved early report.md notes.md/x data
		printf '#!/bin/sh' >run; chmod +x run; ln -s a link`, "report.md", "notes.md", "data/out.json")
	shell(t, o.Output, "echo mine >early")
	hook(t, o, `{"tool_name":"Bash"}`)
	shell(t, o.Output, `grep -q mine early; grep -q theirs link/b/kept; ./run; echo more >>a/edited; mv moved renamed
		echo mine >notes.md; mkdir data; echo {} >data/out.json; chmod 500 a/b`)
	hook(t, o, `{"tool_name":"Bash"}`)
	shell(t, o.Output, "test ! -e moved")
	if err := RemoveCopies(o.Output); err != nil {
		t.Fatal(err)
	}
	var left []string
	err := walk(o.Output, func(name string, _ fs.DirEntry) error {
		left = append(left, name)
		return nil
	})
	if want := []string{"a", "a/edited", "data", "data/out.json", "early", "notes.md", "renamed"}; err != nil ||
		!slices.Equal(left, want) {
		t.Errorf("left %q (%v), want %q", left, err, want)
	}
}

func TestAnOutputNeverStartsFromTheSourcesFile(t *testing.T) {
	o := newOverlay(t, "echo theirs >report.md", "report.md")
	const read = `{"tool_name":"Read","tool_input":{"file_path":"report.md"}}`
	hook(t, o, `{"tool_name":"Bash"}`)
	if answer := hook(t, o, read); !strings.Contains(answer, o.Source+"/report.md") {
		t.Errorf("a read before the agent has written becomes %q", answer)
	}
	shell(t, o.Output, `echo mine >>report.md; test "$(cat report.md)" = mine`)
	if answer := hook(t, o, read); strings.Contains(answer, o.Source) {
		t.Errorf("a read of what the agent wrote becomes %q", answer)
	}
}

func TestWherePathsLead(t *testing.T) {
	o := newOverlay(t, "mkdir pkg; touch pkg/a.go both")
	shell(t, o.Output, "mkdir pkg notes; touch both")
	for path, want := range map[string]string{
		"": o.Source, ".": o.Source, o.Output + "/": o.Source, "pkg/": o.Source + "/pkg", o.Output +
			"/pkg/a.go": o.Source + "/pkg/a.go",
		"both": "both", "notes": "notes", "missing": "missing", "../in": "../in", o.Output + "2": o.Output + "2",
	} {
		if got := o.locate(path); got != want {
			t.Errorf("%q leads to %q, want %q", path, got, want)
		}
	}
	answer := hook(t, o, `{"tool_name":"Glob","tool_input":{"pattern":"`+filepath.Join(o.Output, "**/*.go")+`"}}`)
	if !strings.Contains(answer, `{"path":"`+o.Source+`","pattern":"**/*.go"}`) {
		t.Errorf("an absolute pattern becomes %s", answer)
	}
}

func TestAFailedCopyStopsTheTool(t *testing.T) {
	o := newOverlay(t, "touch a")
	hook(t, o, "{}")
	if !o.Worked() {
		t.Error("the start of a session left no mark")
	}
	if err := os.Remove(o.Output); err != nil {
		t.Fatal(err)
	}
	if answer := hook(t, o, `{"tool_name":"Bash"}`); !strings.Contains(answer, `"deny"`) || o.Worked() {
		t.Errorf("answer %s, worked %v", answer, o.Worked())
	}
}
