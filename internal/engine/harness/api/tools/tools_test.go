package tools

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/drover-cli/drover/internal/engine/harness"
)

// rig is a worker's folders, below one root.
type rig struct {
	*testing.T
	root   string
	places harness.Places
	tools  *Tools
}

func newRig(t *testing.T, files map[string]string) *rig {
	r := &rig{T: t, root: t.TempDir()}
	dir := func(name string) string {
		r.must(os.MkdirAll(r.path(name), 0o700))
		return r.path(name)
	}
	r.places = harness.Places{
		Source: dir("source"), Worktree: dir("worktree"), Input: dir("in"), Output: dir("out"), State: dir("state"),
	}
	r.tools = New(r.places, r.path("granted.txt"))
	for name, content := range files {
		r.put(name, content)
	}
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) path(name string) string { return filepath.Join(r.root, name) }

func (r *rig) put(name, content string) {
	r.must(os.MkdirAll(filepath.Dir(r.path(name)), 0o700))
	r.must(os.WriteFile(r.path(name), []byte(content), 0o600))
}

func (r *rig) content(name string) string {
	content, _ := os.ReadFile(r.path(name))
	return string(content)
}

// call has ROOT stand for the rig's root, in the arguments and in the result.
func (r *rig) call(name, input string) Result {
	r.Helper()
	result := r.tools.Call(r.Context(), name, []byte(strings.ReplaceAll(input, "ROOT", r.root)))
	r.must(result.Fault)
	result.Text = strings.ReplaceAll(result.Text, r.root, "ROOT")
	return result
}

var project = map[string]string{
	"source/README.md":          "# Demo\n",
	"source/src/a.go":           "package a\n\nfunc Open() {}\n",
	"source/src/deep/b.go":      "// open(\n",
	"source/app/[id]/page.tsx":  "page\n",
	"source/logo.png":           "\x89PNG\x00Open",
	"source/empty":              "",
	"source/saved/windows.txt":  "\uFEFFone\r\ntwo\r\n",
	"source/saved/utf16.txt":    "\xff\xfeo\x00n\x00e\x00\r\x00\n\x00t\x00w\x00o\x00",
	"source/saved/latin.txt":    "caf\xe9\n",
	"source/odd/two\nlines.txt": "odd\n",
	"worktree/guide.md":         "guide\n",
	"in/scope.md":               "scope\n",
	"granted.txt":               "granted\n",
	"private.txt":               "private\n",
}

