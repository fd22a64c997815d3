package workflow_test

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/workspace/workflow"
)

// judge returns the problems of a summary under a schema, and the summary that is published.
func judge(t *testing.T, schema, summary string) (problems []string, published string) {
	t.Helper()
	h := &host{ask: func(ctx context.Context, _ workflow.Place, ask workflow.Ask) (files workflow.Files, err error) {
		files = workflow.Files{"report.md": "r", "summary.json": summary}
		problems, err = ask.Check(ctx, 1, files)
		return files, err
	}}
	outcome, err := mustLoad(t, withSchema(schema)).Analyse(t.Context(), h, workflow.Target{})
	if err != nil {
		t.Fatal(err)
	}
	return problems, outcome.Files["summary.json"]
}

func TestJSONIsTakenOutOfItsEncodingAndFence(t *testing.T) {
	const plain = `{"db":"x"}` + "\n"
	for summary, want := range map[string]string{
		"{\"db\": \"```\"}\r\n": "{\"db\": \"```\"}\r\n",
		"\ufeff" + plain:        plain,
		"\xff\xfe" + strings.Join(strings.Split(plain, ""), "\x00") + "\x00": plain,
		"```json\n" + plain + "```\n":                                        plain,
		"\ufeff````JSON\r\n" + plain + "````":                                plain,
		"```" + plain + "```":                                                plain,
		"~~~ json\n" + plain + "~~~":                                         plain,
		"Here it is:\n```json\n" + plain + "```\nOK?":                        plain,
		"```json\n{\"db\":\"```\"}\n```":                                     "{\"db\":\"```\"}\n",
	} {
		if problems, got := judge(t, needsDB, summary); len(problems) > 0 || got != want {
			t.Errorf("%q gives %q and the problems %q", summary, got, problems)
		}
	}
	for _, summary := range []string{
		"", "```", "````", "```json\n```", plain + plain, "```\n" + plain + "```\n```\n" + plain + "```",
		"```\n" + plain + "```\nOr rather " + plain, `{"db": "x", "n": 1e-999999999}`, `{"db": 1e999}`,
	} {
		if problems, _ := judge(t, needsDB, summary); len(problems) != 1 || !strings.Contains(problems[0], "not valid JSON") {
			t.Errorf("%q has the problems %q", summary, problems)
		}
	}
}

func TestJSONWithoutASchemaIsTakenOutToo(t *testing.T) {
	const fenced, broken = "```json\n{}\n```\n", "```json\n{\n```"
	h := &host{ask: func(context.Context, workflow.Place, workflow.Ask) (workflow.Files, error) {
		return workflow.Files{"summary.json": fenced, "broken.json": broken, "report.md": fenced}, nil
	}}
	program := mustLoad(t, workflow.Files{
		"workflow.star": `def analyse(target): return ask("r", "p", ["summary.json", "broken.json", "report.md"])`,
	})
	outcome, err := program.Analyse(t.Context(), h, workflow.Target{})
	want := workflow.Files{"summary.json": "{}\n", "broken.json": broken, "report.md": fenced}
	if err != nil || !maps.Equal(outcome.Files, want) {
		t.Errorf("got %q, %v", outcome.Files, err)
	}
}

func TestSchemasAcceptWhatIsRightAndNoMore(t *testing.T) {
	const draft7 = `"$schema": "https://json-schema.org/draft-07/schema", `
	for _, c := range []struct{ schema, right, wrong string }{
		{`"multipleOf": 0.01`, `19.99`, `19.991`},
		{`"multipleOf": 0.1`, `0.3`, `0.35`},
		{`"const": 9007199254740993`, `9007199254740993`, `9007199254740992`},
		{`"type": "integer"`, `3.0`, `3.5`},
		{`"pattern": "^(?!\\.)(?!.*\\.\\.)[\\w.]+@[a-z.]+$"`, `"a.b@c.d"`, `"a..b@c.d"`},
		{`"pattern": "^[\\u0021-\\u007e]+$"`, `"abc"`, `"abc\n"`},
		{`"pattern": "^(?=\\p{Lu})\\p{L}+\\u{1F600}$"`, `"Éa😀"`, `"éa😀"`},
		{`"pattern": "(?i)^[[:alpha:]]+\\z"`, `"Ab"`, `"A1"`},
		{`"patternProperties": {"^(?!x)": {"type": "null"}}`, `{"x": 1}`, `{"y": 1}`},
		{`"properties": {"format": {"minlength": 2}}`, `{"format": "ab"}`, `{"format": "a"}`},
		{`"required": ["a", "a"], "description": null, "allOf": []`, `{"a": 1}`, `{}`},
		{`"const": null`, `null`, `1`},
		{draft7 + `"items": [{"type": "string", "format": "date"}]`, `["soon"]`, `[1]`},
		{draft7 + `"$id": "http://example.com/a.json", "items": {"$id": "#/items", "enum": [1, 1]}`, `[1]`, `[2]`},
	} {
		if problems, _ := judge(t, "{"+c.schema+"}", c.right); len(problems) > 0 {
			t.Errorf("%s refuses %s: %q", c.schema, c.right, problems)
		}
		if problems, _ := judge(t, "{"+c.schema+"}", c.wrong); len(problems) != 1 {
			t.Errorf("%s has for %s the problems %q", c.schema, c.wrong, problems)
		}
	}
}

