package workflow

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// wrapperKeys are the members under which model providers' requests and tool
// definitions hold a schema, or the next wrapping around it.
var wrapperKeys = []string{
	"schema", "json_schema", "jsonSchema", "response_format", "text", "format", "output_format", "output_config",
	"tools", "function", "parameters", "input_schema", "inputSchema", "output_schema", "outputSchema",
	"generationConfig", "responseSchema", "response_schema", "responseJsonSchema", "functionDeclarations",
	"parametersJsonSchema", "toolSpec", "json",
}

// SchemaText returns a schema file's JSON as UTF-8, however it was saved.
func SchemaText(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("decode the text: %w", err)
	}
	return bytes.TrimSpace(text), nil
}

// UnwrapSchema returns the JSON Schema within another tool's wrapping. Any other JSON comes back as it is.
func UnwrapSchema(text json.RawMessage) (json.RawMessage, error) {
	found := wrapped(text, "")
	switch places := slices.Sorted(maps.Keys(found)); len(places) {
	case 0:
		return text, nil
	case 1:
		return found[places[0]], nil
	default:
		return nil, fmt.Errorf("it holds several schemas, at %s; keep only the one that answers must match",
			strings.Join(places, " and "))
	}
}

// wrapped finds the schemas within value, by their places under at.
func wrapped(value json.RawMessage, at string) map[string]json.RawMessage {
	found := map[string]json.RawMessage{}
	var list []json.RawMessage
	if json.Unmarshal(value, &list) == nil {
		for i, element := range list {
			maps.Copy(found, wrapped(element, fmt.Sprint(at, "/", i)))
		}
		return found
	}
	var members map[string]json.RawMessage
	if json.Unmarshal(value, &members) != nil || isSchema(value) {
		return nil
	}
	for key, member := range members {
		switch {
		case !slices.Contains(wrapperKeys, key):
			if isSchema(member) {
				return nil // These are an answer's fields, of which one has a wrapper's name.
			}
		case isSchema(member) && !isScalarSchema(member):
			found[at+"/"+key] = member
		default:
			maps.Copy(found, wrapped(member, at+"/"+key))
		}
	}
	return found
}

// outline is the part of a JSON object that shows whether it is a schema.
type outline struct {
	Type                any
	Ref                 string `json:"$ref"`
	Properties          map[string]any
	Required, Enum      []any
	AllOf, AnyOf, OneOf []any
}

func isSchema(value json.RawMessage) bool {
	var o outline
	if json.Unmarshal(value, &o) != nil {
		return false
	}
	if types, ok := o.Type.([]any); ok && len(types) > 0 {
		o.Type = types[0]
	}
	return isTypeName(o.Type) || o.Ref != "" ||
		len(o.Properties)+len(o.Required)+len(o.Enum)+len(o.AllOf)+len(o.AnyOf)+len(o.OneOf) > 0
}

func isScalarSchema(value json.RawMessage) bool {
	var o outline
	return json.Unmarshal(value, &o) == nil && isTypeName(o.Type) && o.Type != "object" && o.Type != "array"
}
