// Package gittest makes real Git repositories for tests.
package gittest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Isolate keeps the machine's HOME and Git settings from the rest of the test,
// and gives git an identity. A test that calls it cannot be parallel.
func Isolate(t testing.TB) {
	t.Helper()
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(home, ".config"))
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, ".gitconfig"))
	// Background maintenance would race with the removal of the test's folders.
	Repo{t, home}.Write(".gitconfig", "[user]\nuseConfigOnly = true\n[gc]\nauto = 0\n[maintenance]\nauto = false\n")
	for _, role := range []string{"AUTHOR", "COMMITTER"} {
		t.Setenv("GIT_"+role+"_NAME", "Test")
		t.Setenv("GIT_"+role+"_EMAIL", "test@example.com")
	}
	unset(t, "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS")
}

// ForgetIdentity takes away the identity that Isolate gave.
func ForgetIdentity(t testing.TB) {
	unset(t, "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL", "EMAIL")
}

func unset(t testing.TB, names ...string) {
	for _, name := range names {
		t.Setenv(name, "") // for the restoration afterwards
		_ = os.Unsetenv(name)
	}
}

// Repo is a folder to run git in. Any error ends the test.
type Repo struct {
	T   testing.TB
	Dir string
}

// New calls Isolate and makes a repository on branch main, with no commit yet.
func New(t testing.TB) Repo {
	t.Helper()
	Isolate(t)
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	r := Repo{t, dir}
	r.Git("init", "--quiet", "--template=", "--initial-branch=main")
	return r
}

// Git runs git and returns what it printed, without the final line break.
func (r Repo) Git(args ...string) string {
	r.T.Helper()
	var stderr strings.Builder
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Stderr = r.Dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		r.T.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, stderr.String())
	}
	return strings.TrimSuffix(string(out), "\n")
}

// Path is the absolute path of a file in the repository.
func (r Repo) Path(name string) string { return filepath.Join(r.Dir, name) }

// Write writes a file and its folders. Content that starts with "#!" is executable.
func (r Repo) Write(name, content string) {
	r.T.Helper()
	mode := os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	if err := os.MkdirAll(filepath.Dir(r.Path(name)), 0o755); err != nil {
		r.T.Fatal(err)
	}
	if err := os.WriteFile(r.Path(name), []byte(content), mode); err != nil {
		r.T.Fatal(err)
	}
}

// Commit writes files (name to content; may be nil), commits every change in
// the working copy and returns the commit.
func (r Repo) Commit(files map[string]string) string {
	r.T.Helper()
	for name, content := range files {
		r.Write(name, content)
	}
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message", "Change files")
	return r.Git("rev-parse", "HEAD")
}