func TestAllViolationsAreNamedAtOnce(t *testing.T) {
	const schema = `{"type": "object", "required": ["db", "why"], "additionalProperties": false, "properties": {
		"db": {}, "why": {}, "cost": {"maximum": 1000.5}, "a b": {"anyOf": [{"type": "string"}, {"type": "null"}]},
		"findings": {"items": {"anyOf": [{"$ref": "#/$defs/finding"}, {"type": "null"}]}}},
		"$defs": {"finding": {"type": "object", "properties": {"severity": {"enum": ["low"]}, "line": {"type": "integer"}}}}}`
	problems, _ := judge(t, schema, `{"z": 1, "y": 2, "cost": 2000, "a b": 1,
		"findings": [null, {"severity": "bad", "line": "7"}]}`)
	for i := range problems {
		problems[i] = strings.TrimPrefix(problems[i], "summary.json does not match its schema: ")
	}
	want := []string{
		`the top level lacks the required "db", "why"`,
		`the top level must not have "y", "z"`,
		`["a b"] fits none of its alternatives: (["a b"] must be of type string, not number) ` +
			`or (["a b"] must be of type null, not number)`,
		`cost must be at most 1000.5, not 2000`,
		`findings[1].line must be of type integer, not string`,
		`findings[1].severity must be one of ["low"], not "bad"`,
	}
	if !slices.Equal(problems, want) {
		t.Errorf("got\n%s", strings.Join(problems, "\n"))
	}
	problems, _ = judge(t, `{"items": {"type": "string"}}`, "["+strings.Repeat("1,", 499)+"1]")
	if len(problems) != 101 || !strings.Contains(problems[99], "[99]") || !strings.Contains(problems[100], "400 more") {
		t.Errorf("got %q", problems)
	}
}

func TestBrokenSchemasAreRefusedInWords(t *testing.T) {
	file := filepath.Join(t.TempDir(), "other.json")
	if err := os.WriteFile(file, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for schema, want := range map[string]string{
		`{"$ref": "file://` + file + `"}`:          "within one schema",
		`{"$ref": "other.json"}`:                   "put other.json under $defs",
		`{"$ref": "#/$defs/gone"}`:                 "#/$defs/gone",
		`{"properties": {"a": {"pattern": "(a"}}}`: "properties.a.pattern",
		`{"multipleOf": 0}`:                        "multipleOf must be more than 0",
	} {
		_, err := load(withSchema(schema))
		wantError(t, err, "methods/m/schema.json: ", want)
	}
}

func TestOnlyWhatIsUsedChangesARequest(t *testing.T) {
	const plain = `{"role":"r","prompt":"p","outputs":["a"],"attempts":1`
	for options, want := range map[string]string{
		``: plain + `}`,
		`details = True, optional = [], may_decline = False`: plain + `}`,
		`optional = ["b.json"], may_decline = True, schema = {}`: plain +
			`,"schemas":{"b.json":{}},"optional":["b.json"],"may_decline":true}`,
	} {
		var got []byte
		h := &host{ask: func(_ context.Context, _ workflow.Place, ask workflow.Ask) (_ workflow.Files, err error) {
			got, err = json.Marshal(ask)
			return workflow.Files{"a": ""}, err
		}}
		if _, err := analyse(t, h, `ask("r", "p", ["a"], `+options+`)`); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v", options, got, err)
		}
	}
}

func TestOptionalNamesMayNotClash(t *testing.T) {
	for options, want := range map[string]string{
		`optional = ["A"]`: "name the same file",
		`optional = "b"`:   "optional: got string",
		`optional = ["DECLINED.txt"], may_decline = True`: "reserved",
	} {
		_, err := analyse(t, &host{}, `ask("r", "p", ["a"], `+options+`)`)
		wantError(t, err, want)
	}
}

func TestDetailsTellOfEachBranchsOwnAnswer(t *testing.T) {
	outcome, err := analyse(t, &host{}, `both = parallel([lambda: ask("r", "p", ["a"], details = True)] * 2)
return {"x": str([(a.files["a"], a.attempts, a.model) for a in both])}`)
	want := `[("1/0/1", 2, "model of 1/0/1"), ("1/1/1", 2, "model of 1/1/1")]`
	if err != nil || outcome.Files["x"] != want {
		t.Fatalf("got %v, %v", outcome.Files, err)
	}
}
