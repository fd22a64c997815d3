package citation

import (
	"net/http"
	"path"
	"slices"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/text/unicode/norm"
)

const (
	// maxHeld bounds the texts that one check keeps in memory.
	maxHeld = 64 << 20
	// maxElided is how much a quotation may leave out at one place, in bytes that are not white space.
	maxElided = 4000
)

// elided matches where a quotation leaves something out, or where a secret was masked.
var elided = compile(`(?://|#|/\*)? ?[\[(<]?(?:\.{3,}|…|\*{3,}|(?i:redacted))[\])>]?(?: ?\*/)?`)

// fence matches the line that opens a block of code, with its language.
var fence = compile("^\\s*```[\\w+#-]*\\r?\\n")

// text is a file, made ready for finding quotations. Its units are lines or pages.
type text struct {
	squeeze  func(string) string
	squeezed string
	// starts has the offset in squeezed of each unit.
	starts []int
	// decoded is false if the file is in an encoding that drover does not know.
	decoded bool
}

func newText(units []string, squeeze func(string) string) *text {
	t := &text{squeeze: squeeze, decoded: true}
	var all strings.Builder
	for _, unit := range units {
		t.starts = append(t.starts, all.Len())
		t.decoded = t.decoded && utf8.ValidString(unit)
		all.WriteString(squeeze(unit))
	}
	t.squeezed = all.String()
	return t
}

// withoutSpace drops white space, and makes the marks plain that models retype.
func withoutSpace(s string) string {
	return strings.Map(func(c rune) rune {
		switch {
		case unicode.IsSpace(c) || c >= utf8.RuneSelf && unicode.Is(unicode.Cf, c):
			return -1
		case c < utf8.RuneSelf:
			return c
		case c == '‘' || c == '’':
			return '\''
		case c == '“' || c == '”':
			return '"'
		case unicode.Is(unicode.Pd, c):
			return '-'
		}
		return c
	}, norm.NFC.String(s))
}

// lettersOnly suits a PDF, whose hyphens, ligatures, accents and punctuation come out differently in each reader.
func lettersOnly(s string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsDigit(c) || unicode.IsLetter(c) && !unicode.Is(unicode.Lm, c) {
			return unicode.ToLower(c)
		}
		return -1
	}, norm.NFKD.String(s))
}

// find returns the units in which the quotation stands, each time, as first and last.
func (t *text) find(quote string) []span {
	if found := t.findPieces([]string{quote}); len(found) > 0 {
		return found
	}
	quote = fence().ReplaceAllString(quote, "")
	return t.findPieces(elided().Split(strings.Trim(quote, "`\"“” \n"), -1))
}

// findPieces finds pieces that follow one another closely.
func (t *text) findPieces(written []string) []span {
	var pieces []string
	for _, piece := range written {
		piece = t.squeeze(piece)
		if piece != "" {
			pieces = append(pieces, piece)
		}
	}
	if len(pieces) == 0 {
		return nil
	}
	var found []span
	for from := 0; ; {
		offset := strings.Index(t.squeezed[from:], pieces[0])
		if offset < 0 {
			return found
		}
		start := from + offset
		from = start + 1
		end, whole := t.follow(start+len(pieces[0]), pieces[1:])
		if !whole {
			continue
		}
		first := t.unitAt(start)
		found = append(found, span{first, t.unitAt(end - 1)})
		if first == len(t.starts) {
			return found
		}
		// Twice in one unit is one place.
		from = t.starts[first]
	}
}

func (t *text) follow(at int, pieces []string) (end int, whole bool) {
	for _, piece := range pieces {
		offset := strings.Index(t.squeezed[at:min(len(t.squeezed), at+maxElided+len(piece))], piece)
		if offset < 0 {
			return 0, false
		}
		at += offset + len(piece)
	}
	return at, true
}

// unitAt counts from 1.
func (t *text) unitAt(offset int) int { return sort.SearchInts(t.starts, offset+1) }

// readings returns the ways in which a worker may have read a file: as it is and, for a web page, as it shows.
// There are none if it is too large.
func (r *reader) readings(name string, byPage bool) []*text {
	key := name
	if byPage {
		key += "\x00pages"
	}
	if texts, known := r.texts[key]; known {
		return texts
	}
	if r.held > maxHeld {
		clear(r.texts)
		r.held = 0
	}
	texts := r.readAnew(name, byPage)
	for _, t := range texts {
		r.held += len(t.squeezed) + 8*len(t.starts)
	}
	r.texts[key] = texts
	return texts
}

func (r *reader) readAnew(name string, byPage bool) []*text {
	if r.measure(name).kind.IsBinary() {
		var units []string
		for _, page := range r.pages(name) {
			units = append(units, page.Text)
		}
		return []*text{newText(units, lettersOnly)}
	}
	content, ok := r.content(name)
	if !ok {
		return nil
	}
	separator := "\n"
	if byPage {
		separator = "\f"
	}
	texts := []*text{newText(strings.Split(content, separator), withoutSpace)}
	isPage := strings.HasPrefix(http.DetectContentType([]byte(content[:min(len(content), probe)])), "text/html")
	if isPage || slices.Contains([]string{".html", ".htm", ".xhtml", ".xml"}, path.Ext(name)) {
		texts = append(texts, newText(strings.Split(withoutTags(content), separator), withoutSpace))
	}
	return texts
}

// withoutTags keeps each piece of a page's text on its line.
func withoutTags(page string) string {
	var out strings.Builder
	tokens := html.NewTokenizer(strings.NewReader(page))
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		raw := string(tokens.Raw())
		if kind == html.TextToken {
			out.WriteString(html.UnescapeString(raw))
		} else {
			out.WriteString(strings.Repeat("\n", strings.Count(raw, "\n")))
		}
	}
	return out.String()
}
