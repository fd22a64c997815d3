package main

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"testing"

	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/lease"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

func TestMain(m *testing.M) { drovertest.Main(m) }

// temporalProgram is Temporal's CLI under .tools, which it installs on first use.
var temporalProgram = sync.OnceValues(func() (string, error) {
	tools, err := filepath.Abs("../../.tools")
	if err == nil {
		err = os.MkdirAll(tools, 0o755)
	}
	if err != nil {
		return "", err
	}
	lock, err := lease.Wait(context.Background(), filepath.Join(tools, "temporal.lock"))
	if err != nil {
		return "", err
	}
	defer lock.Release()
	prefix := filepath.Join(tools, "temporal")
	program := filepath.Join(prefix, "bin", "temporal")
	if durable.Exists(program) {
		return program, nil
	}
	if out, err := exec.Command("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", "temporalio-cli").CombinedOutput(); err != nil {
		return "", fmt.Errorf("the fleet's tests need Temporal's CLI at %s, and micromamba could not install it: %w\n%s", program, err, out)
	}
	return program, nil
})

// server is a development server on loopback, with a database file.
type server struct {
	t       testing.TB
	dir     string
	port    string
	process *exec.Cmd
}

func newServer(t testing.TB) *server {
	t.Helper()
	_, err := temporalProgram()
	agenttest.Require(t, err)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &server{t: t, dir: t.TempDir(), port: strconv.Itoa(free.Addr().(*net.TCPAddr).Port)}
	_ = free.Close()
	t.Cleanup(s.kill)
	s.start()
	return s
}

func (s *server) address() string { return "127.0.0.1:" + s.port }

func (s *server) command(args ...string) *exec.Cmd {
	program, _ := temporalProgram()
	cmd := exec.Command(program, args...)
	cmd.Env = []string{"HOME=" + s.dir, "TEMPORAL_ADDRESS=" + s.address()}
	return cmd
}

func (s *server) start() {
	s.t.Helper()
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		s.t.Fatal(err)
	}
	defer log.Close()
	s.process = s.command("server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", s.port,
		"--db-filename", filepath.Join(s.dir, "temporal.db"), "--namespace", "other")
	s.process.Stdout, s.process.Stderr = log, log
	if err := s.process.Start(); err != nil {
		s.t.Fatal(err)
	}
	if !drovertest.Eventually(func() bool { return s.command("workflow", "count").Run() == nil }) {
		said, _ := os.ReadFile(log.Name())
		s.t.Fatalf("the server did not come up:\n%s", said)
	}
}

func (s *server) kill() {
	if s.process != nil && s.process.Process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
		s.process = nil
	}
}

// payloads is all that the histories of a namespace's workflows hold, decoded.
func (s *server) payloads(namespace string) string {
	s.t.Helper()
	ask := func(args ...string) []byte {
		out, err := s.command(append(args, "--namespace", namespace, "--output", "json")...).Output()
		if err != nil {
			s.t.Fatalf("temporal %v: %v", args, err)
		}
		return out
	}
	var listed []struct{ Execution struct{ WorkflowID string } }
	if err := json.Unmarshal(ask("workflow", "list"), &listed); err != nil {
		s.t.Fatal(err)
	}
	var text []byte
	for _, workflow := range listed {
		for _, match := range regexp.MustCompile(`"data":\s*"([^"]*)"`).FindAllSubmatch(ask("workflow", "show", "--workflow-id", workflow.Execution.WorkflowID), -1) {
			text, _ = base64.StdEncoding.AppendDecode(text, match[1])
		}
	}
	return string(text)
}
