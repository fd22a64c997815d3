package drovertest

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/drover-cli/drover/internal/sys/host"
)

// patience bounds every wait. It is reached only by a test that fails.
const patience = 3 * time.Minute

// Await returns once happened is true.
func (s *Sandbox) Await(what string, happened func() bool) {
	s.T.Helper()
	if !Eventually(happened) {
		s.T.Fatalf("gave up waiting for %s", what)
	}
}

// AwaitLines returns once a file under Root has at least n lines. Each new line renews its patience.
func (s *Sandbox) AwaitLines(name string, n int) {
	s.T.Helper()
	for seen := 0; seen < n; seen = len(s.Lines(name)) {
		s.Await("lines in "+name, func() bool { return len(s.Lines(name)) > seen })
	}
}

// Eventually reports whether happened came true in time.
func Eventually(happened func() bool) bool {
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		began := time.Now()
		if happened() {
			return true
		}
		if began.After(deadline) {
			return false
		}
		// A check that runs a program is costly, and must leave the processors to what it waits for.
		rest := min(3*time.Since(began), 500*time.Millisecond)
		time.Sleep(max(pause, rest))
	}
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
