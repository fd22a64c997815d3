package starter_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/drover-cli/drover/internal/tools/citation"
	"github.com/drover-cli/drover/internal/tools/gather"
	"github.com/drover-cli/drover/internal/tools/survey"
	"github.com/drover-cli/drover/internal/workspace/starter"
	"github.com/drover-cli/drover/internal/workspace/workflow"
)

// host has a scripted worker, and runs the real tools on a real folder.
type host struct {
	t      *testing.T
	worker func(ask workflow.Ask, attempt int) workflow.Files
	traces string

	// mu also guards the environment, which the tools read.
	mu       sync.Mutex
	asks     map[string][]workflow.Ask
	problems []string
}

func newHost(t *testing.T, source workflow.Files) *host {
	t.Setenv("DROVER_SOURCE", folder(t, source))
	return &host{t: t, asks: map[string][]workflow.Ask{}}
}

func (h *host) Print(string) {}

func (h *host) Origin(workflow.Place) workflow.Origin { return workflow.Origin{} }

func (h *host) Ask(ctx context.Context, _ workflow.Place, ask workflow.Ask) (workflow.Files, error) {
	h.mu.Lock()
	h.asks[ask.Role] = append(h.asks[ask.Role], ask)
	h.mu.Unlock()
	for attempt := 1; attempt <= ask.Attempts; attempt++ {
		files := h.worker(ask, attempt)
		problems, err := ask.Check(ctx, attempt, files)
		if err != nil || len(problems) == 0 {
			return files, err
		}
		h.mu.Lock()
		h.problems = append(h.problems, problems...)
		h.mu.Unlock()
	}
	return nil, fmt.Errorf("%s spent its attempts", ask.Role)
}

func (h *host) Run(_ context.Context, _ workflow.Place, run workflow.Run) (workflow.RunResult, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.t.Setenv("DROVER_INPUT", folder(h.t, run.Inputs))
	tool := map[string]func([]string, io.Writer) error{
		"drover tool survey":  survey.Main,
		"drover tool results": gather.Main,
		"drover tool traces":  func(_ []string, w io.Writer) error { _, err := io.WriteString(w, h.traces); return err },
	}[strings.Join(run.Argv, " ")]
	var out bytes.Buffer
	if err := tool(nil, &out); err != nil {
		return workflow.RunResult{Code: 1, Stderr: err.Error()}, nil
	}
	return workflow.RunResult{Stdout: out.String()}, nil
}

func (h *host) Verify(ctx context.Context, files workflow.Files) (workflow.Files, []string, error) {
	report, err := citation.NewSource(os.Getenv("DROVER_SOURCE"), nil).Check(ctx, files)
	return report.Files, report.Problems, err
}

func (h *host) Discard(workflow.Place) error { return nil }

func (h *host) analyse(method string, target workflow.Target) workflow.Files {
	h.t.Helper()
	outcome, err := load(h.t, method).Analyse(h.t.Context(), h, target)
	if err != nil {
		h.t.Fatalf("%v; the problems were %q", err, h.problems)
	}
	return outcome.Files
}

func folder(t *testing.T, files workflow.Files) string {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, fsys); err != nil {
		t.Error(err)
	}
	return dir
}

func load(t *testing.T, method string) *workflow.Program {
	t.Helper()
	dir := t.TempDir()
	if _, err := starter.Write(dir); err != nil {
		t.Fatal(err)
	}
	program, err := workflow.Load(os.DirFS(filepath.Join(dir, "methods", method)), "methods/"+method)
	if err != nil {
		t.Fatal(err)
	}
	return program
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}
