package starter_test

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace/workflow"
)

const sections = "# Review\n\n## Verdict\nv\n## Architecture\na\n## Strengths\ns\n## Findings\nf\n## Limits\n"

// reviewer is a host whose verifier objects to the risk lens so many times.
func reviewer(t *testing.T, objections int) *host {
	h := newHost(t, workflow.Files{"main.go": "a\nb\n"})
	h.worker = func(ask workflow.Ask, attempt int) workflow.Files {
		switch ask.Role {
		case "scope":
			return workflow.Files{"scope.json": `{"review": true, "reason": "A program.", "areas": []}`}
		case "synthesis", "update":
			// The first attempt quotes what is not there, and the second names the wrong line.
			return workflow.Files{
				"report.md": sections + cmp.Or(ask.Inputs["risk.md"], "Updated."),
				"summary.json": fmt.Sprintf(`{"purpose": "p", "architecture": "a", "health": "sound", "verdict": "v",
					"findings": [{"title": "t", "severity": "low", 
					"evidence": {"path": "main.go", "line": 7, "quote": %q}}]}`, []string{"c", "b"}[attempt-1]),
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
		contains(t, files["summary.json"], fmt.Sprintf(`"open_objections": %d`, test.open), `"line": 2`)
		contains(t, strings.Join(h.problems, "\n"), `summary.json quotes "c"`)
		for round, ask := range h.asks["verify"] {
			contains(t, ask.Prompt, "`high`: lost data", "`fragile`: ")
			if seen := strings.Count(ask.Inputs["earlier-objections.json"], "No tests."); seen != round {
				t.Errorf("verifier %d saw %d earlier objections", round+1, seen)
			}
		}
		contains(t, h.asks["synthesis"][0].Prompt, "`high`: lost data", "`fragile`: ")
	}
}

// refreshed is a target whose source has changed a little since last.
func refreshed(last workflow.Files, gaps ...string) workflow.Target {
	return workflow.Target{
		Gaps:     gaps,
		Previous: &workflow.Previous{Revision: "abc123", Files: last, Reason: model.RerunSource},
		Changes:  &workflow.Changes{Paths: []string{"main.go"}, Diff: "+b\n"},
	}
}

func TestReviewUpdatesOnlyAfterASmallChange(t *testing.T) {
	last := reviewer(t, 0).analyse("review", workflow.Target{})
	often := maps.Clone(last)
	often["summary.json"] = strings.Replace(last["summary.json"], `"updates": 0`, `"updates": 6`, 1)
	for name, test := range map[string]struct {
		change func(*workflow.Target)
		roles  int
	}{
		"small":          {func(*workflow.Target) {}, 2},
		"none":           {func(t *workflow.Target) { t.Changes = &workflow.Changes{} }, 0},
		"unknown":        {func(t *workflow.Target) { t.Changes = nil }, 6},
		"many files":     {func(t *workflow.Target) { t.Changes.Paths = make([]string, 26) }, 6},
		"many lines":     {func(t *workflow.Target) { t.Changes.Diff = strings.Repeat("+\n", 1501) }, 6},
		"long lines":     {func(t *workflow.Target) { t.Changes.Diff = strings.Repeat("+", 100001) }, 6},
		"truncated":      {func(t *workflow.Target) { t.Changes.Truncated = true }, 6},
		"a new gap":      {func(t *workflow.Target) { t.Gaps = []string{"submodule lib"} }, 6},
		"a file is gone": {func(t *workflow.Target) { t.Previous.Files = workflow.Files{"report.md": "x"} }, 6},
		"updated often":  {func(t *workflow.Target) { t.Previous.Files = often }, 6},
	} {
		target := refreshed(last)
		test.change(&target)
		h := reviewer(t, 0)
		files := h.analyse("review", target)
		if len(h.asks) != test.roles || test.roles == 0 && !maps.Equal(files, last) {
			t.Errorf("%s: %d roles were asked, and wrote %v", name, len(h.asks), files)
		}
	}
}

func TestAnUpdateGetsWhatTheModelWroteAndAnswersObjections(t *testing.T) {
	const gap = "submodule lib"
	last := reviewer(t, 99).analyse("review", workflow.Target{Gaps: []string{gap}})
	contains(t, last["report.md"], "Open objections", gap)
	h := reviewer(t, 1)
	files := h.analyse("review", refreshed(last, gap))
	updates := h.asks["update"]
	if len(updates) != 2 || len(h.asks["verify"]) != 2 {
		t.Fatalf("it asked %v", h.asks)
	}
	given := updates[0].Inputs
	if given["last-report.md"] != sections+"Revised: `main.go:2`\n" || given["changes.diff"] != "+b\n" ||
		strings.Contains(given["last-summary.json"], "open_objections") {
		t.Errorf("the update was given %q", given)
	}
	contains(t, updates[1].Inputs["objections.json"], "No tests.")
	contains(t, h.asks["verify"][0].Inputs["last-objections.md"], "No tests.")
	contains(t, h.asks["verify"][1].Inputs["earlier-objections.json"], "No tests.")
	contains(t, files["report.md"], gap)
	contains(t, files["summary.json"], `"open_objections": 0`, `"updates": 1`)
}

func TestAFreshReviewAsksTheSameAtAnyRevisionAndAfterAnyResult(t *testing.T) {
	first := reviewer(t, 0)
	last := first.analyse("review", workflow.Target{Revision: "one"})
	second := reviewer(t, 0)
	t.Setenv("DROVER_SOURCE", folder(t, workflow.Files{"main.go": "a\nb\n", "more.go": "c\n"}))
	second.analyse("review", workflow.Target{
		Revision: "two", Previous: &workflow.Previous{Revision: "one", Files: last, Reason: model.RerunForced},
	})
	for role, asks := range first.asks {
		again := second.asks[role][0]
		if again.Prompt != asks[0].Prompt || !maps.Equal(again.Inputs, asks[0].Inputs) {
			t.Errorf("%s was given %q, and then %q", role, asks[0].Inputs, again.Inputs)
		}
	}
}

func TestAReviewNeedsItsSectionsAndQuotations(t *testing.T) {
	h := reviewer(t, 0)
	h.analyse("review", workflow.Target{})
	const start = `{"purpose": "p", "architecture": "a", "health": "sound", "verdict": "v", "findings": [`
	const numbered = "1. **Verdict**: v\n### 2. Architecture\n#### Parts\n**Strengths**\ns\n## FINDINGS\nNone.\n"
	for _, test := range []struct {
		report, finding string
		problems        int
	}{
		{"# Architecture review\nIt is fine.\nReally.", "", 4},
		{sections + "l", "", 0},
		{sections, "", 1},
		{numbered + "## Limits of this review\nl", "", 0},
		{sections + "l", `{"title": "t", "severity": "low", "evidence": "main.go:1"}`, 1},
		{sections + "l", `{"title": "t", "severity": "low", "evidence": [{"path": "main.go", "line": 1, "quote": " "}]}`, 1},
		{sections + "l", `{"title": "t", "severity": "low", "evidence": [{"path": "main.go", "line": 1, "quote": "a"}]}`, 0},
	} {
		files := workflow.Files{"report.md": test.report, "summary.json": start + test.finding + "]}"}
		problems, err := h.asks["synthesis"][0].Check(t.Context(), 1, files)
		if err != nil || len(problems) != test.problems {
			t.Errorf("%q: got %q, %v", files, problems, err)
		}
	}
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
