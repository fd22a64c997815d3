package citation

import (
	"iter"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/drover-cli/drover/internal/model/finding"
)

// citation is one place that a text cites. Its Path is as written, less escapes.
type citation struct {
	finding.Evidence
	// written is the text from the path to the first number.
	written string
	// Where the text spells each. lastAt is zero for a single line.
	pathAt, firstAt, lastAt span
}

type span struct{ from, to int }

// maxQuote is how far from its citation a quotation in prose may reach.
const maxQuote = 2000

// A marker stands between a path and a number.
const (
	signMarker = `[:：][L~]?|#L|#lines-|†L`
	lead       = `(?:[,:，]| [-–—])? ?[(（]?`
	pageMarker = `#page=|` + lead + `(?:\bon )?\b(?:[Pp]ages? |pp?\. ?)`
	lineWord   = `(?:\b|_)(?:[Ll]ines?|Zeilen?|lignes?|líneas?|linhas?):? ~?|строк[аие] `
	wordMarker = lead + `(\b(?:at|on|around) )?(?:` + lineWord + `|\bL|の?第)`
	// labelMarker is that of a form, as in "**File:** a.go" with "**Line:** 3" on the next line.
	labelMarker = `(?:[,;]| [|·—])?\s+(?:[-*] )?\**Line(?:s|\(s\))?(?::\**|\*\*:) `
)

// The groups of markerPattern.
const (
	signGroup = 1 + iota
	pageGroup
	wordGroup
	prepositionGroup
	labelGroup
	bracketGroup
	cellGroup
)

var (
	markerPattern = compile(`(?:(` + signMarker + `)|(` + pageMarker + `)|(` + wordMarker + `)|(` +
		labelMarker + `)|(\()| *(\|) *L?)\d$`)
	numberPattern = compile(`^(\d+)([:C]\d+)?`)
	dashPattern   = compile(`^(?:[-‐‑‒–—−~～]|--|\.\.\.?|&ndash;|( [-–] | to | through ))L?\d`)
	commaPattern  = compile(`^(?:[,，、]|(, and |, | and | & ))L?\d`)
	// runsOn matches what makes a number part of a word, a version, a date, a path or a share.
	runsOn = compile(`^(?:[\p{Latin}%]|\.\d)`)
	goesOn = compile(`^(?:[/_]\w|[-.]\w|,\d{3}\b)`)
	// counted matches the word after a number, and notCounted those that do not make it a count, as in "3 callers".
	counted     = compile(`^ \pL`)
	notCounted  = compile(`^ (?:and|or|for|in|at|to|as|is|are|has|have|where|which|that|shows?)\b`)
	quoteBefore = compile(`(?:^|[\s*_(>])["“]([^"“”\s][^"“”]*)["”][*_.,]* [(\[][*` + "`" + `]*$`)
	quoteAfter  = compile("^[*`)]*: [*_]*[\"“]([^\"“”]+)[\"”]")
	// ofPattern matches the rest of "line 3 of main.go".
	ofPattern = compile("^ (?:of|in) (?:the file )?[`*\"'\\[]*" + `([\p{Latin}\d/\\._@+-]*\.[\p{Latin}\d]+|[A-Z]\w+file)`)
	fileLabel = compile("(?i)(?:(?:\\b|_)(?:file|path|location)[*:]+ |(?:^|\n)#+ )[`*\\[]*$")
	inPattern = compile("(?i)(?:^|\n|(?:\\b|_)(?:in|see) )[`*\"'\\[]*$")
)

