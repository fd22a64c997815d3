package workflow_test

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/drover-cli/drover/internal/workspace/workflow"
)

func exiting(result workflow.RunResult) *host {
	return &host{run: func(workflow.Place, workflow.Run) (workflow.RunResult, error) { return result, nil }}
}

func TestACheckCannotTakeACrashForSilence(t *testing.T) {
	crashed := workflow.RunResult{Code: 1, Stderr: "Traceback\nKeyError"}
	for _, test := range []struct {
		check   string
		exit    workflow.RunResult
		refusal string
	}{
		{`run(["c"]).stdout.splitlines()`, crashed, "It said: Traceback KeyError"},
		{`run(["c"]).stdout`, workflow.RunResult{Code: 2, Stdout: "\n"}, "read .code"},
		{`run(["c"]).stderr`, workflow.RunResult{Code: 2}, "c exited with 2"},
		{`json.decode(run(["c"]).stdout)`, crashed, "c exited with 1"},
		{`None if run(["c"]).stdout == "ok" else "bad"`, crashed, "c exited with 1"},
		{`parallel([lambda: run(["c"])])[0].stdout`, crashed, "c exited with 1"},
		{`run(["c"]).stdout`, workflow.RunResult{Stderr: "a warning"}, ""},
		{`run(["c"]).stdout`, workflow.RunResult{Code: 1, Stdout: "a problem"}, ""},
		{`run(["c"]).stdout.splitlines()`, workflow.RunResult{Code: 1}, ""},
		{`run(["c"]).stderr`, crashed, ""},
		{`"bad" if run(["c"]).code else None`, crashed, ""},
		{`[r.stdout + str(r.code) for r in [run(["c"])]]`, crashed, ""},
		{`str(run(["c"]) == run(["c"]))`, crashed, ""},
	} {
		t.Run(test.check, func(t *testing.T) {
			h := exiting(test.exit)
			_, err := analyse(t, h, `ask("r", "p", ["a"], check = lambda files: `+test.check+`)`)
			if test.refusal != "" {
				wantError(t, err, "workflow.star:2: ", test.refusal)
			} else if err != nil {
				t.Fatal(err)
			}
			if discarded := len(h.discarded) > 0; discarded != (test.refusal != "") {
				t.Errorf("discarded %v", h.discarded)
			}
		})
	}
}

func TestOnlyAFailedProgramThatEndedTheWorkflowIsDiscarded(t *testing.T) {
	for body, want := range map[string][]workflow.Place{
		`if run(["c"]).code: stop("no")`:                {"1"},
		`run(["c"]); json.decode(run(["c"]).stdout)`:    {"2"},
		`run(["c"]); ask("r", "p", ["a"]); fail("bad")`: nil,
		`run(["c"])`: nil,
	} {
		h := exiting(workflow.RunResult{Code: 1})
		_, _ = analyse(t, h, body)
		if !slices.Equal(h.discarded, want) {
			t.Errorf("%s: discarded %v, want %v", body, h.discarded, want)
		}
	}
}

func TestPreviousKeepsEveryByte(t *testing.T) {
	want := workflow.Files{"a.png": "\x89PNG\r\n\xff\xfe", "caf\xe9": "1", "caf\xe8": "2", "r.md": "é"}
	data, err := json.Marshal(workflow.Previous{Revision: "r", Files: want})
	if err != nil {
		t.Fatal(err)
	}
	for stored, want := range map[string]workflow.Files{
		string(data):                            want,
		`{"revision":"r","files":{"r.md":"é"}}`: {"r.md": "é"},
	} {
		var got workflow.Previous
		if err := json.Unmarshal([]byte(stored), &got); err != nil || got.Revision != "r" || !maps.Equal(got.Files, want) {
			t.Errorf("%s gave %#v, %v", stored, got, err)
		}
	}
}
