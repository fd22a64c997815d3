package finding

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Evidence is one place in the source. A number that was not given is 0.
type Evidence struct {
	// Path is as the worker wrote it, less markup and a leading "./". It is empty if the worker named no file.
	Path string `json:"path"`
	Line int    `json:"line,omitempty"`
	// EndLine is given only if it differs from Line.
	EndLine int    `json:"end_line,omitempty"`
	Page    int    `json:"page,omitempty"`
	Quote   string `json:"quote,omitempty"`
	// Note is evidence that was given in words, and names no place.
	Note string `json:"note,omitempty"`

	// Where the summary spells the numbers, for Correct.
	lineAt, endAt, pageAt number
}

// Last is the last line cited.
func (e Evidence) Last() int { return max(e.Line, e.EndLine) }

// String spells the place: "a.go:3-5", or "a.pdf, page 2".
func (e Evidence) String() string {
	switch {
	case e.Line > 0 && e.EndLine > 0:
		return e.Path + ":" + strconv.Itoa(e.Line) + "-" + strconv.Itoa(e.EndLine)
	case e.Line > 0:
		return e.Path + ":" + strconv.Itoa(e.Line)
	case e.Page > 0:
		return strings.TrimPrefix(e.Path+", page "+strconv.Itoa(e.Page), ", ")
	}
	return cmp.Or(e.Path, e.Note)
}

func appendEvidence(list []Evidence, value gjson.Result) []Evidence {
	switch {
	case value.Type == gjson.String:
		return join(list, parsePlaces(value))
	case value.IsArray():
		for _, item := range value.ForEach {
			list = appendEvidence(list, item)
		}
	case value.IsObject():
		var c citation
		for key, member := range value.ForEach {
			c.take(fold(key.Str), member)
		}
		return join(list, c.combine(nil))
	}
	return list
}

// join copies nothing in the usual case of one piece of evidence.
func join(list, more []Evidence) []Evidence {
	if len(list) == 0 {
		return more
	}
	return append(list, more...)
}

// citation is the members of one object that name a place.
type citation struct{ path, file, line, end, page, quote gjson.Result }

// take reports whether a member, by its folded name, is part of a citation.
func (c *citation) take(name string, value gjson.Result) bool {
	switch name {
	case "path", "document", "location", "citation":
		c.path = value
	case "file", "filepath", "filename":
		c.file = value
	case "line", "lines", "startline", "linestart", "linenumber", "linerange":
		c.line = value
	case "endline", "lineend":
		c.end = value
	case "page", "pages", "pagenumber":
		c.page = value
	case "quote", "quotation", "snippet", "excerpt":
		c.quote = value
	default:
		return false
	}
	return true
}

// combine joins what an object says itself with the evidence that it lists.
func (c citation) combine(listed []Evidence) []Evidence {
	own := c.places()
	quote := quotation(c.quote)
	switch {
	case len(own) == 0 && len(listed) == 0 && quote != "":
		return []Evidence{{Quote: quote}}
	case len(own) == 0:
		own, listed = listed, nil
	}
	// A quotation beside several places may come from any of them, so it is given to the first alone.
	if len(own) > 0 && own[0].Quote == "" {
		own[0].Quote = quote
	}
	for _, e := range listed {
		at := slices.IndexFunc(own, func(o Evidence) bool { return o.String() == e.String() || e.String() == "" })
		if at >= 0 && own[at].Quote == "" {
			own[at].Quote = e.Quote
		} else {
			own = append(own, e)
		}
	}
	return own
}

func (c citation) places() []Evidence {
	// Beside a file, a path is its longer name, or else something that is no file, such as a route.
	named := c.path
	if file := text(c.file); file != "" && !strings.Contains(text(c.path), file) {
		named = c.file
	}
	places := appendEvidence(nil, named)
	if len(places) > 1 {
		return places
	}
	var e Evidence
	if len(places) == 1 {
		e = places[0]
		// Whatever is given as a path is one, also with spaces or without an extension.
		e.Path, e.Note = cmp.Or(e.Path, e.Note), ""
	}
	if pages := parseRanges(c.page); len(pages) > 0 {
		e.Page, e.pageAt = pages[0].first.value, pages[0].first
	}
	lines := parseRanges(c.line)
	if end := parseRanges(c.end); len(lines) == 1 && len(end) > 0 {
		lines[0].last = end[0].first
	}
	if len(lines) == 0 && e.Path == "" && e.Page == 0 {
		return nil
	}
	if len(lines) == 0 {
		return append(places[:0], e)
	}
	return appendLines(places[:0], e, lines)
}

// appendLines adds e once for each range.
func appendLines(list []Evidence, e Evidence, ranges []numberRange) []Evidence {
	for _, r := range ranges {
		e.Line, e.lineAt = r.first.value, r.first
		e.EndLine, e.endAt = r.last.value, r.last
		if e.EndLine == e.Line {
			e.EndLine = 0
		}
		list = append(list, e)
	}
	return list
}

// quotation also takes a list of lines.
func quotation(value gjson.Result) string {
	if !value.IsArray() {
		return text(value)
	}
	var lines []string
	for _, line := range value.ForEach {
		lines = append(lines, text(line))
	}
	return strings.Join(lines, "\n")
}
