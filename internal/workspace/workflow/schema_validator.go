package workflow

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dlclark/regexp2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	// schemaURL is the base of a schema without an $id.
	schemaURL = "drover:///schema.json"
	// patternTimeout ends a match that backtracks without end, which then counts as a mismatch.
	patternTimeout = 10 * time.Second
)

// newValidator compiles a schema of the given draft, or of 2020-12 if that is empty.
func newValidator(text []byte, draft string) (*jsonschema.Schema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("read it: %w", err)
	}
	if err := checkNumbers(document); err != nil {
		return nil, err
	}
	standardise(document)
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	if draft == draft7 {
		compiler.DefaultDraft(jsonschema.Draft7)
	}
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // The default would read any file that a $ref names.
	compiler.UseRegexpEngine(compilePattern)
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, whyUnusable(err)
	}
	validator, err := compiler.Compile(schemaURL)
	if err != nil {
		return nil, whyUnusable(err)
	}
	return validator, nil
}

func whyUnusable(err error) error {
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if broken, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
			return errors.New(strings.Join(violations(broken), "; "))
		}
	}
	if elsewhere, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return fmt.Errorf("$ref works within one schema only; put %s under $defs",
			strings.TrimPrefix(elsewhere.URL, "drover:///"))
	}
	return errors.New(strings.ReplaceAll(err.Error(), schemaURL, ""))
}

var (
	// schemaKeywords hold a schema or a list of them, and namedSchemaKeywords schemas by name.
	schemaKeywords = strings.Fields(`allOf anyOf oneOf not if then else additionalProperties propertyNames
		unevaluatedProperties items prefixItems additionalItems unevaluatedItems contains`)
	namedSchemaKeywords = strings.Fields(`properties patternProperties dependencies dependentSchemas $defs definitions`)
	// setKeywords hold a list in which a repetition means nothing.
	setKeywords = []string{"type", "enum", "required"}
)

// standardise mends, in place, what is clear in a schema but against the letter of the standard:
// a keyword's case, a keyword that is null, and repetitions. It also drops format, which draft-07
// would enforce, and $schema, whose spelling varies.
func standardise(schema any) {
	if list, ok := schema.([]any); ok {
		for _, each := range list {
			standardise(each)
		}
	}
	members, _ := schema.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(members)) {
		value := members[key]
		keyword := cmp.Or(constraintOf(key), key)
		delete(members, key)
		list, isList := value.([]any)
		switch {
		case keyword == "format", keyword == "$schema", value == nil && keyword != "const":
			continue
		case isList && len(list) == 0 && slices.Contains(schemaKeywords, keyword):
			continue
		case isList && slices.Contains(setKeywords, keyword):
			value = distinct(list)
		case slices.Contains(schemaKeywords, keyword):
			standardise(value)
		case slices.Contains(namedSchemaKeywords, keyword):
			named, _ := value.(map[string]any)
			standardise(slices.Collect(maps.Values(named)))
		}
		members[keyword] = value
	}
}

func distinct(values []any) []any {
	kept := []any{}
	for _, value := range values {
		if !slices.ContainsFunc(kept, func(other any) bool { return reflect.DeepEqual(value, other) }) {
			kept = append(kept, value)
		}
	}
	return kept
}

// compilePattern prefers Go's engine, which needs linear time. JavaScript's syntax, which is
// the standard's, adds lookaround, backreferences and \uXXXX.
func compilePattern(pattern string) (jsonschema.Regexp, error) {
	if linear, err := regexp.Compile(pattern); err == nil {
		return linear, nil
	}
	backtracking, err := regexp2.Compile(pattern, regexp2.ECMAScript|regexp2.Unicode)
	if err != nil {
		return nil, fmt.Errorf("as JavaScript reads it: %w", err)
	}
	backtracking.MatchTimeout = patternTimeout
	return ecmaPattern{backtracking}, nil
}

type ecmaPattern struct{ *regexp2.Regexp }

func (p ecmaPattern) MatchString(text string) bool {
	matched, err := p.Regexp.MatchString(text)
	return err == nil && matched
}
