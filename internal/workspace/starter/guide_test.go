package starter_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"testing/fstest"

	"github.com/drover-cli/drover/internal/workspace/workflow"
)

// guideBlocks returns the guide's code blocks that open with start.
func guideBlocks(t *testing.T, language, start string) []string {
	t.Helper()
	guide, err := os.ReadFile("../../../docs/methods.md")
	if err != nil {
		t.Fatal(err)
	}
	var blocks []string
	fenced := regexp.MustCompile("(?s)```" + language + "\n(" + start + ".*?)```")
	for _, match := range fenced.FindAllStringSubmatch(string(guide), -1) {
		blocks = append(blocks, match[1])
	}
	if len(blocks) == 0 {
		t.Fatalf("the guide has no %s example", language)
	}
	return blocks
}

func TestTheGuidesWorkflowsLoad(t *testing.T) {
	for _, text := range guideBlocks(t, "python", "") {
		if _, err := workflow.Load(fstest.MapFS{"workflow.star": {Data: []byte(text)}}, "guide"); err != nil {
			t.Error(err)
		}
	}
}

func TestTheGuidesWorkerPlaysReview(t *testing.T) {
	script := guideBlocks(t, "sh", "#!")[0]
	h := newHost(t, workflow.Files{"main.go": "a\n"})
	h.worker = func(ask workflow.Ask, attempt int) workflow.Files {
		worker := exec.Command("sh", "-c", script)
		worker.Dir = t.TempDir()
		worker.Env = []string{
			"PATH=" + os.Getenv("PATH"), "DROVER_INPUT=" + folder(t, ask.Inputs),
			"DROVER_ROLE=" + ask.Role, "DROVER_ATTEMPT=" + strconv.Itoa(attempt),
		}
		if out, err := worker.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, out)
		}
		files := workflow.Files{}
		for _, name := range ask.Outputs {
			if text, err := os.ReadFile(filepath.Join(worker.Dir, name)); err == nil {
				files[name] = string(text)
			}
		}
		return files
	}
	contains(t, h.analyse("review", workflow.Target{})["report.md"], "Notes on risk, attempt 2.")
}
