package drovertest

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/model"
)

// Command prepares drover to run in the workspace.
func (s *Sandbox) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.Drover, args...)
	cmd.Dir = s.Workspace
	cmd.Env = slices.Clone(s.Env)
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
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	p.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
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
	return Result{
		Code: p.ProcessState.ExitCode(), Stdout: p.stdout.String(), Stderr: p.stderr.String(),
		t: p.t, args: p.Args[1:],
	}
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
