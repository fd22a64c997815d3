package workflow_test

import (
	"context"
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/workspace/workflow"
)

func TestMistakesNameTheirLineAndLaunchNothing(t *testing.T) {
	for body, want := range map[string]string{
		`ask("", "p", ["a"])`:                                       "the role must be",
		`ask("r", " ", ["a"])`:                                      "the prompt is empty",
		`ask("r", "p")`:                                             "ask: missing argument for outputs",
		`ask("r", "p", "a.md")`:                                     "outputs: got string, want a list",
		`ask("r", "p", [])`:                                         "at least one file",
		`ask("r", "p", ["a", "A"])`:                                 "name the same file",
		`ask("r", "p", ["a"], attempts = 0)`:                        "attempts must be",
		`ask("r", "p", ["a"], check = lambda: [])`:                  "check must take one argument",
		`ask("r", "p", ["a"], {"previous/a": ""})`:                  "reserved",
		`ask("r", "p", ["a"], {"b": 1})`:                            "json.encode makes one",
		`s = {}; ask("r", "p", ["a"], schema = s)`:                  "would check nothing",
		`s = {"b.json": {}}; ask("r", "p", ["a.json"], schema = s)`: "not among the outputs",
		`s = {"type": len}; ask("r", "p", ["a.json"], schema = s)`:  "cannot encode",
		`run("ls -l")`:                                              "want a list of strings",
		`run([])`:                                                   "must begin with a program",
		`run(["a", "\x00"])`:                                        "NUL",
		`run(["a"], {"../x": ""})`:                                  "must be a relative path",
		`parallel([1])`:                                             "where a function belongs",
		`parallel([lambda: run(["a"]), lambda x: x])`:               "needs arguments",
		`parallel(range(100000))`:                                   "limit of 10000",
		`read("gone.md")`:                                           `has no file "gone.md"`,
		`target.params["a"] = "b"`:                                  "frozen",
		`seen = []; parallel([lambda: seen.append(1)])`:             "frozen",
		`seen = {}; parallel([lambda s = (seen,): s[0].clear()])`:   "frozen",
	} {
		t.Run(body, func(t *testing.T) {
			h := &host{}
			_, err := analyse(t, h, body)
			wantError(t, err, "methods/m/workflow.star:2: ", want)
			if len(h.steps) > 0 {
				t.Errorf("it launched %v", h.steps)
			}
		})
	}
}

func TestBadPublications(t *testing.T) {
	for _, value := range []string{
		`{}`, `"text"`, `{"a": None}`, `{1: ""}`, `{"": ""}`, `{".": ""}`, `{"/a": ""}`, `{"a/../b": ""}`, `{"a//b": ""}`,
		`{"a/.GiT/b": ""}`, `{".git.": ""}`, `{"a\n": ""}`, `{"a\\b": ""}`, `{"a/b/c": "", "A": ""}`, `{"a" * 256: ""}`,
		`{"provenance.json": ""}`, `{"Provenance.json/a": ""}`,
	} {
		t.Run(value, func(t *testing.T) {
			_, err := analyse(t, &host{}, "return "+value)
			wantError(t, err, "methods/m/workflow.star:1: ", "analyse returned")
		})
	}
	const oddNames = `return {"a/provenance.json": "", "a/.gitkeep": "", "é b.md": ""}`
	if got, err := analyse(t, &host{}, oddNames); err != nil || len(got.Files) != 3 {
		t.Errorf("good names gave %v, %v", got, err)
	}
}

func TestTarget(t *testing.T) {
	target := workflow.Target{
		Identity: "i", Name: "n", Kind: "local", Revision: "r", Gaps: []string{"g"},
		Started:  time.Date(2030, 1, 2, 4, 4, 5, 0, time.FixedZone("", 3600)),
		Params:   map[string]string{"b": "2", "a": "1", "c": "3"},
		Previous: &workflow.Previous{Revision: "old", Files: workflow.Files{"f": "t"}},
	}
	for _, test := range []struct {
		expr, want       string
		params, previous bool
	}{
		{"[target.identity, target.name, target.kind, target.revision, target.started, target.gaps]",
			`["i","n","local","r","2030-01-02T03:04:05Z",["g"]]`, false, false},
		{"parallel([lambda: target.params.keys()])", `[["a","b","c"]]`, true, false},
		{"[target.previous.revision, target.previous.files]", `["old",{"f":"t"}]`, false, true},
		{`[json.decode("{", "bad"), run(["x"])]`, `["bad",{"code":3,"stderr":"oops","stdout":"1"}]`, false, false},
	} {
		got, err := mustLoad(t, method(`return {"r": json.encode(`+test.expr+`)}`)).Analyse(t.Context(), &host{}, target)
		if err != nil || got.Files["r"] != test.want || got.ReadParams != test.params || got.ReadPrevious != test.previous {
			t.Errorf("%s: got %+v, %v", test.expr, got, err)
		}
	}
	if got, err := analyse(t, &host{}, "return target.previous"); err != nil || got.Files != nil {
		t.Errorf("returning None gave %v, %v", got, err)
	}
}

