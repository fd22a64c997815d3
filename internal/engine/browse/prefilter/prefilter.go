// Package prefilter rules out text that a regular expression cannot match, far quicker than the expression does.
package prefilter

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// Filter stands before one expression.
type Filter struct {
	// Every match contains one of the needles, if there are any. With folds, they are in lower case.
	needles [][]byte
	folds   bool
}

// New returns the filter for a parsed expression.
func New(tree *syntax.Regexp) Filter {
	f := Filter{folds: folds(tree)}
	for _, needle := range needles(tree) {
		if f.folds {
			needle = strings.ToLower(needle)
		}
		f.needles = append(f.needles, []byte(needle))
	}
	return f
}

// MayMatch is false only of a text that cannot match.
func (f Filter) MayMatch(text []byte) bool {
	if f.needles == nil {
		return true
	}
	if f.folds {
		// The long s matches "s", and is in lower case already.
		if bytes.Contains(text, []byte("ſ")) {
			return true
		}
		text = bytes.ToLower(text)
	}
	return slices.ContainsFunc(f.needles, func(needle []byte) bool { return bytes.Contains(text, needle) })
}

func folds(tree *syntax.Regexp) bool {
	return tree.Op == syntax.OpLiteral && tree.Flags&syntax.FoldCase != 0 || slices.ContainsFunc(tree.Sub, folds)
}

// needles returns ASCII texts of which every match contains one, or nil if it knows none.
func needles(tree *syntax.Regexp) []string {
	var found []string
	switch tree.Op {
	case syntax.OpLiteral:
		if slices.Max(tree.Rune) < utf8.RuneSelf {
			found = []string{string(tree.Rune)}
		}
	case syntax.OpCapture, syntax.OpPlus:
		found = needles(tree.Sub[0])
	case syntax.OpConcat:
		for _, part := range tree.Sub {
			if others := needles(part); shortest(others) > shortest(found) {
				found = others
			}
		}
	case syntax.OpAlternate:
		for _, choice := range tree.Sub {
			others := needles(choice)
			if others == nil {
				return nil
			}
			found = append(found, others...)
		}
	default:
	}
	return found
}

func shortest(texts []string) int {
	if len(texts) == 0 {
		return 0
	}
	return len(slices.MinFunc(texts, func(a, b string) int { return len(a) - len(b) }))
}
