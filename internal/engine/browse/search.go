package browse

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/drover-cli/drover/internal/engine/browse/prefilter"
)

const (
	usualMatches = 100
	mostMatches  = 500
	// maxExcerpt is how many bytes of a matching line are shown.
	maxExcerpt = 240
	// maxSearchedLine bounds the memory of a search. A longer line is reported, so that none is passed over unsaid.
	maxSearchedLine = 1 << 20
)

// searcher is a search under way.
type searcher struct {
	expression *regexp.Regexp
	filter     prefilter.Filter
	matches    *pager
	// notes end the page.
	notes string
}

// newSearcher returns nil for a pattern that is too large.
func newSearcher(request Request) *searcher {
	expression, note := compile(request)
	if expression == nil {
		return nil
	}
	tree, _ := syntax.Parse(expression.String(), syntax.Perl) // it has compiled
	return &searcher{expression, prefilter.New(tree), newPager(request, usualMatches, mostMatches), note}
}

func refusePattern() Page { return refuse("The pattern is too long. Search for a part of it.") }

func searchLines(ctx context.Context, reader *lineReader, name string, request Request) (Page, error) {
	s := newSearcher(request)
	if s == nil {
		return refusePattern(), nil
	}
	err := s.scan(ctx, reader, name)
	return s.page(), err
}

func searchFolder(ctx context.Context, root *os.Root, top string, request Request) (Page, error) {
	selects, valid := selector(request.Glob, top)
	if !valid {
		return refuseGlob(request.Glob), nil
	}
	s := newSearcher(request)
	if s == nil {
		return refusePattern(), nil
	}
	reader := newLineReader()
	hasDocuments := false
	err := walk(ctx, root, top, func(folder *os.Root, found entry, name string) error {
		if s.matches.full {
			return fs.SkipAll
		}
		if !found.kind.IsRegular() || !selects(name) {
			return nil
		}
		file, content, err := reader.open(folder, found.name)
		if err != nil {
			return err
		}
		defer file.Close()
		hasDocuments = hasDocuments || content == document
		if content != plainText {
			return nil
		}
		return s.scan(ctx, reader, name)
	})
	if hasDocuments {
		s.notes += "[PDFs and Word files were left out, but not any text beside them. Search one by giving its path.]\n"
	}
	return s.page(), err
}

// compile takes a pattern that is no regular expression as plain text, which "open(" is meant to be.
// The note tells the model of a likely mistake.
func compile(request Request) (expression *regexp.Regexp, note string) {
	flags := ""
	if request.IgnoreCase {
		flags = "(?i)"
	}
	if !request.Literal {
		expression, err := regexp.Compile(flags + request.Pattern)
		switch {
		case err != nil:
			note = fmt.Sprintf("[Searched as plain text, since this is no RE2 expression: %.200v]\n", err)
		case strings.Contains(request.Pattern, `\|`):
			return expression, "[\\| is a literal bar here. For alternatives write a|b.]\n"
		case strings.Contains(request.Pattern, `\n`) || strings.Contains(request.Pattern, "\n"):
			return expression, "[A match cannot span lines.]\n"
		default:
			return expression, ""
		}
	}
	expression, _ = regexp.Compile(flags + regexp.QuoteMeta(request.Pattern)) // nil if too large
	return expression, note
}

func (s *searcher) page() Page {
	page := s.matches.page("matches")
	page.Text += s.notes
	return page
}

// scan searches the lines of the file that the page calls name.
func (s *searcher) scan(ctx context.Context, reader *lineReader, name string) error {
	for number := 1; !s.matches.full && ctx.Err() == nil; number++ {
		line, cut, err := reader.next(0, maxSearchedLine)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		switch {
		case s.filter.MayMatch(line) && s.expression.Match(line):
			s.matches.add(fmt.Sprintf("%s:%d:%s\n", display(name), number, s.excerpt(line)))
		case cut:
			s.matches.add(fmt.Sprintf("%s:%d:[No match in this line's first MiB. The rest is not searched.]\n",
				display(name), number))
		}
	}
	return ctx.Err()
}

// excerpt is the part of a long line around its first match, with the column at which a read finds it.
func (s *searcher) excerpt(line []byte) string {
	if len(line) <= maxExcerpt {
		return string(line)
	}
	start := boundary(line, max(s.expression.FindIndex(line)[0]-maxExcerpt/3, 0))
	end := boundary(line, min(start+maxExcerpt, len(line)))
	text := string(line[start:end])
	if start > 0 {
		text = fmt.Sprintf("[from column %d] %s", start+1, text)
	}
	if end < len(line) {
		text += " [...]"
	}
	return text
}
