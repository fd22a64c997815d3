package workflow

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/drover-cli/drover/internal/workspace/config"
)

// JSON Schema ignores whatever it does not know, so most mistakes in a schema
// make it accept more. This file finds them, and leaves extensions alone.

const schemaForm = `write it as {"type": "object", "required": ["NAME"], "properties": {"NAME": {"type": "string"}}}`

var typeNames = []string{"object", "array", "string", "number", "integer", "boolean", "null"}

// constraints are the keywords that can make an answer fail.
var constraints = strings.Fields(`type enum const $ref $dynamicRef allOf anyOf oneOf not if then else
	properties required additionalProperties patternProperties propertyNames unevaluatedProperties minProperties
	maxProperties dependencies dependentRequired dependentSchemas items prefixItems additionalItems unevaluatedItems
	contains minContains maxContains minItems maxItems uniqueItems minLength maxLength pattern
	minimum maximum exclusiveMinimum exclusiveMaximum multipleOf`)

// mistaken maps words that people write for a keyword to that keyword.
var mistaken = map[string]string{
	"min": "minimum", "max": "maximum", "regex": "pattern", "choices": "enum", "fields": "properties",
	"props": "properties", "tpye": "type", "typ": "type", "emum": "enum",
}

// extensions are well-known members of other tools' schemas.
var extensions = strings.Fields(`example nullable discriminator xml externalDocs propertyOrdering
	markdownDescription enumDescriptions errorMessage`)

func isTypeName(value any) bool {
	name, _ := value.(string)
	return slices.Contains(typeNames, name)
}

func isExtension(key string) bool {
	return strings.HasPrefix(strings.ToLower(key), "x-") || strings.Contains(key, ":") ||
		slices.Contains(extensions, key)
}

func isConstraint(key string) bool { return constraintOf(key) != "" }

// constraintOf returns the constraint that key spells, in whatever case, or "".
func constraintOf(key string) string {
	for _, keyword := range constraints {
		if strings.EqualFold(key, keyword) {
			return keyword
		}
	}
	return ""
}

// lintSchema refuses a schema that checks less than it seems to, or that no answer could satisfy.
func lintSchema(root *jsonschema.Schema) error {
	keys, err := keysOf(root)
	if err != nil {
		return err
	}
	// An empty schema is the way to ask for any JSON.
	keys = slices.DeleteFunc(keys, func(key string) bool { return key == "$schema" })
	if err := (linter{draft7: root.Schema == draft7}).walk(root, ""); err != nil {
		return err
	}
	if len(keys) > 0 && !slices.ContainsFunc(keys, isConstraint) {
		return errors.New("it has no keyword such as type or properties, so it would check nothing; " + schemaForm)
	}
	return nil
}

func keysOf(s *jsonschema.Schema) ([]string, error) {
	text, err := json.Marshal(s)
	if err != nil {
		return nil, fmt.Errorf("list the schema's keywords: %w", err)
	}
	var members map[string]json.RawMessage
	_ = json.Unmarshal(text, &members) // true and false have none
	return slices.Sorted(maps.Keys(members)), nil
}

type linter struct{ draft7 bool }

func (l linter) walk(s *jsonschema.Schema, at string) error {
	keys, err := keysOf(s)
	if err != nil {
		return err
	}
	problems := []error{lintTypes(s), lintUnknown(s, keys, at == ""), lintPlacement(s), l.lintDraft(s)}
	if first := cmp.Or(problems...); first != nil {
		if at != "" {
			return fmt.Errorf("at %s: %w", at, first)
		}
		return first
	}
	children := subschemas(s)
	for _, place := range slices.Sorted(maps.Keys(children)) {
		if err := l.walk(children[place], at+"/"+place); err != nil {
			return err
		}
	}
	return nil
}

// subschemas returns the schemas directly within s, by their places.
func subschemas(s *jsonschema.Schema) map[string]*jsonschema.Schema {
	all := map[string]*jsonschema.Schema{
		"items": s.Items, "additionalItems": s.AdditionalItems, "unevaluatedItems": s.UnevaluatedItems,
		"additionalProperties": s.AdditionalProperties, "unevaluatedProperties": s.UnevaluatedProperties,
		"propertyNames": s.PropertyNames, "contains": s.Contains,
		"if": s.If, "then": s.Then, "else": s.Else, "not": s.Not,
	}
	for keyword, list := range map[string][]*jsonschema.Schema{
		"prefixItems": s.PrefixItems, "items": s.ItemsArray, "allOf": s.AllOf, "anyOf": s.AnyOf, "oneOf": s.OneOf,
	} {
		for i, child := range list {
			all[keyword+"/"+strconv.Itoa(i)] = child
		}
	}
	for keyword, named := range map[string]map[string]*jsonschema.Schema{
		"properties": s.Properties, "patternProperties": s.PatternProperties, "$defs": s.Defs,
		"definitions": s.Definitions, "dependentSchemas": s.DependentSchemas, "dependencies": s.DependencySchemas,
	} {
		for name, child := range named {
			all[keyword+"/"+name] = child
		}
	}
	maps.DeleteFunc(all, func(_ string, child *jsonschema.Schema) bool { return child == nil })
	return all
}

