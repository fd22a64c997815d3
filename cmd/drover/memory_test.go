package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

const memoryLimit = "memory limit: the workflow holds more than 1 GiB"

// These take a gigabyte or two each, so they run one at a time.
func TestAWorkflowThatTakesAllMemoryIsAWorkflowError(t *testing.T) {
	drovertest.Slow(t)
	for name, body := range map[string]string{
		"little by little":    `held = ["x" * 10000000 for _ in range(100000)]`,
		"in one allocation":   `held = list(range(250000000))`,
		"more than there is":  `held = list(range(1 << 36))`,
		"more than there can": `held = list(range(1 << 60))`,
		"in parallel":         `parallel([lambda: ["x" * 200000000 for _ in range(1000)]] * 8)`,
	} {
		t.Run(name, func(t *testing.T) {
			s := drovertest.Scripted(t, "def analyse(target):\n  ask('r', 'Go.', ['report.md'])\n  print('once')\n  "+body,
				payingWorker, "")
			wantEnding(t, s.Run("analyse", s.Sources("a")[0], "--json").Exits(1), model.WorkflowError, memoryLimit)
			entries := strings.Count(s.Run("logs", "a").Stdout, "| once")
			if paid := len(s.Lines("paid")); paid != 1 || entries != 1 {
				t.Errorf("paid %d times in %d entries", paid, entries)
			}
		})
	}
}

func TestIntakeSurvivesATopLevelThatTakesAllMemory(t *testing.T) {
	s := drovertest.Scripted(t, "held = list(range(1 << 36))\ndef analyse(target): pass", "", "")
	if got := s.Run("analyse", s.Sources("a")[0]).Exits(1).Stderr; !strings.Contains(got, memoryLimit) {
		t.Errorf("got %.500s", got)
	}
}

func TestAnAuditThatTakesAllMemoryCostsNoResultAndWorkersHaveNoLimit(t *testing.T) {
	s := drovertest.Scripted(t, `def analyse(target): return ask("r", "Go.", ["report.md"])
def audit(target, result): return list(range(1 << 36))`, `(ulimit -v; ulimit -d; echo "$GOMEMLIMIT") >report.md`, "")
	if got := s.Run("analyse", s.Sources("a")[0], "--json").Exits(0).Stdout; !strings.Contains(got, memoryLimit) {
		t.Errorf("got %s", got)
	}
	own, err := exec.Command("sh", "-c", "ulimit -v; ulimit -d; echo").Output()
	if got := resultFile(s, "report.md"); err != nil || got != string(own) {
		t.Errorf("the worker's limits are %q, and ours %q, %v", got, own, err)
	}
}