// compile puts off the work, since every start of drover would pay for it.
func compile(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// citations finds those in text. Whether `name:12` is one depends on the source: it is if the file
// exists, or if the name can only be a file's. In a table, a comma ends a citation.
func (r *reader) citations(text string, table bool) []citation {
	var all []citation
	done := 0
	bars := lineCells(text)
	for match := range markers(text) {
		bar := match[2*cellGroup]
		if match[0] < done || bar >= 0 && !bars[bar] {
			continue
		}
		found, end := readRanges(text, match[1]-1, table)
		if len(found) == 0 {
			continue
		}
		m := marker{text: text, match: match, done: done, end: end}
		at := r.pathOf(m, found[0].Line)
		if at == (span{}) {
			continue
		}
		if m.is(bracketGroup) || m.is(pageGroup) {
			found = found[:1]
		}
		for _, c := range found {
			c.pathAt = at
			c.Path = unescape(text[at.from:at.to])
			c.written = text[min(at.from, match[0]):found[0].firstAt.to]
			if m.is(pageGroup) {
				c.Page, c.Line, c.EndLine = c.Line, 0, 0
			}
			if c.Page > 0 && c.lastAt == (span{}) {
				c.Quote = quoteBeside(text[max(done, at.from-maxQuote):at.from], text[end:min(len(text), end+maxQuote)])
			}
			all = append(all, c)
		}
		done = max(end, at.to)
	}
	return all
}

// markers yields the matches of markerPattern. Trying it only before numbers is many times as fast as on all the text.
func markers(text string) iter.Seq[[]int] {
	const longest = 48
	return func(yield func([]int) bool) {
		from := 0
		for at := range len(text) {
			if text[at] < '0' || text[at] > '9' {
				continue
			}
			start := max(from, at-longest)
			from = at + 1
			match := markerPattern().FindStringSubmatchIndex(text[start:from])
			for i := range match {
				if match[i] >= 0 {
					match[i] += start
				}
			}
			if match != nil && !yield(match) {
				return
			}
		}
	}
}

// quoteBeside returns the quotation that a page's citation belongs to, given the texts around that, or "".
// A word or two in quotation marks are as often a term as a quotation.
func quoteBeside(before, after string) string {
	match := quoteAfter().FindStringSubmatch(after)
	if match == nil {
		match = quoteBefore().FindStringSubmatch(before)
	}
	if match == nil || len(strings.Fields(match[1])) < 3 {
		return ""
	}
	return match[1]
}

// marker is a match of markerPattern. The citation before it ends at done, and its own numbers at end.
type marker struct {
	text      string
	match     []int
	done, end int
}

func (m marker) is(group int) bool { return m.match[2*group] >= 0 }

// pathOf returns where the marker's path stands, or zero if its number is no place in a file.
func (r *reader) pathOf(m marker, number int) span {
	after := m.text[m.end:min(len(m.text), m.end+maxPath)]
	if of := ofPattern().FindStringSubmatchIndex(after); of != nil && m.is(wordGroup) {
		name := unescape(after[of[2]:of[3]])
		if !isBareWord(name) && (r.has(name) || r.looksLikeFile(name)) {
			return span{m.end + of[2], m.end + of[3]}
		}
	}
	from := max(m.done, m.match[0]-maxPath)
	before := m.text[from:m.match[0]]
	if !m.is(bracketGroup) {
		before = withoutClosers(before, !m.is(signGroup))
	}
	start, found := r.pathAtEnd(before)
	if !found {
		return span{}
	}
	name := unescape(before[start:])
	var cites bool
	switch {
	case m.is(signGroup):
		cites = !looksLikeAddress(name, number) || strings.Contains(name, ".") && r.has(name)
	case m.is(pageGroup):
		cites = isDocument(name)
	case m.is(labelGroup):
		// "Lines: 300" is as often the file's length.
		isLength := strings.Contains(m.text[m.match[0]:m.match[1]], "Lines") && isNumber(m.text[m.match[1]-1:m.end])
		cites = !isBareWord(name) && !isLength && fileLabel().MatchString(before[:start])
	case m.is(bracketGroup):
		cites = strings.Contains(name, "/") && r.has(name) && strings.HasPrefix(after, ")")
	default:
		// In "a.go reads b.json on line 9", the line is not b.json's.
		cites = !isBareWord(name) && (!m.is(prepositionGroup) || inPattern().MatchString(before[:start]))
	}
	if !cites {
		return span{}
	}
	return span{from + start, from + len(before)}
}

func isNumber(text string) bool { return strings.Trim(text, "0123456789,") == "" }

// withoutClosers removes the markup between a path and its marker. A key of JSON keeps its quotation mark.
func withoutClosers(before string, quotes bool) string {
	closers := "`*_])"
	if quotes {
		closers += "\"'”’"
	}
	before = strings.TrimSuffix(before, "?plain=1")
	for _, tag := range []string{"</a>", "</strong>", "</b>", "</em>", "</code>"} {
		before = strings.TrimSuffix(before, tag)
	}
	return strings.TrimRight(before, closers)
}

// readRanges reads "3", "3-5" or "3, 7-9 and 12" from an offset, and returns where that ends.
func readRanges(text string, at int, table bool) (found []citation, end int) {
	first, end := readRange(text, at)
	if end == first.firstAt.to && runsOn().MatchString(head(text[end:])) {
		return nil, at
	}
	found = append(found, first)
	for !table {
		comma := commaPattern().FindStringSubmatchIndex(head(text[end:]))
		if comma == nil {
			break
		}
		next, nextEnd := readRange(text, end+comma[1]-1)
		spaced := comma[2] >= 0
		isTime := strings.Contains(text[next.firstAt.from:nextEnd], ":")
		if isTime || !isLine(text, next.firstAt.from, nextEnd, spaced) {
			break
		}
		found = append(found, next)
		end = nextEnd
	}
	return found, end
}

// readRange reads the line or range whose first digit is at an offset.
func readRange(text string, at int) (c citation, end int) {
	var hasColumn bool
	c.Line, c.firstAt, end, hasColumn = readNumber(text, at)
	dash := dashPattern().FindStringSubmatchIndex(head(text[end:]))
	if dash == nil {
		return c, end
	}
	last, lastAt, lastEnd, lastHasColumn := readNumber(text, end+dash[1]-1)
	// In "12:5-9" the range is of columns, and "120-25" is short for 120-125.
	isShort := last < c.Line && lastAt.to-lastAt.from < c.firstAt.to-c.firstAt.from
	if hasColumn && !lastHasColumn || isShort || !isLine(text, lastAt.from, lastEnd, dash[2] >= 0) {
		return c, end
	}
	c.lastAt = lastAt
	if last != c.Line {
		c.EndLine = last
	}
	return c, lastEnd
}

func readNumber(text string, at int) (value int, digits span, end int, hasColumn bool) {
	match := numberPattern().FindStringSubmatchIndex(text[at:])
	digits = span{at + match[2], at + match[3]}
	// A number too large to parse comes back as the largest, which no file has.
	parsed, _ := strconv.ParseInt(text[digits.from:digits.to], 10, 64)
	return int(min(parsed, math.MaxInt32)), digits, at + match[1], match[4] >= 0
}

// isLine reports whether the numbers that follow a citation's first are lines too.
// After a space they may as well begin the next words.
func isLine(text string, from, to int, spaced bool) bool {
	after := head(text[to:])
	if text[from] == '0' || runsOn().MatchString(after) {
		return false
	}
	if !spaced {
		return true
	}
	return !goesOn().MatchString(after) && (!counted().MatchString(after) || notCounted().MatchString(after))
}

// head is as much of a text as the patterns for what follows a number need.
func head(text string) string { return text[:min(len(text), 16)] }
