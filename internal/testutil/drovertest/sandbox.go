package drovertest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/host"
)

// patience bounds every wait. It is reached only by a test that fails.
const patience = 3 * time.Minute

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
	s := &Sandbox{T: t, Root: root, Workspace: filepath.Join(root, "workspace"), State: filepath.Join(root, "state"), Drover: Binary(t)}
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
	if err := errors.Join(os.MkdirAll(filepath.Dir(s.Path(name)), 0o755), os.WriteFile(s.Path(name), []byte(content), mode)); err != nil {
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
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = dir, s.Env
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
	for name, content := range files {
		s.Write(filepath.Join("workspace", name), content)
		s.Git("add", name)
	}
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

// Command prepares drover to run in the workspace.
func (s *Sandbox) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.Drover, args...)
	cmd.Dir, cmd.Env = s.Workspace, slices.Clone(s.Env)
	return cmd
}

// Process is a drover that was started in the background, in a process group of its own.
type Process struct {
	*exec.Cmd
	t              testing.TB
	stdout, stderr bytes.Buffer
}

// Start starts drover and does not wait.
func (s *Sandbox) Start(args ...string) *Process {
	s.T.Helper()
	p := &Process{Cmd: s.Command(args...), t: s.T}
	p.Stdout, p.Stderr, p.SysProcAttr = &p.stdout, &p.stderr, &syscall.SysProcAttr{Setpgid: true}
	if err := p.Start(); err != nil {
		s.T.Fatal(err)
	}
	return p
}

// Result is how a command ended. Code is -1 if it was killed.
type Result struct {
	Code           int
	Stdout, Stderr string
	t              testing.TB
	args           []string
}

// Finish waits for the process.
func (p *Process) Finish() Result {
	p.t.Helper()
	overdue := time.AfterFunc(patience, func() { _ = p.Process.Signal(syscall.SIGQUIT) })
	_ = p.Wait()
	if !overdue.Stop() {
		p.t.Fatalf("%v did not end:\n%s", p.Args, &p.stderr)
	}
	return Result{Code: p.ProcessState.ExitCode(), Stdout: p.stdout.String(), Stderr: p.stderr.String(), t: p.t, args: p.Args[1:]}
}

// Run runs drover to its end.
func (s *Sandbox) Run(args ...string) Result {
	s.T.Helper()
	return s.Start(args...).Finish()
}

// Exits ends the test unless the command exited with code.
func (r Result) Exits(code int) Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("drover %v exited with %d, want %d\nstdout:\n%s\nstderr:\n%s", r.args, r.Code, code, r.Stdout, r.Stderr)
	}
	return r
}

// Decode reads stdout as one JSON document.
func (r Result) Decode(into any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), into); err != nil {
		r.t.Fatalf("drover %v: %v\nstdout:\n%s\nstderr:\n%s", r.args, err, r.Stdout, r.Stderr)
	}
}

// Summary is the JSON of a working command or of status.
type Summary struct {
	model.Summary
	Targets []model.Target `json:"targets"`
}

// Summary reads the output of a command that was given --json.
func (r Result) Summary() (summary Summary) {
	r.t.Helper()
	r.Decode(&summary)
	return summary
}

// Status is `drover status --json`.
func (s *Sandbox) Status() Summary {
	s.T.Helper()
	return s.Run("status", "--json").Exits(0).Summary()
}

// Await returns once happened is true.
func (s *Sandbox) Await(what string, happened func() bool) {
	s.T.Helper()
	if !Eventually(happened) {
		s.T.Fatalf("gave up waiting for %s", what)
	}
}

// AwaitLines returns once a file under Root has at least n lines.
func (s *Sandbox) AwaitLines(name string, n int) {
	s.T.Helper()
	s.Await("lines in "+name, func() bool { return len(s.Lines(name)) >= n })
}

// Eventually reports whether happened came true in time.
func Eventually(happened func() bool) bool {
	for deadline, pause := time.Now().Add(patience), time.Millisecond; !happened(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// Processes lists the living processes that work for the sandbox, which carry its
// DROVER_STATE: those in a hidden role, such as "__keep", or with role "" all.
func (s *Sandbox) Processes(role string) []int { return processes(s.State, role) }

// KillAll kills every process that works for the state folder, like a power cut.
func KillAll(state string) {
	Eventually(func() bool {
		pids := processes(state, "")
		// Stopping all first keeps any from seeing another die.
		for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
			for _, pid := range pids {
				_ = syscall.Kill(pid, signal)
			}
		}
		return len(pids) == 0
	})
}

func processes(state, role string) (pids []int) {
	for _, process := range host.Marked("DROVER_STATE")[state] {
		commandLine, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(process.PID), "cmdline"))
		if args := strings.Split(string(commandLine), "\x00"); role == "" || len(args) > 1 && args[1] == role {
			pids = append(pids, process.PID)
		}
	}
	return pids
}
