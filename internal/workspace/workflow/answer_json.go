package workflow

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// bareJSON takes an answer's JSON out of its encoding and its code fence. Valid JSON comes back to the byte.
func bareJSON(text string) string {
	if json.Valid([]byte(text)) {
		return text
	}
	decoded, err := SchemaText([]byte(text))
	if err != nil {
		return text
	}
	if json.Valid(decoded) {
		return string(decoded) + "\n"
	}
	return unfenced(string(decoded)) + "\n"
}

// unfenced returns what stands between the first and the last fence of a text. Words around them are
// dropped, unless they have a brace: then it is not clear which part is the answer.
func unfenced(text string) string {
	for _, fence := range []string{"```", "~~~"} {
		start, end := strings.Index(text, fence), strings.LastIndex(text, fence)
		if start < 0 || end < start+len(fence) || strings.ContainsAny(text[:start]+text[end:], "{}") {
			continue
		}
		inner := strings.TrimSpace(strings.Trim(text[start:end], fence[:1]))
		for _, label := range []string{"jsonc", "json5", "json", "javascript", "js"} {
			if len(inner) > len(label) && strings.EqualFold(inner[:len(label)], label) {
				return strings.TrimSpace(inner[len(label):])
			}
		}
		return inner
	}
	return text
}

// problems says all that is wrong with text, each to follow the file's name.
func (s *schema) problems(text string) []string {
	instance, err := readJSON(text)
	if err != nil {
		return []string{"is not valid JSON: " + err.Error()}
	}
	failed, ok := errors.AsType[*jsonschema.ValidationError](s.validator.Validate(instance))
	if !ok {
		return nil
	}
	var problems []string
	for _, violation := range violations(failed) {
		problems = append(problems, "does not match its schema: "+violation)
	}
	return problems
}

// readJSON keeps numbers exact.
func readJSON(text string) (any, error) {
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("it is empty")
	}
	// Only Unmarshal places every mistake, and refuses the numbers that a workflow could not read.
	if err := json.Unmarshal([]byte(text), new(any)); err != nil {
		if mistake, ok := errors.AsType[*json.SyntaxError](err); ok && mistake.Offset > 0 {
			before := text[:mistake.Offset-1]
			line := strings.TrimSpace(before[strings.LastIndex(before, "\n")+1:])
			return nil, fmt.Errorf("%w, after %q", err, strings.ToValidUTF8(line[max(0, len(line)-60):], ""))
		}
		return nil, errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	instance, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("read it: %w", err)
	}
	return instance, checkNumbers(instance)
}

// checkNumbers refuses an exponent that exact arithmetic cannot hold, at which the validator would panic.
func checkNumbers(value any) error {
	switch value := value.(type) {
	case json.Number:
		if _, ok := new(big.Rat).SetString(string(value)); !ok {
			return fmt.Errorf("the number %.40s is out of range", value)
		}
	case []any:
		for _, each := range value {
			if err := checkNumbers(each); err != nil {
				return err
			}
		}
	case map[string]any:
		for _, each := range value {
			if err := checkNumbers(each); err != nil {
				return err
			}
		}
	}
	return nil
}
