package looks

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/drover-cli/drover/internal/engine/browse/prefilter"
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
	prefilter.Filter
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
	p := &pattern{spansLines: query.Multiline || strings.Contains(text, `\n`), Filter: prefilter.New(tree)}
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
