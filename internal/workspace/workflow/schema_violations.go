package workflow

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

const (
	// maxViolations bounds the violations that are told of one file, and maxViolation the text of each.
	maxViolations = 100
	maxViolation  = 1000
)

// violations puts a failed validation in words, one for each thing to mend, in a fixed order.
func violations(failed *jsonschema.ValidationError) []string {
	faults := faultsOf(failed)
	slices.SortStableFunc(faults, func(a, b *jsonschema.ValidationError) int {
		return slices.CompareFunc(a.InstanceLocation, b.InstanceLocation, compareSteps)
	})
	var all []string
	for _, fault := range faults[:min(len(faults), maxViolations)] {
		text := propertyAt(fault.InstanceLocation) + " " + complaint(fault)
		if len(text) > maxViolation {
			text = strings.ToValidUTF8(text[:maxViolation/2]+" ... "+text[len(text)-maxViolation/2:], "")
		}
		all = append(all, text)
	}
	all = slices.Compact(all)
	if len(faults) > maxViolations {
		all = append(all, fmt.Sprintf("there are %d more violations after these", len(faults)-maxViolations))
	}
	return all
}

// faultsOf passes over the errors that only hold others.
func faultsOf(failed *jsonschema.ValidationError) []*jsonschema.ValidationError {
	causes := failed.Causes
	switch failed.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
	case *kind.AnyOf, *kind.OneOf:
		// Of "an object or null", an object hears only what is wrong with it as an object.
		causes = slices.DeleteFunc(slices.Clone(causes), func(branch *jsonschema.ValidationError) bool {
			return isOtherType(branch, failed.InstanceLocation)
		})
		if len(causes) > 1 {
			causes = nil
		}
	default:
		causes = nil
	}
	if len(causes) == 0 {
		return []*jsonschema.ValidationError{failed}
	}
	var faults []*jsonschema.ValidationError
	for _, cause := range causes {
		faults = append(faults, faultsOf(cause)...)
	}
	return faults
}

// isOtherType reports whether an alternative is for another type than that of the value at location.
func isOtherType(branch *jsonschema.ValidationError, location []string) bool {
	switch branch.ErrorKind.(type) {
	case *kind.Type:
		return len(branch.InstanceLocation) == len(location)
	case *kind.Reference:
		return len(branch.Causes) == 1 && isOtherType(branch.Causes[0], location)
	}
	return false
}

// compareSteps puts index 2 before index 10.
func compareSteps(a, b string) int {
	if isIndex(a) && isIndex(b) {
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	}
	return cmp.Compare(a, b)
}

func isIndex(step string) bool { return step != "" && strings.Trim(step, "0123456789") == "" }

// propertyAt names a value as a program would reach it: findings[2].severity.
func propertyAt(location []string) string {
	isOdd := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '$' }
	var name strings.Builder
	for _, step := range location {
		switch {
		case isIndex(step):
			name.WriteString("[" + step + "]")
		case step == "" || strings.ContainsFunc(step, isOdd):
			name.WriteString("[" + strconv.Quote(step) + "]")
		default:
			name.WriteString("." + step)
		}
	}
	return cmp.Or(strings.TrimPrefix(name.String(), "."), "the top level")
}

// complaint says what is wrong with a value, to follow its name.
func complaint(fault *jsonschema.ValidationError) string {
	switch k := fault.ErrorKind.(type) {
	case *kind.Required:
		return "lacks the required " + shownNames(k.Missing)
	case *kind.AdditionalProperties:
		return "must not have " + shownNames(k.Properties)
	case *kind.PropertyNames:
		return "must not have a property named " + shown(k.Property)
	case *kind.FalseSchema:
		return "is not allowed"
	case *kind.Not:
		return `has a value that the schema's "not" excludes`
	case *kind.Type:
		return fmt.Sprintf("must be of type %s, not %s", strings.Join(k.Want, " or "), k.Got)
	case *kind.Enum:
		return fmt.Sprintf("must be one of %s, not %s", shown(k.Want), shown(k.Got))
	case *kind.Const:
		return fmt.Sprintf("must be %s, not %s", shown(k.Want), shown(k.Got))
	case *kind.Pattern:
		return fmt.Sprintf("must match the pattern %s, which %s does not", k.Want, shown(k.Got))
	case *kind.AnyOf, *kind.OneOf:
		return alternatives(fault)
	}
	if passed := bound(fault.ErrorKind); passed != "" {
		return passed
	}
	return "is wrong: " + fault.ErrorKind.LocalizedString(message.NewPrinter(language.English))
}

// bound says which limit a number or a length has passed, or nothing for another kind of error.
func bound(passed jsonschema.ErrorKind) string {
	number := func(relation string, want, got *big.Rat) string {
		return fmt.Sprintf("must be %s %s, not %s", relation, decimal(want), decimal(got))
	}
	switch k := passed.(type) {
	case *kind.Minimum:
		return number("at least", k.Want, k.Got)
	case *kind.Maximum:
		return number("at most", k.Want, k.Got)
	case *kind.ExclusiveMinimum:
		return number("more than", k.Want, k.Got)
	case *kind.ExclusiveMaximum:
		return number("less than", k.Want, k.Got)
	case *kind.MultipleOf:
		return number("a multiple of", k.Want, k.Got)
	case *kind.MinLength:
		return fmt.Sprintf("must have at least %d characters, not %d", k.Want, k.Got)
	case *kind.MaxLength:
		return fmt.Sprintf("must have at most %d characters, not %d", k.Want, k.Got)
	case *kind.MinItems:
		return fmt.Sprintf("must have at least %d items, not %d", k.Want, k.Got)
	case *kind.MaxItems:
		return fmt.Sprintf("must have at most %d items, not %d", k.Want, k.Got)
	}
	return ""
}

// alternatives says why each branch of an anyOf or oneOf fails.
func alternatives(fault *jsonschema.ValidationError) string {
	if len(fault.Causes) == 0 {
		return "fits more than one of the alternatives under oneOf"
	}
	var each []string
	for _, branch := range fault.Causes {
		each = append(each, "("+strings.Join(violations(branch), "; ")+")")
	}
	return "fits none of its alternatives: " + strings.Join(each, " or ")
}

func decimal(number *big.Rat) string {
	digits, _ := number.FloatPrec()
	return number.FloatString(digits)
}

func shownNames(names []string) string {
	var each []string
	for _, name := range slices.Sorted(slices.Values(names)) {
		each = append(each, shown(name))
	}
	return strings.Join(each, ", ")
}

// shown is a value as JSON.
func shown(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It was read from JSON.
	return strings.TrimSpace(text.String())
}