func TestACallShowsWhatWasMeant(t *testing.T) {
	t.Parallel()
	r := newRig(t, project)
	r.must(os.Symlink("src/a.go", r.path("source/link")))
	const second = "2\t\n[More lines follow: go on with offset=3.]\n"
	for _, c := range []struct{ tool, input, want string }{
		{"list", `{"path": "src"}`, "src/a.go\nsrc/deep/\n"},
		{"list", `{"path": "ROOT/source/src/", "pattern": null}`, "src/a.go\nsrc/deep/\n"},
		{"list", `{"pattern": "*.go"}`, "src/a.go\nsrc/deep/b.go\n"},
		{"list", `{"path": "src", "pattern": "deep/*"}`, "src/deep/b.go\n"},
		{"list", `{"path": "src", "pattern": "src/*.{go,md}"}`, "src/a.go\n"},
		{"list", `{"path": "src/**/*.go"}`, "src/a.go\nsrc/deep/b.go\n"},
		{"list", `{"pattern": "app/[id]/*"}`, "app/[id]/page.tsx\n"},
		{"list", `{"path": "odd"}`, `"odd/two\nlines.txt"` + "\n"},
		{"Glob", `{"pattern": "ROOT/source/src/*.go"}`, "src/a.go\n"},
		{"list_files", `{"dir": "src", "recursive": "true"}`, "src/a.go\nsrc/deep/\nsrc/deep/b.go\n"},
		{"list", `{"pattern": "*.rs"}`, "[No matching names.]\n"},
		{"list", `{"path": "ROOT/out"}`, "[In ROOT/out/]\n[No entries.]\n"},
		{"search", `{"pattern": "Open"}`, "src/a.go:3:func Open() {}\n"},
		{"grep", `{"query": "OPEN", "-i": true, "include": "b.*"}`, "src/deep/b.go:1:// open(\n"},
		{"search", `{"pattern": "(?i)open", "glob": "!a.go"}`, "src/deep/b.go:1:// open(\n"},
		{"search", `{"pattern": "^two$", "path": "saved"}`, "saved/utf16.txt:2:two\nsaved/windows.txt:2:two\n"},
		{"search", `{"pattern": "x\\|y", "path": "empty"}`,
			"[No matches.]\n[\\| is a literal bar here. For alternatives write a|b.]\n"},
		{"search", `{"pattern": "open("}`, "src/deep/b.go:1:// open(\n[Searched as plain text, since this is no RE2 " +
			"expression: error parsing regexp: missing closing ): `open(`]\n"},
		{"read", `{"path": "./README.md", "offset": 0, "limit": -1}`, "1\t# Demo\n"},
		{"read", `{"path": "src/a.go", "offset": 2, "limit": 1}`, second},
		{"Read", `{"file_path": "src/a.go", "offset": "2", "limit": 1.0}`, second},
		{"functions.read", `"{\"path\": [\"link\"], \"start_line\": 2, \"end_line\": 2}"`, second},
		{"read", `{"path": "README.md", "why": "x"}`, "1\t# Demo\n[Unknown arguments were ignored: why.]"},
		{"read", `{"path": "src/deep"}`, "src/deep/b.go\n"},
		{"read", `{"path": "empty"}`, "[No lines.]\n"},
		{"read", `{"path": "saved/windows.txt"}`, "1\tone\n2\ttwo\n"},
		{"read", `{"path": "saved/utf16.txt"}`, "1\tone\n2\ttwo\n"},
		{"read", `{"path": "saved/latin.txt"}`, "1\tcaf\uFFFD\n"},
		{"read", `{"path": "ROOT/worktree/guide.md"}`, "[In ROOT/worktree/]\n1\tguide\n"},
		{"read", `{"path": "scope.md"}`, "[In ROOT/in/]\n1\tscope\n"},
	} {
		if got := r.call(c.tool, c.input); got.Text != c.want || got.Failed || got.Doubt != "" {
			t.Errorf("%s %s gave %+v, want %q", c.tool, c.input, got, c.want)
		}
	}
	if got := r.call("list", ""); !strings.HasPrefix(got.Text, "README.md\napp/\n") {
		t.Errorf("a list without arguments gave %+v", got)
	}
	got := r.call("read", `{"path": "ROOT/granted.txt"}`)
	if !strings.Contains(got.Text, "1\tgranted") || got.Doubt == "" {
		t.Errorf("a granted file must be shown, and leave the looks unknown: %+v", got)
	}
}

