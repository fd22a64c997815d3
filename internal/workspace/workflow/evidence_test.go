package workflow_test

import (
	"context"
	"testing"

	"github.com/drover-cli/drover/internal/workspace/workflow"
)

func TestEvidenceIsCheckedAndCorrectedBeforeTheMethodSeesIt(t *testing.T) {
	const check = `check = lambda files: "it saw the mistake" if "moved" in files["a"] else None`
	for arguments, want := range map[string]struct {
		answer   string
		attempts int
	}{
		"evidence = True, " + check:     {"here", 3},
		"evidence = True, attempts = 2": {"here", 2},
		"evidence = False":              {"false", 1},
	} {
		var attempts int
		h := &host{ask: func(ctx context.Context, _ workflow.Place, ask workflow.Ask) (workflow.Files, error) {
			attempts = ask.Attempts
			for turn, text := range []string{"false", "moved"} {
				files := workflow.Files{"a": text}
				if problems, err := ask.Check(ctx, turn+1, files); err != nil || len(problems) == 0 {
					return files, err
				}
			}
			return workflow.Files{"a": "refused"}, nil
		}}
		program := mustLoad(t, method(`return ask("r", "p", ["a"], `+arguments+")"))
		outcome, err := program.Analyse(t.Context(), h, workflow.Target{})
		if err != nil || outcome.Files["a"] != want.answer || attempts != want.attempts ||
			program.ChecksEvidence() != (want.attempts > 1) {
			t.Errorf("%s: got %v in %d attempts, %v", arguments, outcome.Files, attempts, err)
		}
	}
}
