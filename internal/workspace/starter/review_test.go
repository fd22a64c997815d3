package starter_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/workspace/workflow"
)

// reviewer is a host whose verifier objects to the risk lens so many times.
func reviewer(t *testing.T, objections int) *host {
	h := newHost(t, workflow.Files{"main.go": "a\nb\n"})
	h.worker = func(ask workflow.Ask, attempt int) workflow.Files {
		switch ask.Role {
		case "scope":
			return workflow.Files{"scope.json": `{"review": true, "reason": "A program.", "areas": []}`}
		case "synthesis":
			// The first attempt cites a line that is not there.
			return workflow.Files{
				"report.md": "# Review\n\n" + ask.Inputs["risk.md"],
				"summary.json": fmt.Sprintf(`{"purpose": "p", "architecture": "a", "health": "sound", "verdict": "v",
					"findings": [{"title": "t", "severity": "low", "evidence": "main.go:%d"}]}`, 4-attempt),
			}
		case "verify":
			objections--
			if objections >= 0 {
				const objection = `{"author": "risk", "claim": "No tests.", "problem": "There are."}`
				return workflow.Files{"verdict.json": `{"objections": [` + objection + `]}`}
			}
			return workflow.Files{"verdict.json": `{"objections": []}`}
		}
		if strings.Contains(ask.Inputs["objections.json"], "No tests.") && ask.Inputs[ask.Role+".md"] != "" {
			return workflow.Files{ask.Role + ".md": "Revised: `main.go:2`"}
		}
		return workflow.Files{ask.Role + ".md": "First: `main.go:1`"}
	}
	return h
}

func TestReviewRounds(t *testing.T) {
	for _, test := range []struct {
		objections, rounds, open int
		report                   string
	}{
		{0, 1, 0, "First: "},
		{1, 2, 0, "Revised: "},
		{99, 3, 1, "| No tests. | There are. |"},
	} {
		h := reviewer(t, test.objections)
		files := h.analyse("review", workflow.Target{})
		asked := map[string]int{}
		for role, asks := range h.asks {
			asked[role] = len(asks)
		}
		n := test.rounds
		wantAsked := map[string]int{"scope": 1, "structure": 1, "behaviour": 1, "risk": n, "synthesis": n, "verify": n}
		if !maps.Equal(asked, wantAsked) {
			t.Errorf("with %d objections it asked %v", test.objections, asked)
		}
		contains(t, files["report.md"], test.report)
		contains(t, files["summary.json"], fmt.Sprintf(`"open_objections": %d`, test.open), "main.go:2")
		contains(t, strings.Join(h.problems, "\n"), "summary.json cites main.go:3")
	}
}

func TestReviewOffersTheLastReportAndNamesGaps(t *testing.T) {
	h := reviewer(t, 0)
	files := h.analyse("review", workflow.Target{
		Gaps:     []string{"submodule lib"},
		Previous: &workflow.Previous{Revision: "abc123", Files: workflow.Files{"report.md": "Old words."}},
	})
	contains(t, h.asks["synthesis"][0].Inputs["last-review.md"], "abc123", "Old words.")
	contains(t, files["report.md"], "submodule lib")
}

func TestReviewCanFinishLocally(t *testing.T) {
	h := newHost(t, nil)
	h.worker = func(workflow.Ask, int) workflow.Files {
		return workflow.Files{"scope.json": `{"review": false, "reason": "Empty.", "areas": []}`}
	}
	if files := h.analyse("review", workflow.Target{}); files != nil || len(h.asks) != 1 {
		t.Errorf("got %v after %d roles", files, len(h.asks))
	}
}

func TestReviewAudit(t *testing.T) {
	const findings = "- Step 2 (scope): Read was denied\n- Step 4 (verify) ended as stalled: silent\n"
	for traces, want := range map[string]string{
		`[{"step": "2", "role": "scope", "class": "answered", "message": "", "troubles": null}]`: "",
		`[{"step": "2", "role": "scope", "class": "answered", "troubles": ["Read was denied"]},
		  {"step": "4", "role": "verify", "class": "stalled", "message": "silent"}]`: findings,
	} {
		h := newHost(t, nil)
		h.traces = traces
		findings, err := load(t, "review").Audit(t.Context(), h, workflow.Target{}, nil)
		if err != nil || findings[workflow.FindingsFile] != want || len(h.asks) > 0 {
			t.Errorf("got %q, %v", findings, err)
		}
	}
}
