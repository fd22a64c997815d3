package looks

import (
	"bytes"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// sharedSyntax matches the patterns that mean the same to Go and to ripgrep on a plain line.
var sharedSyntax = func() *regexp.Regexp {
	const (
		escape = `\\[dDwWsStnr !-/:;=?@\[-\x60{-~]` // not \< and \>, which are ripgrep's ends of words
		class  = `\[\^?(?:` + escape + `|[^\\\[\]])+\]`
		group  = `\(\?(?:i\)|i?:)|\(`
		repeat = `\{\d+(?:,\d*)?\}`
	)
	return regexp.MustCompile(`^(?:` + escape + `|\\[bB]|` + class + `|` + group + `|` + repeat + `|[^\\\[({])*$`)
}()

// ownSyntax matches what sharedSyntax cannot rule out: other flags, operations on classes, and padded counts.
var ownSyntax = regexp.MustCompile(`(?:^|[^\\]|\\\\)\(\?(?:[^i:]|i[^:)])|\[[^\]]*(?:\\\][^\]]*)*(?:&&|--|~~)|[{,]0\d`)

// pattern is a query's regular expression, as far as Go can stand in for ripgrep.
type pattern struct {
	// exact matches the plain lines that ripgrep matches, and loose at least any text that it matches.
	exact, loose *regexp.Regexp
	spansLines   bool
	// Every match contains one of the needles, if there are any. With folds, they are in lower case.
	needles [][]byte
	folds   bool
}

// compilePattern returns nil for a pattern whose meaning is in doubt.
func compilePattern(query Query) *pattern {
	text := query.Pattern
	if query.Literal {
		text = regexp.QuoteMeta(text)
	}
	if !sharedSyntax.MatchString(text) || ownSyntax.MatchString(text) || strings.Contains(text, "\n") {
		return nil
	}
	if query.IgnoreCase {
		text = "(?i)" + text
	}
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil
	}
	p := &pattern{spansLines: query.Multiline || strings.Contains(text, `\n`), folds: folds(tree)}
	for _, needle := range needles(tree) {
		if p.folds {
			needle = strings.ToLower(needle)
		}
		p.needles = append(p.needles, []byte(needle))
	}
	p.exact, err = regexp.Compile(text)
	if err != nil {
		return nil
	}
	loosen(tree)
	p.loose, err = regexp.Compile(tree.String())
	if err != nil {
		return nil
	}
	return p
}

// hasNeedle is false of a text that cannot match. It is far quicker than the expression.
func (p *pattern) hasNeedle(text []byte) bool {
	if p.needles == nil {
		return true
	}
	if p.folds {
		// The long s matches "s", and is in lower case already.
		if bytes.Contains(text, []byte("ſ")) {
			return true
		}
		text = bytes.ToLower(text)
	}
	return slices.ContainsFunc(p.needles, func(needle []byte) bool { return bytes.Contains(text, needle) })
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

// loosen makes an expression match whatever ripgrep's might, whose classes and words reach into Unicode.
func loosen(tree *syntax.Regexp) {
	switch tree.Op {
	case syntax.OpCharClass, syntax.OpAnyCharNotNL:
		*tree = syntax.Regexp{Op: syntax.OpAlternate, Sub: []*syntax.Regexp{new(*tree), {
			Op: syntax.OpCharClass, Rune: []rune{'\n', '\v', utf8.RuneSelf, unicode.MaxRune},
		}}}
	case syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText,
		syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		*tree = syntax.Regexp{Op: syntax.OpEmptyMatch}
	default:
		for _, sub := range tree.Sub {
			loosen(sub)
		}
	}
}
