package drovertest

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// Sandbox is a workspace with a home and a state folder of its own. Sandboxes
// share nothing, so their tests can be parallel.
type Sandbox struct {
	T testing.TB
	// Root holds everything else. Workers know it as $SANDBOX.
	Root      string
	Workspace string
	State     string
	Drover    string
	// Env is the whole environment of what the sandbox starts. A later entry wins.
	Env []string
}

// Environment isolates git and drover under root, with drover first on PATH.
func Environment(root, drover string) []string {
	return []string{
		searchPath(drover),
		"HOME=" + filepath.Join(root, "home"), "SANDBOX=" + root, "DROVER_STATE=" + filepath.Join(root, "state"),
		"GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
}

func searchPath(drover string) string {
	return "PATH=" + filepath.Dir(drover) + ":" + gitFolder() + ":/usr/bin:/bin"
}

func gitFolder() string {
	git, _ := exec.LookPath("git")
	return filepath.Dir(git)
}

// New makes a sandbox whose workspace is an empty repository on branch main.
// Whatever the test leaves running in it is killed at the end.
func New(t testing.TB) *Sandbox {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	s := &Sandbox{T: t, Root: root, Drover: Binary(t)}
	s.Workspace = s.Path("workspace")
	s.State = s.Path("state")
	s.Env = Environment(root, s.Drover)
	t.Cleanup(func() { KillAll(s.State) })
	s.Write("home/.gitconfig", "")
	s.GitIn(root, "init", "-q", "-b", "main", s.Workspace)
	return s
}

// Scripted is New with a committed default method, whose workflow.star is given,
// and a command profile whose worker is the given shell script. extra is added to drover.toml.
func Scripted(t testing.TB, workflow, worker, extra string) *Sandbox {
	t.Helper()
	s := New(t)
	s.Commit(map[string]string{
		"drover.toml": "default_method = \"m\"\ndefault_profile = \"script\"\n" +
			"[profiles.script]\nharness = \"command\"\ncommand = [\"./tools/worker.sh\"]\n" + extra,
		"methods/m/workflow.star": workflow,
		"tools/worker.sh":         "#!/bin/sh\n" + worker,
	})
	return s
}

// Path is the absolute path of a name under Root.
func (s *Sandbox) Path(name string) string { return filepath.Join(s.Root, name) }

// Write writes a file under Root. Content that starts with "#!" is executable.
func (s *Sandbox) Write(name, content string) {
	s.T.Helper()
	mode := os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	// A child forked while a script is open for writing would make it "busy" to exec.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.MkdirAll(filepath.Dir(s.Path(name)), 0o755); err != nil {
		s.T.Fatal(err)
	}
	if err := os.WriteFile(s.Path(name), []byte(content), mode); err != nil {
		s.T.Fatal(err)
	}
}

// Read is the content of a file under Root, or "" if there is none.
func (s *Sandbox) Read(name string) string {
	s.T.Helper()
	data, err := os.ReadFile(s.Path(name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.T.Fatal(err)
	}
	return string(data)
}

// Lines are the lines of a file under Root.
func (s *Sandbox) Lines(name string) []string {
	s.T.Helper()
	return strings.FieldsFunc(s.Read(name), func(r rune) bool { return r == '\n' })
}

// GitIn runs git in dir and returns what it printed, trimmed.
func (s *Sandbox) GitIn(dir string, args ...string) string {
	s.T.Helper()
	// Otherwise every commit starts one more process, to find that there is nothing to maintain.
	cmd := exec.Command("git", append([]string{"-c", "maintenance.auto=false"}, args...)...)
	cmd.Dir = dir
	cmd.Env = s.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.T.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out))
}

// Git runs git in the workspace.
func (s *Sandbox) Git(args ...string) string {
	s.T.Helper()
	return s.GitIn(s.Workspace, args...)
}

// Commit writes files in the workspace and commits them.
func (s *Sandbox) Commit(files map[string]string) {
	s.T.Helper()
	add := []string{"add", "--"}
	for name, content := range files {
		s.Write(filepath.Join("workspace", name), content)
		add = append(add, name)
	}
	s.Git(add...)
	s.Git("commit", "-q", "-m", "Change the workspace")
}

// Sources makes a one-file repository sources/NAME for each name and returns their file:// locators.
func (s *Sandbox) Sources(names ...string) (locators []string) {
	s.T.Helper()
	for _, name := range names {
		dir := s.Path("sources/" + name)
		s.Write("sources/"+name+"/README.md", "# "+name+"\n")
		s.GitIn(dir, "init", "-q", "-b", "main", "--template=")
		s.GitIn(dir, "add", ".")
		s.GitIn(dir, "commit", "-q", "-m", "Start")
		locators = append(locators, "file://"+dir)
	}
	return locators
}
