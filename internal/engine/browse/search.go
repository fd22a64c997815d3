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
	reader     *lineReader
	matches    *pager
}

func search(ctx context.Context, root *os.Root, name string, isFolder bool, request Request) (Page, error) {
	selects, valid := selector(request.Glob, name)
	if !valid {
		return refuseGlob(request.Glob), nil
	}
	expression, note := compile(request)
	if expression == nil {
		return refuse("The pattern is too long. Search for a part of it."), nil
	}
	tree, err := syntax.Parse(expression.String(), syntax.Perl)
	if err != nil {
		return Page{}, fmt.Errorf("parse the pattern: %w", err)
	}
	s := searcher{expression, prefilter.New(tree), newLineReader(), newPager(request, usualMatches, mostMatches)}
	if !isFolder {
		isText, err := s.file(ctx, root, name, name)
		if !isText {
			return refuseBinary(name), err
		}
		return s.page(note), err
	}
	err = walk(ctx, root, name, func(folder *os.Root, found entry, name string) error {
		if !found.kind.IsRegular() || !selects(name) {
			return nil
		}
		_, err := s.file(ctx, folder, found.name, name)
		if s.matches.full {
			return fs.SkipAll
		}
		return err
	})
	return s.page(note), err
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

func (s searcher) page(note string) Page {
	page := s.matches.page("matches")
	page.Text += note
	return page
}

// file searches the file base in folder, which the page calls name.
func (s searcher) file(ctx context.Context, folder *os.Root, base, name string) (isText bool, err error) {
	file, isText, err := s.reader.open(folder, base)
	if err != nil {
		return false, err
	}
	defer file.Close()
	for number := 1; isText && !s.matches.full && ctx.Err() == nil; number++ {
		line, cut, err := s.reader.next(0, maxSearchedLine)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return false, err
		}
		switch {
		case s.filter.MayMatch(line) && s.expression.Match(line):
			s.matches.add(fmt.Sprintf("%s:%d:%s\n", display(name), number, s.excerpt(line)))
		case cut:
			s.matches.add(fmt.Sprintf("%s:%d:[No match in this line's first MiB. The rest is not searched.]\n",
				display(name), number))
		}
	}
	return isText, ctx.Err()
}

// excerpt is the part of a long line around its first match, with the column at which a read finds it.
func (s searcher) excerpt(line []byte) string {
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
