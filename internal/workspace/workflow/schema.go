package workflow

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	validation "github.com/santhosh-tekuri/jsonschema/v6"
	starlarkjson "go.starlark.net/lib/json"
	"go.starlark.net/starlark"
)

type schema struct {
	text      json.RawMessage
	validator *validation.Schema
}

// schemas interprets ask's schema argument, and returns the schemas by output name.
func (p *Program) schemas(value starlark.Value, outputs []string) (map[string]*schema, error) {
	if value == nil {
		return nil, nil
	}
	all := map[string]*schema{}
	if dict, ok := value.(*starlark.Dict); ok && namesFiles(dict, outputs) {
		for key, each := range dict.Entries() {
			name, _ := starlark.AsString(key)
			if !slices.Contains(outputs, name) {
				return nil, fmt.Errorf("%s is not among the outputs", key)
			}
			compiled, err := p.schema(each)
			if err != nil {
				return nil, fmt.Errorf("for %s: %w", name, err)
			}
			all[name] = compiled
		}
		return all, nil
	}
	one, err := p.schema(value)
	if err != nil {
		return nil, err
	}
	for _, name := range outputs {
		if strings.HasSuffix(name, ".json") {
			all[name] = one
		}
	}
	if len(all) == 0 {
		return nil, errors.New("no output ends in .json, so it would check nothing")
	}
	return all, nil
}

// namesFiles tells a dict of schemas by output name from a schema.
func namesFiles(dict *starlark.Dict, outputs []string) bool {
	return slices.ContainsFunc(dict.Keys(), func(key starlark.Value) bool {
		name, _ := starlark.AsString(key)
		return strings.HasSuffix(name, ".json") || slices.Contains(outputs, name)
	})
}

// schema compiles a dict, JSON text or the path of a method file.
func (p *Program) schema(value starlark.Value) (*schema, error) {
	switch value := value.(type) {
	case *starlark.Dict:
		encoded, err := starlark.Call(new(starlark.Thread), starlarkjson.Module.Members["encode"], starlark.Tuple{value}, nil)
		if err != nil {
			return nil, errors.New(err.Error()) // Without the throwaway thread's empty backtrace.
		}
		return compileSchema(string(encoded.(starlark.String)))
	case starlark.String:
		start := strings.TrimSpace(string(value))
		if strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[") {
			return compileSchema(string(value))
		}
		text, err := p.read(string(value))
		if err != nil {
			return nil, err
		}
		return compileSchema(text)
	}
	return nil, fmt.Errorf("got %s, want a dict, JSON text or the path of a file", value.Type())
}

const draft7 = "http://json-schema.org/draft-07/schema#"

func compileSchema(saved string) (*schema, error) {
	text, err := SchemaText([]byte(saved))
	if err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, text); err != nil {
		return nil, fmt.Errorf("not valid JSON: %w", err)
	}
	text, err = UnwrapSchema(compact.Bytes())
	if err != nil {
		return nil, err
	}
	// The lint needs a schema as it was written, which only this library shows. The other validates better.
	var root jsonschema.Schema
	if err := json.Unmarshal(text, &root); err != nil || string(text) == "null" {
		return nil, fmt.Errorf("not a JSON Schema: %s; %s", whyNoSchema(err), schemaForm)
	}
	switch {
	case root.Schema == "", strings.Contains(root.Schema, "json-schema.org/draft/2020-12/schema"):
	case strings.Contains(root.Schema, "json-schema.org/draft-07/schema"):
		root.Schema = draft7
	default:
		return nil, fmt.Errorf("$schema %q is not supported; use draft 2020-12 or draft-07", root.Schema)
	}
	if err := lintSchema(&root); err != nil {
		return nil, fmt.Errorf("not a usable JSON Schema: %w", err)
	}
	validator, err := newValidator(text, root.Schema)
	if err != nil {
		return nil, fmt.Errorf("not a usable JSON Schema: %w", err)
	}
	return &schema{text: text, validator: validator}, nil
}

// whyNoSchema says why JSON is no schema, without the names of Go's types.
func whyNoSchema(err error) string {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case err == nil:
		return "it is null"
	case !ok:
		return err.Error()
	case wrong.Field == "":
		return "it is a JSON " + wrong.Value
	}
	keywords := strings.ReplaceAll(wrong.Field, "schemaWithoutMethods.", "")
	return fmt.Sprintf("the %s under %s does not belong there", wrong.Value, keywords)
}
