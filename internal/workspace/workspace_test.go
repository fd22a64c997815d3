package workspace_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/gittest"
	"github.com/drover-cli/drover/internal/workspace"
)

func open(t *testing.T, dir string) workspace.Workspace {
	t.Helper()
	ws, err := workspace.Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	return ws
}

func TestOpenFindsTheRealRoot(t *testing.T) {
	r := gittest.New(t)
	r.Commit(map[string]string{"a/b/file": "", "drover.toml": "default_method = 'x'"})
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(r.Path("a"), link); err != nil {
		t.Fatal(err)
	}
	ws := open(t, filepath.Join(link, "b"))
	if want := (workspace.Workspace{Root: r.Dir, GitDir: r.Path(".git"), CommonDir: r.Path(".git")}); ws != want {
		t.Errorf("got %+v, want %+v", ws, want)
	}
	if c, err := ws.Config(); err != nil || c.DefaultMethod != "x" {
		t.Errorf("config: %+v, %v", c, err)
	}

	r.Git("worktree", "add", "-q", "linked")
	ws = open(t, r.Path("linked/a"))
	want := workspace.Workspace{
		Root: r.Path("linked"), GitDir: r.Path(".git/worktrees/linked"), CommonDir: r.Path(".git"),
	}
	if ws != want {
		t.Errorf("got %+v, want %+v", ws, want)
	}

	_, err := workspace.Open(t.Context(), t.TempDir())
	if !errors.Is(err, workspace.ErrNotFound) || !strings.Contains(err.Error(), "drover init") {
		t.Errorf("outside a repository: %v", err)
	}
}

func TestSettingsInASubfolderAreNamed(t *testing.T) {
	r := gittest.New(t)
	r.Commit(map[string]string{"survey/drover.toml": "", "survey/methods/m/prompt.md": ""})
	_, err := workspace.Open(t.Context(), r.Path("survey/methods"))
	if err == nil || !strings.Contains(err.Error(), r.Path("survey/drover.toml")) {
		t.Errorf("got %v", err)
	}
	r.Commit(map[string]string{"drover.toml": ""})
	open(t, r.Path("survey/methods"))
}

func TestBranchAndIdentity(t *testing.T) {
	r := gittest.New(t)
	r.Commit(nil)
	r.Git("tag", "main")
	ws := open(t, r.Dir)
	if branch, err := ws.Branch(t.Context()); branch != "main" || err != nil {
		t.Errorf("got %q, %v", branch, err)
	}
	r.Git("switch", "-q", "--detach")
	if _, err := ws.Branch(t.Context()); !errors.Is(err, workspace.ErrDetached) {
		t.Errorf("detached: %v", err)
	}
	if err := ws.CheckIdentity(t.Context()); err != nil {
		t.Error(err)
	}
	gittest.ForgetIdentity(t)
	if err := ws.CheckIdentity(t.Context()); !errors.Is(err, workspace.ErrNoIdentity) {
		t.Errorf("without an identity: %v", err)
	}
}

func initialise(t *testing.T, dir string) gittest.Repo {
	t.Helper()
	ws, _, err := workspace.Init(t.Context(), dir, func(root string) ([]string, error) {
		gittest.Repo{T: t, Dir: root}.Write("methods/a/prompt.md", "Ask.")
		return []string{"methods/a/prompt.md"}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return gittest.Repo{T: t, Dir: ws.Root}
}

func TestInitTwiceWithoutIdentity(t *testing.T) {
	gittest.Isolate(t)
	gittest.ForgetIdentity(t)
	dir := filepath.Join(t.TempDir(), "new", "workspace")
	initialise(t, dir)
	r := initialise(t, dir)
	if got := r.Git("log", "--format=%an %ce", "main"); got != "drover drover@localhost" {
		t.Errorf("history: %q", got)
	}
	settings := r.Git("config", "--list")
	if strings.Contains(settings, "user.name") || strings.Contains(settings, "user.email") {
		t.Errorf("an identity was configured:\n%s", settings)
	}
}

func TestInitLeavesTheUsersChangesAlone(t *testing.T) {
	r := gittest.New(t)
	r.Commit(map[string]string{"docs/edited": "1"})
	r.Write("docs/edited", "2")
	r.Write("staged", "")
	r.Git("add", "staged")
	r.Write(".git/hooks/pre-commit", "#!/bin/sh\ngit add --all\n")
	before := r.Git("status", "--porcelain")
	initialise(t, r.Path("docs"))
	if got := r.Git("show", "--name-only", "--format=%an"); got != "Test\n\nmethods/a/prompt.md" {
		t.Errorf("committed: %q", got)
	}
	if after := r.Git("status", "--porcelain"); after != before {
		t.Errorf("status was %q, is %q", before, after)
	}
}

func TestInitOfANewFolderStaysOutOfTheRepositoryAround(t *testing.T) {
	r := gittest.New(t)
	head := r.Commit(nil)
	if inner := initialise(t, r.Path("new")); inner.Dir != r.Path("new") || r.Git("rev-parse", "HEAD") != head {
		t.Errorf("the workspace is %s", inner.Dir)
	}
}
