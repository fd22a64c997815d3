package citation

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/finding"
	"github.com/drover-cli/drover/internal/tools/doctext"
)

func (c *checker) judgeEvidence(p part) []verdict {
	var verdicts []verdict
	for _, e := range p.evidence() {
		verdicts = append(verdicts, c.judgePiece(e))
	}
	return verdicts
}

func (c *checker) judgePiece(e finding.Evidence) verdict {
	quoted := withoutSpace(e.Quote) != ""
	name, others := c.fileOf(e)
	v := verdict{what: "cites " + e.String()}
	switch {
	case !pointsIntoFile(e):
	case len(others) > 0:
		v.why = "that may be " + model.Some(others) + "; give the whole path from the source's root"
	case name == "" && e.Path == "":
		return verdict{what: quotes(e), why: "names no file", unverified: true}
	case name == "":
		v.why = noSuchFile
		isPath := quoted && !strings.ContainsAny(e.Path, " :") && !strings.HasPrefix(e.Path, "/")
		v.unverified = !isPath && !c.looksLikeFile(e.Path)
	case quoted:
		return c.judgeQuote(name, e)
	default:
		v.why, v.unverified = c.lacks(name, e)
	}
	return v
}

// pointsIntoFile is false of evidence in words, and of a path alone: the finding may well be that the file is missing.
func pointsIntoFile(e finding.Evidence) bool {
	return e.Line > 0 || e.Page > 0 || withoutSpace(e.Quote) != ""
}

// fileOf returns the one file that the evidence can mean, or else the several.
func (c *checker) fileOf(e finding.Evidence) (name string, several []string) {
	if exact := c.exact(e.Path); exact != "" {
		return c.original(exact, e), nil
	}
	names := c.meanings(e.Path)
	// Evidence in words may have been read with the word before its path.
	if start, found := c.pathAtEnd(e.Path); len(names) == 0 && found {
		if exact := c.exact(e.Path[start:]); exact != "" {
			return exact, nil
		}
		names = c.meanings(e.Path[start:])
	}
	switch {
	case len(names) == 1:
		return names[0], nil
	case len(names) == 0 && (e.Path == "" || e.Page > 0 && !c.looksLikeFile(e.Path)):
		// One document needs no name, or goes by its title.
		return c.only(), nil
	}
	return "", names
}

func quotes(e finding.Evidence) string {
	const shown = 60
	words := []rune(strings.Join(strings.Fields(e.Quote), " "))
	if len(words) > shown {
		words = append(words[:shown], '…')
	}
	return strings.TrimSuffix(fmt.Sprintf("quotes %q from %s", string(words), e), " from ")
}

// search is where a quotation was looked for, and found.
type search struct {
	// cited is zero if the evidence names no place that the file can have.
	cited  span
	found  []span
	byPage bool
	// blind says why drover may have missed it.
	blind string
}

func (c *checker) search(name string, e finding.Evidence) search {
	size := c.measure(name)
	if size.unreadable != "" {
		return search{blind: size.unreadable}
	}
	s := search{cited: span{e.Line, e.Last()}, byPage: size.kind.IsBinary() || e.Line == 0 && size.pages > 0}
	if s.byPage {
		s.cited = span{e.Page, e.Page}
	}
	texts := c.readings(name, s.byPage)
	for _, t := range texts {
		s.found = t.find(e.Quote)
		if len(s.found) > 0 {
			return s
		}
	}
	if size.kind == doctext.HTML {
		if shown, found := c.searchShown(name, e); found {
			return shown
		}
	}
	switch {
	case size.kind.IsBinary():
		s.blind = doubtOfPages(c.pages(name), e.Page, e.Quote)
	case len(texts) == 0:
		s.blind = fmt.Sprintf("that file is over %d MiB", maxText>>20)
	case !texts[0].decoded && utf8.RuneCountInString(e.Quote) < len(e.Quote):
		s.blind = "drover cannot read that file's encoding"
	}
	return s
}

// atCited reports whether the quotation starts in the cited range, and ends there too if the range has an end.
func (s search) atCited() bool {
	return slices.ContainsFunc(s.found, func(at span) bool {
		single := s.cited.from == s.cited.to
		return at.from >= s.cited.from && at.from <= s.cited.to && (single || at.to <= s.cited.to)
	})
}

func (s search) touchesCited() bool {
	return slices.ContainsFunc(s.found, func(at span) bool { return at.from <= s.cited.to && at.to >= s.cited.from })
}

func (c *checker) judgeQuote(name string, e finding.Evidence) verdict {
	s := c.search(name, e)
	v := verdict{what: quotes(e)}
	switch {
	case len(s.found) == 0 && s.blind != "":
		v.why, v.unverified = s.blind, true
	case len(s.found) == 0:
		v.why = "that is not in the file; copy the text exactly, or drop the claim"
	case s.cited == span{}:
	case s.touchesCited():
		v.what = "cites " + e.String()
		v.why, v.unverified = c.lacks(name, e)
	default:
		var numbers []string
		for _, at := range s.found {
			numbers = append(numbers, strconv.Itoa(at.from))
		}
		unit := "line"
		if s.byPage {
			unit = "page"
		}
		v.why = "that stands elsewhere, at " + unit + " " + model.Some(numbers)
	}
	return v
}