func TestABadCallIsToldWhatToDoAndChangesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, project)
	r.put("out/notes.md", "a a b")
	r.must(os.Symlink("../private.txt", r.path("source/out")))
	r.must(os.Symlink(r.root, r.path("source/up")))
	r.must(os.Symlink("loop", r.path("source/loop")))
	r.must(os.Symlink("../private.txt", r.path("out/link")))
	r.must(syscall.Mkfifo(r.path("source/pipe"), 0o600))
	for _, c := range []struct{ tool, input, want string }{
		{"bash", `{"command": "ls"}`, "use list, search, read, write and edit"},
		{"read", `{"path": "READ`, "Send the call again"},
		{"read", `["README.md"]`, "have no names"},
		{"read", `{}`, "needs a path"},
		{"read", `{"path": ["a", "b"]}`, "a call for each"},
		{"read", `{"path": "README.md", "limit": "some"}`, "limit must be a number"},
		{"read", `{"path": "README.md", "offset": -5}`, "from 1"},
		{"read", `{"path": "README.md", "offset": 1e30}`, "the number of lines is 1"},
		{"read", `{"path": "gone.go"}`, "Find it with list"},
		{"read", `{"path": "README.md/x"}`, "does not exist"},
		{"read", `{"path": "a\u0000b"}`, "cannot be opened"},
		{"read", `{"path": "logo.png"}`, "binary"},
		{"read", `{"path": "pipe"}`, "neither a file nor a folder"},
		{"read", `{"path": "loop"}`, "cannot be opened"},
		{"read", `{"path": "out"}`, "leads out"},
		{"search", `{"pattern": "private", "path": "up"}`, "leads out"},
		{"read", `{"path": "../private.txt"}`, "outside what you may read"},
		{"list", `{"path": "ROOT/state"}`, "outside what you may read"},
		{"search", `{"path": "src"}`, "needs a pattern"},
		{"list", `{"pattern": "*.{go"}`, "no valid glob"},
		{"write", `{"path": "notes.md"}`, "needs both"},
		{"write", `{"path": "ROOT/source/README.md", "content": "x"}`, "read-only"},
		{"write", `{"path": "../private.txt", "content": "x"}`, "read-only"},
		{"write", `{"path": "link", "content": "x"}`, "cannot be written"},
		{"write", `{"path": "notes.md/x", "content": "x"}`, "Choose another path"},
		{"edit", `{"path": "README.md", "old": "Demo", "new": "x"}`, "write it whole"},
		{"edit", `{"path": "notes.md", "old": "a", "new": "x"}`, "occurs 2 times"},
		{"edit", `{"path": "notes.md", "old": "b"}`, "needs old"},
		{"edit", `{"path": "notes.md", "edits": [{"old": "b", "new": "c"}, {"old": "z", "new": ""}]}`, `not contain "z"`},
	} {
		if got := r.call(c.tool, c.input); !strings.Contains(got.Text, c.want) || !got.Failed || got.Doubt != "" {
			t.Errorf("%s %s gave %+v, want a failure with %q", c.tool, c.input, got, c.want)
		}
	}
	if got := r.call("read", `{"path": "ROOT/granted.txt/private.txt"}`); !got.Failed {
		t.Errorf("the grant of a file showed its neighbour: %+v", got)
	}
	if got := r.call("search", `{"pattern": "private"}`); got.Text != "[No matches.]\n" {
		t.Errorf("a search followed a link: %+v", got)
	}
	for name, want := range map[string]string{
		"out/notes.md": "a a b", "private.txt": "private\n", "source/README.md": "# Demo\n",
	} {
		if got := r.content(name); got != want {
			t.Errorf("%s became %q", name, got)
		}
	}
}

func TestWritesAndEditsMakeTheOutput(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	for _, c := range []struct{ tool, input, want string }{
		{"write", `{"path": "sub/a", "content": {"n": [1]}}`, `{"n": [1]}`},
		{"write", `{"path": "sub/a", "content": ""}`, ``},
		{"Write", `{"file_path": "ROOT/out/sub/a", "content": "a a b"}`, "a a b"},
		{"write", `{"path": "sub/a", "content": " c", "append": true}`, "a a b c"},
		{"edit", `{"path": "sub/a", "old": " b", "new": ""}`, "a a c"},
		{"Edit", `{"path": "sub/a", "old_string": "a", "new_string": "x", "replace_all": true}`, "x x c"},
		{"edit", `{"path": "sub/a", "edits": [{"oldText": "c", "newText": "d"}, {"old": "x d", "new": "e"}]}`, "x e"},
	} {
		if got := r.call(c.tool, c.input); got.Failed || r.content("out/sub/a") != c.want || !Writes(c.tool) {
			t.Fatalf("%s %s gave %+v and left %q, want %q", c.tool, c.input, got, r.content("out/sub/a"), c.want)
		}
	}
	if got := r.call("read", `{"path": "sub/a"}`); got.Text != "[In ROOT/out/]\n1\tx e\n" || len(got.Looks) != 1 {
		t.Errorf("a worker must find its own file, and that the source has none is a look: %+v", got)
	}
}

func TestEditsAtOnceAreAllKept(t *testing.T) {
	t.Parallel()
	r := newRig(t, map[string]string{"out/a": "0 1 2 3 4 5 6 7"})
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() { r.tools.Call(t.Context(), "edit", fmt.Appendf(nil, `{"path":"a","old":"%d","new":"x"}`, i)) })
	}
	group.Wait()
	if got := r.content("out/a"); got != "x x x x x x x x" {
		t.Errorf("the file is %q", got)
	}
}

func TestTheDefinitionsStayShort(t *testing.T) {
	t.Parallel()
	sent, err := json.Marshal(Definitions())
	if err != nil || len(sent) > 1600 {
		t.Errorf("the definitions take %d bytes of every request (%v)", len(sent), err)
	}
}
