package citation

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/drover-cli/drover/internal/model/finding"
)

// start is where a piece of evidence was said to begin.
type start struct {
	file       string
	line, page int
}

// move is what becomes of the citations that begin at one start.
type move struct {
	// was is the last line that was cited.
	was int
	to  span
}

// corrector mends what needs no model: a path that can mean only one file, and the place of a
// quotation that stands just once.
type corrector struct {
	*checker
	// paths has the whole path for each that evidence shortened, or "" if its uses do not all mean one file.
	paths map[string]string
	// moves has the zero move for a start that is right, or whose quotations disagree.
	moves map[start]move
}

func (c *checker) correct(files map[string]string) map[string]string {
	mend := corrector{checker: c, paths: map[string]string{}, moves: map[start]move{}}
	parts := map[string][]part{}
	for name, text := range files {
		for _, p := range partsOf(name, text) {
			parts[name] = append(parts[name], mend.evidence(p))
		}
	}
	corrected := map[string]string{}
	for name := range files {
		var text strings.Builder
		for _, p := range parts[name] {
			text.WriteString(p.rewrite(func(prose string) string { return mend.prose(prose, p) }).text)
		}
		corrected[name] = text.String()
	}
	return corrected
}

// evidence moves each piece to where its quotation stands.
func (c corrector) evidence(p part) part {
	var moved []finding.Evidence
	for _, e := range p.evidence() {
		if !pointsIntoFile(e) && c.exact(e.Path) == "" {
			continue
		}
		name, several := c.fileOf(e)
		if name == "" {
			name = c.quotedFile(several, e)
		}
		if name != e.Path && c.has(e.Path) {
			c.notePath(e.Path, name)
		}
		if name == "" || e.Quote == "" {
			continue
		}
		s := c.search(name, e)
		from := start{name, e.Line, e.Page}
		if len(s.found) != 1 || s.cited == (span{}) || s.atCited() && c.holds(name, e) {
			c.moves[from] = move{}
			continue
		}
		c.noteMove(from, move{was: e.Last(), to: s.found[0]})
		if s.byPage {
			e.Page = s.found[0].from
		} else {
			e.Line, e.EndLine = s.found[0].from, s.found[0].to
		}
		moved = append(moved, e)
	}
	if len(moved) > 0 {
		p.text = string(finding.Correct([]byte(p.text), moved))
	}
	return p
}

// quotedFile returns the only one of the files that has the quotation at the cited place, or else at all, or "".
func (c corrector) quotedFile(names []string, e finding.Evidence) string {
	if e.Quote == "" {
		return ""
	}
	var anywhere, atPlace []string
	for _, name := range names {
		s := c.search(name, e)
		if s.blind != "" {
			return ""
		}
		if len(s.found) > 0 {
			anywhere = append(anywhere, name)
		}
		if s.atCited() {
			atPlace = append(atPlace, name)
		}
	}
	switch {
	case len(atPlace) == 1:
		return atPlace[0]
	case len(anywhere) == 1:
		return anywhere[0]
	}
	return ""
}

func (c corrector) notePath(written, whole string) {
	if earlier, known := c.paths[written]; known && earlier != whole {
		whole = ""
	}
	c.paths[written] = whole
}

func (c corrector) holds(name string, e finding.Evidence) bool {
	why, _ := c.lacks(name, e)
	return why == ""
}

func (c corrector) noteMove(from start, m move) {
	if earlier, known := c.moves[from]; known && earlier != m {
		m = move{}
	}
	c.moves[from] = m
}

// edit replaces a span of a text.
type edit struct {
	span
	text string
}

// prose makes a text's citations agree with the corrected evidence, and takes this machine's folders out of them.
func (c corrector) prose(text string, p part) string {
	if whole := c.paths[unescape(text)]; whole != "" && p.isJSON {
		return whole
	}
	var edits []edit
	for _, cited := range c.citations(text, p.table) {
		names := c.meanings(cited.Path)
		if len(names) == 0 {
			continue
		}
		name := cmp.Or(c.paths[cited.Path], names[0])
		if c.isAbsolute(cited.Path) || p.isJSON && c.paths[cited.Path] != "" {
			edits = append(edits, edit{cited.pathAt, name})
		}
		switch {
		case cited.Quote != "":
			s := c.search(name, cited.Evidence)
			if s.byPage && len(s.found) == 1 && !s.touchesCited() {
				edits = append(edits, move{to: s.found[0]}.edits(cited)...)
			}
		case !p.isJSON || !c.holds(name, cited.Evidence):
			// In JSON the evidence has moved already, perhaps to where another piece was.
			edits = append(edits, c.moves[start{name, cited.Line, cited.Page}].edits(cited)...)
		}
	}
	return apply(text, edits)
}

func (m move) edits(cited citation) []edit {
	first := edit{cited.firstAt, strconv.Itoa(m.to.from)}
	switch {
	case m == move{}:
		return nil
	case cited.lastAt == span{}:
		return []edit{first}
	case cited.Last() == m.was:
		return []edit{first, {cited.lastAt, strconv.Itoa(m.to.to)}}
	}
	return nil
}

func apply(text string, edits []edit) string {
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	done := 0
	// The ranges of a list share their path, and so its edit.
	for _, e := range slices.Compact(edits) {
		out.WriteString(text[done:e.from])
		out.WriteString(e.text)
		done = e.to
	}
	return out.String() + text[done:]
}