func TestChecks(t *testing.T) {
	for _, schema := range []string{
		`{"type": "object", "required": ["n"]}`,
		`'{"$schema": "http://json-schema.org/draft-07/schema", "required": ["n"]}'`,
		`{"s.json": {"$schema": "https://json-schema.org/draft/2020-12/schema", "required": ["n"]}}`,
	} {
		h := &host{ask: func(ctx context.Context, _ workflow.Place, ask workflow.Ask) (workflow.Files, error) {
			for i, turn := range []struct {
				files workflow.Files
				want  string
			}{
				{workflow.Files{}, "r.md was not written|s.json was not written"},
				{workflow.Files{"r.md": "", "s.json": "{"}, "s.json is not valid JSON"},
				{workflow.Files{"r.md": "", "s.json": "{}"}, "s.json does not match its schema"},
				{workflow.Files{"r.md": "", "s.json": `{"n": 0}`}, "1/check-4/1"},
				{workflow.Files{"r.md": "", "s.json": `{"n": 1}`}, ""},
			} {
				problems, err := ask.Check(ctx, i+1, turn.files)
				got := strings.Join(problems, "|")
				if err != nil || !strings.HasPrefix(got, turn.want) || turn.want == "" && got != "" {
					t.Errorf("%s, turn %d: got %q, %v", schema, i+1, got, err)
				}
			}
			return nil, nil
		}}
		_, err := analyse(t, h, `def check(files):
  if json.decode(files["s.json"])["n"] == 0: return [run(["lint"]).stdout]
ask("r", "p", ["r.md", "s.json"], check = check, schema = `+schema+`)`)
		if err != nil {
			t.Fatal(err)
		}
	}
	_, err := analyse(t, &host{}, `ask("r", "p", ["a"], check = lambda files: True)`)
	wantError(t, err, "workflow.star:2: a check returns its problems: got bool")
}

func TestStopAndBacktrace(t *testing.T) {
	_, err := analyse(t, &host{}, `parallel([lambda: ask("r", "p", ["a"], check = lambda files: stop("archived"))])`)
	if stop, ok := errors.AsType[*workflow.Stop](err); !ok || stop.Reason != "archived" {
		t.Errorf("got %v", err)
	}
	_, err = analyse(t, &host{}, "def f():\n  fail('no')\nf()")
	wantError(t, err, "methods/m/workflow.star:3: fail: no\n  called from methods/m/workflow.star:4 in analyse")
}

func TestAudit(t *testing.T) {
	for expr, want := range map[string]workflow.Files{
		"None":              nil,
		"[]":                nil,
		"{}":                nil,
		"str(result)":       {"findings.md": "None"},
		`["a\nb", "c"]`:     {"findings.md": "- a\n  b\n- c\n"},
		`{"a.json": "{}"}`:  {"a.json": "{}"},
		`run(["x"]).stdout`: {"findings.md": "1"},
	} {
		p := mustLoad(t, workflow.Files{"workflow.star": "def analyse(t): pass\ndef audit(t, result): return " + expr})
		got, err := p.Audit(t.Context(), &host{}, workflow.Target{}, nil)
		if err != nil || !maps.Equal(got, want) || !p.Audits() {
			t.Errorf("%s: got %q, %v", expr, got, err)
		}
	}
}

func TestRunawaysAreStopped(t *testing.T) {
	if testing.Short() {
		t.Skip("each case computes until it reaches a limit")
	}
	for name, test := range map[string]struct{ body, want string }{
		"loop":               {"parallel([spin] * 1000)", "step limit"},
		"printing":           {"while True: print(1)", "step limit"},
		"asks":               {`while True: ask("r", "p", ["a"])`, "more than 5000 asks and runs"},
		"recursion":          {"analyse(target)", "depth limit"},
		"through a builtin":  {"sorted([1, 2], key = analyse)", "depth limit"},
		"through parallel":   {"parallel([lambda: analyse(target)])", "depth limit"},
		"widening parallels": {"parallel([lambda: analyse(target)] * 100)", "limit"},
		"through checks":     {`ask("r", "p", ["a"], check = analyse)`, "depth limit"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files := method(test.body)
			files["workflow.star"] += "def spin():\n  while True: pass\n"
			_, err := mustLoad(t, files).Analyse(t.Context(), &host{}, workflow.Target{})
			first, ok := errors.AsType[*workflow.Error](err)
			if !ok || first.Line == 0 || len(first.Backtrace) > 10 {
				t.Fatalf("got %.500v", err)
			}
			wantError(t, first, test.want)
		})
	}
}

func TestCancellation(t *testing.T) {
	for _, rest := range []string{"while True: pass", `run(["second"])`} {
		ctx, cancel := context.WithCancel(t.Context())
		h := &host{run: func(workflow.Place, workflow.Run) (workflow.RunResult, error) {
			cancel()
			return workflow.RunResult{}, nil
		}}
		_, err := mustLoad(t, method("run(['first'])\n"+rest)).Analyse(ctx, h, workflow.Target{})
		if !errors.Is(err, context.Canceled) || len(h.steps) != 1 {
			t.Errorf("%s: got %v after %v", rest, err, h.steps)
		}
	}
}

func TestRepetitionIsBoundedAndOtherwiseAsEver(t *testing.T) {
	got, err := analyse(t, &host{}, `x = [1]; x *= 2
return {"r": str([x, 2 * 3 * 4, 1.5 * 2, "a" * 2, 2 * (0,), [0] * -1, max(*[1, 2])])}`)
	if want := `[[1, 1], 24, 3.0, "aa", (0, 0), [], 2]`; err != nil || got.Files["r"] != want {
		t.Errorf("got %v, %v", got.Files, err)
	}
	for body, want := range map[string]string{
		`[0] * 70000000`:                      "memory limit",
		`70000000 * (0,)`:                     "memory limit",
		`x = [0, 1]; x *= 40000000`:           "memory limit",
		`while [0] * 70000000: return None`:   "memory limit",
		`(lambda x = [0] * 70000000: None)()`: "memory limit",
		`"a" * "b"`:                           "unknown binary op: string * string",
	} {
		_, err := analyse(t, &host{}, body)
		wantError(t, err, "workflow.star:2: ", want)
	}
}
