package workflow_test

import (
	"context"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/workspace/workflow"
)

const needsDB = `{"type":"object","required":["db"],"properties":{"db":{"type":"string"}}}`

func withSchema(text string) workflow.Files {
	return workflow.Files{"prompt.md": "p", "schema.json": text}
}

func TestWrappedSchemasAreEnforced(t *testing.T) {
	for _, wrapping := range []string{
		` S`,
		`{"name": "answer", "strict": true, "schema": S}`,
		`{"type": "json_schema", "json_schema": {"name": "answer", "schema": S}}`,
		`{"model": "m", "response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": S}}}`,
		`{"text": {"format": {"type": "json_schema", "name": "answer", "schema": S}}}`,
		`{"type": "function", "function": {"name": "f", "description": "d", "parameters": S}}`,
		`[{"type": "function", "name": "f", "parameters": S}]`,
		`{"tools": [{"name": "f", "input_schema": S}]}`,
		`{"name": "f", "title": "F", "inputSchema": S, "annotations": {"readOnlyHint": true}}`,
		`{"generationConfig": {"responseJsonSchema": S}}`,
		`{"toolSpec": {"name": "f", "inputSchema": {"json": S}}}`,
	} {
		h := &host{ask: func(ctx context.Context, _ workflow.Place, ask workflow.Ask) (workflow.Files, error) {
			if got := string(ask.Schemas["summary.json"]); got != needsDB {
				t.Errorf("%s: the worker is shown %s", wrapping, got)
			}
			for answer, want := range map[string]int{`{"other": 1}`: 1, `{"db": "x"}`: 0} {
				problems, err := ask.Check(ctx, 1, workflow.Files{"report.md": "r", "summary.json": answer})
				if err != nil || len(problems) != want {
					t.Errorf("%s: %s has the problems %q, %v", wrapping, answer, problems, err)
				}
			}
			return workflow.Files{"report.md": "r"}, nil
		}}
		text := strings.Replace(wrapping, " S", needsDB, 1)
		if _, err := mustLoad(t, withSchema(text)).Analyse(t.Context(), h, workflow.Target{}); err != nil {
			t.Error(err)
		}
	}
}

func TestSchemasThatCheckNothingAreRefused(t *testing.T) {
	const form = `write it as {"type": "object"`
	for text, want := range map[string]string{
		`{"db": "string", "embedded": "boolean"}`:                              form,
		`{"db": "postgres", "embedded": false}`:                                form,
		`{"title": "string", "description": "text"}`:                           form,
		`{"type": "library", "db": "postgres"}`:                                `the type "library"`,
		`[{"db": "postgres"}]`:                                                 form,
		`null`:                                                                 form,
		`{"type": "object", "db": "postgres"}`:                                 form,
		`{"db": {"type": "string"}}`:                                           `"db" stands outside properties`,
		`{"text": {"type": "string"}}`:                                         `"text" stands outside properties`,
		`{"schema": ` + needsDB + `, "n": {"type": "integer"}}`:                "outside properties",
		`{"properties": {"a": {}}, "db": {"type": "string"}}`:                  "outside properties",
		`{"properties": {"db": "string"}}`:                                     form,
		`{"type": "object", "propertes": {"db": {}}}`:                          `write "properties"`,
		`{"properties": {"db": {}}, "reqiured": ["db"]}`:                       `write "required"`,
		`{"properties": {"db": {}}, "additional_properties": false}`:           `write "additionalProperties"`,
		`{"properties": {"db": {"tpye": "string"}}}`:                           `at /properties/db: "tpye"`,
		`{"properties": {"db": {"type": "string", "enums": ["a"]}}}`:           `write "enum"`,
		`{"properties": {"n": {"type": "integer", "max": 5}}}`:                 `write "maximum"`,
		`{"type": "array", "items": {"name": "string"}}`:                       `at /items: "name"`,
		`{"type": "array", "properties": {"db": {}}}`:                          "go under items",
		`{"type": "array", "items": [{"type": "string"}]}`:                     "prefixItems",
		`{"properties": {"db": {}, "additionalProperties": false}}`:            "beside them",
		`{"$defs": {"a": {"type": "string"}}}`:                                 "would check nothing",
		`{"name": "a", "schema": {"db": "string"}}`:                            form,
		`{"inputSchema": ` + needsDB + `, "outputSchema": ` + needsDB + `}`:    "/inputSchema and /outputSchema",
		`{"name": "a", "schema": {"type": "object", "requires": ["db"]}}`:      `write "required"`,
		`{"anyOf": [{"type": "object", "db": {"enum": ["a"]}}, {"const": 1}]}`: "at /anyOf/0",
	} {
		t.Run(text, func(t *testing.T) {
			_, err := load(withSchema(text))
			wantError(t, err, "methods/m/schema.json: ", want)
		})
	}
}

func TestRealSchemasKeepWorking(t *testing.T) {
	for _, text := range []string{
		`{}`, `true`, `{"type": "object"}`, "\xff\xfe{\x00}\x00",
		`{"$id": "urn:a", "$comment": "c", "title": "T", "version": "1", "name": "n", "strict": true, "required": ["a"]}`,
		`{"type": "object", "x-order": {"type": "string"}, "example": {"type": "string"}}`,
		`{"properties": {"type": {"type": "string"}, "schema": {"type": "object"}, "required": {"type": "boolean"}}}`,
		`{"properties": {"any": {}, "noted": {"description": "d", "unit": "ms"}, "day": {"format": "date"}}}`,
		`{"properties": {"a": {"type": "string", "nullable": true, "tsType": "string", "ui:widget": "text", "note": "n"}}}`,
		`{"properties": {"a": {"enum": [1], "enumNames": ["one"], "cost": 1, "options": {"hidden": true}, "minlength": 1}}}`,
		`{"$ref": "#/$defs/a", "$defs": {"a": {"type": ["object", "null"], "required": ["b"], "propertyOrdering": ["b"]}}}`,
		`{"$schema": "http://json-schema.org/draft-07/schema#", "items": [{}], "dependencies": {"a": ["b"]}}`,
	} {
		if _, err := load(withSchema(text)); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestAnAsksSchemaIsCheckedAtIntake(t *testing.T) {
	for argument, refused := range map[string]bool{
		`["a.json"], schema = {"db": "string"}`:              true,
		`["a.json"], {}, None, BAD`:                          true,
		`["a.json"], schema = LOADED`:                        true,
		`["a.json"], schema = json.decode(read("bad.json"))`: true,
		`["a.json"], schema = {"a.json": "bad.json"}`:        true,
		`[target.name], schema = {"a.json": BAD}`:            true,
		`[target.name], schema = BAD`:                        true,
		`[target.name], schema = {"a.txt": {}}`:              false,
		`["a.json"], schema = SHADOWED`:                      false,
		`["a.json"], schema = None`:                          false,
	} {
		_, err := load(workflow.Files{
			"bad.json": `{"db": "string"}`, "lib.star": `LOADED = {"db": "string"}`,
			"workflow.star": "load('lib.star', 'LOADED')\nBAD = LOADED\nSHADOWED = BAD\n" +
				"def analyse(target):\n  SHADOWED = {}\n  ask('r', 'p', " + argument + ")",
		})
		if refused {
			wantError(t, err, "workflow.star:6: ask: schema: ", "would check nothing")
		} else if err != nil {
			t.Errorf("%s: %v", argument, err)
		}
	}
}
