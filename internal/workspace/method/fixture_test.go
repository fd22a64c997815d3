package method_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/testutil/gittest"
	"github.com/drover-cli/drover/internal/workspace"
	"github.com/drover-cli/drover/internal/workspace/method"
)

const settings = `default_method = "review"
default_profile = "script"

[profiles.script]
harness = "command"
command = ["./bin/worker.sh"]

[profiles.claude]
harness = "claude"
model = "sonnet"

[methods.review]
include = ["tools"]
context = ["notes"]
results = "reviews"

[agents.lead]
instructions = "agents/lead.md"
delegates = ["scout"]

[agents.scout]
profile = "claude"

[agents.loner]
`

type files = map[string]string

// fixture is a workspace with a prompt-only method, one that never asks and one with agents.
type fixture struct {
	gittest.Repo
	store string
}

func newFixture(t testing.TB) fixture {
	f := fixture{gittest.New(t), filepath.Join(t.TempDir(), "store")}
	f.Commit(files{
		"drover.toml":                 settings,
		".gitignore":                  "ignored/\nnode_modules/\n*.local.*\n",
		"AGENTS.md":                   "Be brief.\n",
		"methods/review/prompt.md":    "Review it.\n",
		"methods/quiet/workflow.star": "def analyse(target):\n    return None\n",
		"methods/team/workflow.star":  "def analyse(target):\n    return ask('a', 'b', ['c'], agent = 'lead')\n",
		"agents/lead.md":              "Lead.\n",
		"bin/worker.sh":               "#!/bin/sh\n",
		"bin/library.sh":              "true\n",
		"tools/count.sh":              "#!/bin/sh\nwc\n",
		"notes/a.md":                  "A note.\n",
		"docs/unrelated.md":           "Unrelated.\n",
		"reviews/x/CLAUDE.md":         "A result.\n",
		"results/quiet/x/AGENTS.md":   "A result.\n",
	})
	return f
}

func (f fixture) attempt(s method.Selection) (model.Method, error) {
	ws := workspace.Workspace{Root: f.Dir, GitDir: f.Path(".git"), CommonDir: f.Path(".git")}
	return method.Select(f.T.Context(), ws, s, f.store)
}

func (f fixture) selects(s method.Selection) model.Method {
	f.T.Helper()
	m, err := f.attempt(s)
	f.must(err)
	return m
}

func (f fixture) refuses(s method.Selection, phrases ...string) {
	f.T.Helper()
	_, err := f.attempt(s)
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			f.T.Errorf("got %v, want a refusal with %q", err, phrase)
		}
	}
}

func (f fixture) must(err error) {
	f.T.Helper()
	if err != nil {
		f.T.Fatal(err)
	}
}

func (f fixture) configure(old, replacement string) {
	f.Write("drover.toml", strings.Replace(settings, old, replacement, 1))
}

func (f fixture) link(name, target string) { f.must(os.Symlink(target, f.Path(name))) }

func (f fixture) checkout(m model.Method) gittest.Repo {
	f.T.Helper()
	dir := filepath.Join(f.T.TempDir(), "worktree")
	f.must(method.Checkout(m, dir))
	f.must(method.Verify(m, dir))
	return gittest.Repo{T: f.T, Dir: dir}
}

// contents reads the regular files under dir.
func (f fixture) contents(dir string) files {
	found := files{}
	f.must(fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		found[name] = string(data)
		return err
	}))
	return found
}

var (
	byDefault = method.Selection{}
	atHead    = method.Selection{Revision: "HEAD"}
	trial     = method.Selection{Uncommitted: true}
)
