package workflow_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/workspace/workflow"
)

func TestLoadRefuses(t *testing.T) {
	star := func(text string) workflow.Files { return workflow.Files{"workflow.star": text} }
	schema := func(text string) workflow.Files { return workflow.Files{"prompt.md": "p", "schema.json": text} }
	for want, files := range map[string]workflow.Files{
		"methods/m: a method needs":               {"notes.md": ""},
		"methods/m/prompt.md: it is empty":        {"prompt.md": "\ufeff\r\n"},
		"methods/m/schema.json: not valid JSON":   schema("{"),
		"not a JSON Schema":                       schema(`{"required": true}`),
		`the type "strnig"`:                       schema(`{"properties": {"a": {"type": "strnig"}}}`),
		"use draft 2020-12 or draft-07":           schema(`{"$schema": "http://json-schema.org/draft-04/schema#"}`),
		"not a usable JSON Schema":                schema(`{"$ref": "https://example.invalid/s.json"}`),
		"no analyse function":                     star("def analyze(target): pass"),
		"workflow.star:1: analyse must be":        star("def analyse(): pass"),
		"workflow.star:2: audit must be":          star("def analyse(t): pass\ndef audit(t): pass"),
		"methods/m/workflow.star:2: got":          star("\ndef analyse(t) pass"),
		"workflow.star:2: undefined: aks":         method("aks()"),
		`workflow.star:2: ask: schema: methods/m`: method(`ask("r", "p", ["a.json"], schema = "gone.json")`),
		"workflow.star:1: ask: not allowed":       star(`ask("r", "p", ["a"])`),
		"workflow.star:1: run: not allowed":       star(`run(["x"])`),
		"workflow.star:1: parallel: not allowed":  star(`parallel([])`),
		"workflow.star:1: stop: not allowed":      star(`stop("x")`),
		"is outside methods/m":                    star(`load("../other/lib.star", "x")`),
		`"/lib.star" is outside`:                  star(`read("/lib.star")`),
		"depth limit":                             star("def f(): f()\nf()"),
		"methods/m/lib.star:2: ":                  {"workflow.star": `load("lib.star", "x")`, "lib.star": "\nx = 1 // 0"},
		"workflow.star -> a.star -> workflow.star": {
			"workflow.star": `load("a.star", "x")`, "a.star": `load("./workflow.star", "y")`,
		},
	} {
		t.Run(want, func(t *testing.T) {
			_, err := load(files)
			wantError(t, err, want)
			if _, ok := errors.AsType[*workflow.Error](err); !ok {
				t.Errorf("got a %T", err)
			}
		})
	}
}

func TestStaticFacts(t *testing.T) {
	for body, want := range map[string][2]bool{
		`run(["ask"])`:                                {false, false},
		"ask = len\nask([])":                          {false, false},
		"while True: ask('r', 'p', ['a'])":            {true, false},
		`ask("r", "p", ["a"], agent = "lead")`:        {true, true},
		`ask("r", "p", ["a"], {}, None, None, 1, "")`: {true, true},
		`ask("r", "p", **target.params)`:              {true, true},
		"f = ask":                                     {true, true},
	} {
		p := mustLoad(t, method(body))
		if got := [2]bool{p.Asks(), p.UsesAgents()}; got != want || p.Audits() {
			t.Errorf("%s: asks and agents are %v, audits %v", body, got, p.Audits())
		}
	}
}

func TestFilesAsUsersSaveThem(t *testing.T) {
	p := mustLoad(t, workflow.Files{
		"workflow.star": "\ufeffload('lib/a.star', 'text')\r\ndef analyse(t):\r\n  return {'r': text + '''x\r\ny'''}\r\n",
		"lib/a.star":    "\ufeffprint('loaded')\r\nfor name in set(['./p.md']):\r\n  text = read(name)\r\ndef f(): ask()",
		"p.md":          "\ufeffa\r\nb\r\n",
	})
	h := &host{}
	got, err := p.Analyse(t.Context(), h, workflow.Target{})
	if err != nil || got.Files["r"] != "a\nb\nx\ny" || !p.Asks() || len(h.printed) != 1 {
		t.Fatalf("got %q, %v; asks %v; printed %q", got.Files, err, p.Asks(), h.printed)
	}
}

func TestPromptOnlyMethod(t *testing.T) {
	p := mustLoad(t, workflow.Files{"prompt.md": "100% sure?", "schema.json": "\ufeff{ \"type\": \"object\" }"})
	h := &host{ask: func(ctx context.Context, _ workflow.Place, ask workflow.Ask) (workflow.Files, error) {
		request, _ := json.Marshal(ask)
		const want = `{"role":"analyse","prompt":"100% sure?","outputs":["report.md","summary.json"],` +
			`"attempts":3,"schemas":{"summary.json":{"type":"object"}}}`
		if string(request) != want {
			t.Errorf("the request is %s", request)
		}
		if problems, _ := ask.Check(ctx, 1, workflow.Files{"report.md": "\n", "summary.json": "{}"}); len(problems) != 1 {
			t.Errorf("an empty report has the problems %q", problems)
		}
		return workflow.Files{"report.md": "yes", "summary.json": "{}"}, nil
	}}
	got, err := p.Analyse(t.Context(), h, workflow.Target{})
	if err != nil || got.Files["report.md"] != "yes" || len(got.Files) != 2 || !p.Asks() || p.UsesAgents() {
		t.Fatalf("got %v, %v", got, err)
	}
}

func TestSharedLoopVariableIsWarnedOf(t *testing.T) {
	for body, want := range map[string]bool{
		"[lambda: x for x in [1]]":              true,
		"[lambda x = x: x for x in [1]]":        false,
		"[lambda: target.name for x in [1, 2]]": false,
	} {
		h := &host{}
		if _, err := analyse(t, h, body); err != nil {
			t.Fatal(err)
		}
		if got := strings.Contains(strings.Join(h.printed, ""), "workflow.star:2: warning"); got != want {
			t.Errorf("%s printed %q", body, h.printed)
		}
	}
}