func lintTypes(s *jsonschema.Schema) error {
	for _, name := range append([]string{s.Type}, s.Types...) {
		if name != "" && !isTypeName(name) {
			return fmt.Errorf("the type %q is not one of %s", name, strings.Join(typeNames, ", "))
		}
	}
	return nil
}

// lintUnknown looks at the members that are no keywords. keys are all of the members.
func lintUnknown(s *jsonschema.Schema, keys []string, isRoot bool) error {
	// A bare schema checks at most that there is an object.
	bare := !slices.ContainsFunc(keys, func(key string) bool {
		return isConstraint(key) && (key != "type" || s.Type != "object")
	})
	for _, key := range slices.Sorted(maps.Keys(s.Extra)) {
		if isExtension(key) || isConstraint(key) {
			continue
		}
		keyword := intended(key)
		switch {
		case keyword != "" && !slices.Contains(keys, keyword):
			return fmt.Errorf("%q is no keyword of JSON Schema, so it would check nothing; write %q", key, keyword)
		case isField(key, s.Extra[key], bare):
			return fmt.Errorf("%q stands outside properties, so it would check nothing; %s", key, schemaForm)
		case bare && (isRoot || len(keys) == len(s.Extra)):
			return fmt.Errorf("%q is no keyword of JSON Schema, so it would check nothing; %s", key, schemaForm)
		}
	}
	return nil
}

// intended returns the keyword that key is a misspelling of, or "".
func intended(key string) string {
	plain := strings.NewReplacer("_", "", "-", "", " ", "", "$", "")
	word := strings.ToLower(plain.Replace(key))
	best := mistaken[word]
	least := 3
	for _, keyword := range constraints {
		name := strings.ToLower(plain.Replace(keyword))
		// Too many ordinary words lie close to a short keyword.
		allowed := 0
		switch {
		case len(name) > 6:
			allowed = 2
		case slices.Contains([]string{"type", "enum", "items"}, name) && strings.HasPrefix(word, name[:2]):
			allowed = 1
		}
		distance := config.Distance(word, name)
		if distance <= allowed && distance < least {
			best, least = keyword, distance
		}
	}
	return best
}

// isField reports whether an unknown member describes a field of the answer.
func isField(key string, value any, inBareSchema bool) bool {
	// Generators name a type in another language as tsType, bsonType and the like.
	if isTypeName(value) {
		return inBareSchema || !strings.HasSuffix(strings.ToLower(key), "type")
	}
	text, err := json.Marshal(value)
	return err == nil && isSchema(text)
}

// lintPlacement finds keywords that stand where they have no effect.
func lintPlacement(s *jsonschema.Schema) error {
	allows := func(name string) bool {
		return s.Type == name || slices.Contains(s.Types, name) || s.Type == "" && s.Types == nil
	}
	closing := s.Properties["additionalProperties"]
	switch {
	case len(s.Properties)+len(s.Required) > 0 && !allows("object"):
		return errors.New(`properties and required check nothing unless the type is "object"; an array's go under items`)
	case s.Items != nil && !allows("array"):
		return errors.New(`items checks nothing unless the type is "array"`)
	case closing != nil && closing.Not != nil:
		return errors.New("additionalProperties stands inside properties, so it would check nothing; put it beside them")
	}
	return nil
}

// lintDraft finds keywords of the other draft, which the validator skips.
func (l linter) lintDraft(s *jsonschema.Schema) error {
	switch {
	case l.draft7 && len(s.PrefixItems)+len(s.DependentRequired)+len(s.DependentSchemas) > 0:
		return errors.New("draft-07 ignores prefixItems, dependentRequired and dependentSchemas; remove $schema")
	case !l.draft7 && len(s.ItemsArray) > 0:
		return errors.New("draft 2020-12 ignores a list under items; give items one schema, or write prefixItems")
	case !l.draft7 && len(s.DependencySchemas)+len(s.DependencyStrings) > 0:
		return errors.New("dependencies checks nothing in draft 2020-12; write dependentRequired or dependentSchemas")
	}
	return nil
}
