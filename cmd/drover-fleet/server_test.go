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
	"strings"
	"sync"
	"testing"

	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/lease"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

func TestMain(m *testing.M) { drovertest.Main(m) }

// The module is the older because recent ones have a replace directive, which go install refuses.
const (
	temporalPackage = "temporalio-cli=1.7.0"
	temporalModule  = "github.com/temporalio/cli/cmd/temporal@v1.5.1"
)

// temporalProgram is Temporal's CLI under .tools, which it installs on first use.
var temporalProgram = sync.OnceValues(func() (string, error) {
	tools, err := filepath.Abs("../../.tools")
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(tools, 0o755); err != nil {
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
	install := temporalInstaller(prefix)
	if out, err := install.CombinedOutput(); err != nil {
		return "", fmt.Errorf("install Temporal's CLI at %s with %s: %w\n%s", program, install.Args[0], err, out)
	}
	return program, nil
})

// temporalInstaller takes a ready build where there is micromamba. Compiling one takes minutes, and needs only Go.
func temporalInstaller(prefix string) *exec.Cmd {
	if _, err := exec.LookPath("micromamba"); err == nil {
		return exec.Command("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", temporalPackage)
	}
	install := exec.Command("go", "install", temporalModule)
	install.Env = append(os.Environ(), "GOBIN="+filepath.Join(prefix, "bin"))
	return install
}

// server is a development server on loopback, with a database file.
type server struct {
	t       testing.TB
	dir     string
	port    string
	process *exec.Cmd
}

func newServer(t testing.TB) *server {
	t.Helper()
	drovertest.Slow(t)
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
	s.launch()
	answers := func() bool {
		// The server chooses free ports for its services and binds them later, when another test may have one.
		if strings.Contains(s.said(), "address already in use") {
			s.kill()
			s.launch()
		}
		return s.command("workflow", "count").Run() == nil
	}
	if !drovertest.Eventually(answers) {
		s.t.Fatalf("the server did not come up:\n%s", s.said())
	}
}

func (s *server) launch() {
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
}

// said is the log of the latest launch.
func (s *server) said() string {
	log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
	return string(log)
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
		shown := ask("workflow", "show", "--workflow-id", workflow.Execution.WorkflowID)
		for _, match := range regexp.MustCompile(`"data":\s*"([^"]*)"`).FindAllSubmatch(shown, -1) {
			text, _ = base64.StdEncoding.AppendDecode(text, match[1])
		}
	}
	return string(text)
}
