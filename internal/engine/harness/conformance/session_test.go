package conformance

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/overlay"
	"github.com/drover-cli/drover/internal/engine/harness/registry"
	"github.com/drover-cli/drover/internal/model"
)

// session drives one conversation as the turn driver and the keeper do.
type session struct {
	*testing.T
	harness.Request
	root     string
	launches int
	// kill signals the running worker.
	kill chan syscall.Signal
	// killAtFinal ends the worker at its terminal event.
	killAtFinal bool

	// What the latest launch did.
	invocation harness.Invocation
	progress   harness.Progress
	described  string
}

func newSession(t *testing.T, profile model.ProfileSettings, environ []string) *session {
	t.Helper()
	// Users' folders have such names, and every CLI takes paths in a syntax of its own.
	name := "o'dd [1] (é)"
	if profile.Harness == "codex" {
		name = "o'dd (é)" // Codex takes brackets for a pattern, and refuses to start
	}
	s := &session{T: t, root: filepath.Join(t.TempDir(), name), kill: make(chan syscall.Signal, 1)}
	s.Profile, s.Environ = profile, environ
	s.Places = harness.Places{Output: s.dir("out"), Input: s.dir("in"), Source: s.dir("source"),
		Worktree: s.dir("worktree"), State: s.dir("state"), Drover: filepath.Join(s.dir("bin"), "drover")}
	self, err := os.Executable()
	s.must(err)
	s.must(os.Symlink(self, s.Places.Drover))
	return s
}

func (s *session) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *session) dir(name string) string {
	path := filepath.Join(s.root, name)
	s.must(os.MkdirAll(path, 0o700))
	return path
}

// write makes an executable file at a path relative to the root.
func (s *session) write(name, text string) string {
	s.Helper()
	path := filepath.Join(s.dir(filepath.Dir(name)), filepath.Base(name))
	// A fork while the file is open for writing would make it too busy to run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	s.must(os.WriteFile(path, []byte(text), 0o700))
	return path
}

// output reads a file that the latest launch left; "" if there is none.
func (s *session) output(name string) string {
	data, _ := os.ReadFile(filepath.Join(s.Places.Launch, "archived", name))
	return string(data)
}

func (s *session) withMailbox(delegates ...string) {
	s.Places.Mailbox, s.Delegates = s.dir("mailbox"), delegates
	s.Vars = append(s.Vars, "DROVER_DESK="+s.Places.Mailbox)
}

// launch runs one launch and requires its class.
func (s *session) launch(prompt string, want harness.Class) harness.Report {
	s.Helper()
	report := s.try(prompt)
	if report.Class != want {
		stdout, stderr := filepath.Join(s.Places.Launch, "stdout"), filepath.Join(s.Places.Launch, "stderr")
		s.Fatalf("launch %d is %s, want %s: %s\nstdout: %s\nstderr: %s", s.launches, report.Class, want,
			report.Message, harness.LastWords(stdout), harness.LastWords(stderr))
	}
	return report
}

// try runs one launch, however it ends.
func (s *session) try(prompt string) harness.Report {
	s.Helper()
	adapter, err := registry.For(s.Profile.Harness)
	s.must(err)
	s.launches++
	s.Prompt = prompt
	s.Places.Launch = s.dir(fmt.Sprint("launch", s.launches))
	s.Places.Output = s.dir("out")
	s.invocation, err = adapter.Invoke(s.Request)
	s.must(err)
	ended := harness.Ended{Profile: s.Profile, Places: s.Places, Thread: s.Thread,
		Stdout: filepath.Join(s.Places.Launch, "stdout"), Stderr: filepath.Join(s.Places.Launch, "stderr")}
	ended.ExitCode = s.run(adapter, ended)
	ended.At = time.Now()
	s.must(overlay.RemoveCopies(s.Places.Output))
	s.must(os.Rename(s.Places.Output, filepath.Join(s.Places.Launch, "archived")))
	report, err := adapter.Judge(ended)
	s.must(err)
	s.checkSift(adapter, ended, report)
	s.Thread = report.Thread
	return report
}

func (s *session) run(adapter harness.Harness, ended harness.Ended) (exitCode int) {
	s.Helper()
	stdout, err := os.Create(ended.Stdout)
	s.must(err)
	defer stdout.Close()
	stderr, err := os.Create(ended.Stderr)
	s.must(err)
	defer stderr.Close()
	worker := exec.Command(s.invocation.Argv[0], s.invocation.Argv[1:]...)
	worker.Dir, worker.Env = s.Places.Output, s.invocation.Env
	worker.Stdin, worker.Stderr = bytes.NewReader(s.invocation.Stdin), stderr
	worker.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	pipe, err := worker.StdoutPipe()
	s.must(err)
	s.must(worker.Start())
	end := func(signal syscall.Signal) { _ = syscall.Kill(-worker.Process.Pid, signal) }
	drained, watched := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(watched)
		select {
		case <-drained:
		case signal := <-s.kill:
			end(signal)
		case <-time.After(3 * time.Minute):
			s.Error("the worker hangs")
			end(syscall.SIGKILL)
		}
	}()

	s.progress, s.described = harness.Progress{}, ""
	watch := adapter.Watch()
	lines := bufio.NewScanner(io.TeeReader(pipe, stdout))
	lines.Buffer(nil, harness.MaxReply)
	for lines.Scan() {
		s.described += adapter.Describe(lines.Bytes()) + "\n"
		s.progress = watch(lines.Bytes())
		if s.progress.Final && s.killAtFinal {
			end(syscall.SIGKILL)
		}
	}
	close(drained)
	<-watched
	_ = worker.Wait()
	return worker.ProcessState.ExitCode()
}

func (s *session) contains(what, text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Errorf("%s lacks %q: %s", what, part, harness.Clip(text, 3000))
		}
	}
}

func (s *session) lacks(what, text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			s.Errorf("%s has %q", what, part)
		}
	}
}

func (s *session) equal(what string, got, want []string) {
	s.Helper()
	if !slices.Equal(got, want) {
		s.Errorf("%s = %.200q, want %.200q", what, got, want)
	}
}

func isFile(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
