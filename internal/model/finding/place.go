package finding

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/tidwall/gjson"
)

// number is a line or a page, and where the summary spells it.
type number struct {
	value int
	// start and end are the offsets of a JSON value in the summary. from and to are those of the digits in its text.
	start, end, from, to int32
}

type numberRange struct{ first, last number }

const (
	rangeSyntax = `L?(\d+)(?:\.0\b|[:C]\d+)?(?:\s*(?:[-‐‑‒–—−~]|\.\.\.?|to)\s*L?(\d+)(?:[:C]\d+)?)?`
	lineMarker  = `[:：] ?|#(?:lines-)?|,? ?\(?\b(?:(?:at|on) )?[Ll]ines?:? ?`
	pageMarker  = `#page=|[,:]? ?\(?\b(?:[Pp]ages?:?|[Pp]p?\.|p) ?`
	markup      = "`*\"'<> \t\r\n"
)

var (
	rangePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(rangeSyntax) })
	// placePattern matches what follows a path: its pages, in the first group, or its lines.
	placePattern = sync.OnceValue(func() *regexp.Regexp {
		ranges := rangeSyntax + `\b(?:(?:, ?| and )` + rangeSyntax + `\b)*`
		return regexp.MustCompile(`(?:(` + pageMarker + `)|` + lineMarker + `)(` + ranges + `)`)
	})
)

// parseRanges reads 12, "12", "L12-L14", "3, 7-9" and [12, 14].
func parseRanges(value gjson.Result) []numberRange {
	if !value.IsArray() {
		return rangesIn(value, 0, len(text(value)))
	}
	var ranges []numberRange
	for _, item := range value.ForEach {
		ranges = append(ranges, parseRanges(item)...)
	}
	isPair := len(ranges) == 2 && ranges[0].last.value == 0 && ranges[1].last.value == 0
	if isPair && ranges[0].first.value <= ranges[1].first.value {
		return []numberRange{{ranges[0].first, ranges[1].first}}
	}
	return ranges
}

// rangesIn reads those in one part of a value's text.
func rangesIn(value gjson.Result, from, to int) []numberRange {
	part := text(value)[from:to]
	if part == "" {
		return nil
	}
	if isDigits(part) {
		return []numberRange{{first: numberIn(value, from, to)}}
	}
	var ranges []numberRange
	for _, match := range rangePattern().FindAllStringSubmatchIndex(part, -1) {
		r := numberRange{first: numberIn(value, from+match[2], from+match[3])}
		if match[4] >= 0 {
			r.last = numberIn(value, from+match[4], from+match[5])
		}
		ranges = append(ranges, r)
	}
	return ranges
}

func numberIn(value gjson.Result, from, to int) number {
	// One that is too large comes back as the largest, which no file has.
	n, _ := strconv.ParseInt(text(value)[from:to], 10, 64)
	start := int32(value.Index)
	return number{int(min(n, math.MaxInt32)), start, start + int32(len(value.Raw)), int32(from), int32(to)}
}

func isDigits(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return r < '0' || r > '9' })
}

// parsePlaces reads a string such as "a.go:3-5", "`a.go`#L3; b.go, line 7" or "a.pdf, p. 2".
func parsePlaces(value gjson.Result) []Evidence {
	whole := text(value)
	if strings.TrimSpace(whole) == "" {
		return nil
	}
	// The plain forms need no pattern, which would be most of the time of listing many findings.
	path, lines, hasLines := strings.Cut(whole, ":")
	first, last, isRange := strings.Cut(lines, "-")
	switch {
	case !isPath(path) || strings.ContainsAny(path, ",;`："):
	case !hasLines && strings.ContainsAny(path, `./\`):
		return []Evidence{{Path: cleanPath(path)}}
	case isDigits(first) && (!isRange || isDigits(last)):
		r := numberRange{first: numberIn(value, len(path)+1, len(path)+1+len(first))}
		if isRange {
			r.last = numberIn(value, len(whole)-len(last), len(whole))
		}
		return appendLines(nil, Evidence{Path: cleanPath(path)}, []numberRange{r})
	}
	var places []Evidence
	done := 0
	for _, match := range placePattern().FindAllStringSubmatchIndex(whole, -1) {
		path := pathBefore(whole[done:match[0]], done == 0)
		ranges := rangesIn(value, match[4], match[5])
		switch isPage := match[2] >= 0; {
		case isPage && (path != "" || match[0] == 0):
			places = append(places, Evidence{Path: path, Page: ranges[0].first.value, pageAt: ranges[0].first})
		case path != "":
			places = appendLines(places, Evidence{Path: path}, ranges)
		}
		done = match[1]
	}
	if len(places) > 0 {
		return places
	}
	if path := cleanPath(whole); isPath(path) && strings.ContainsAny(whole, `./\`) {
		return []Evidence{{Path: path}}
	}
	return []Evidence{{Note: strings.TrimSpace(whole)}}
}

// pathBefore is the path with which before ends, if any. Only a string's first place may have a path with no dot or
// slash, since what follows it is often an explanation.
func pathBefore(before string, first bool) string {
	before = strings.TrimRight(before, markup)
	if _, address, isLink := strings.Cut(before, "]("); isLink && !strings.HasPrefix(address, "/") {
		before = address
	}
	opening := strings.LastIndexAny(before, "`\"\n;")
	before = strings.TrimLeft(before[opening+1:], markup+",")
	words := strings.Fields(before)
	if len(words) == 0 {
		return ""
	}
	// "docs/my notes.md" is one path, and "see docs/notes.md" is not.
	isEnclosed := first && opening >= 0
	startsAsPath := first && strings.Contains(words[0], "/") && !strings.Contains(words[0], ".")
	isName := first && len(words) <= 3 && !strings.Contains(before, "/") && !isLeadIn(words[len(words)-min(2, len(words))])
	if !isEnclosed && !startsAsPath && !isName {
		before = words[len(words)-1]
	}
	path := cleanPath(before)
	looksLikeFile := strings.ContainsAny(path, "./") || first && len(words) == 1
	if !looksLikeFile || strings.Contains(path, "://") || !strings.ContainsFunc(path, unicode.IsLetter) {
		return ""
	}
	return path
}

func isLeadIn(word string) bool {
	switch strings.ToLower(word) {
	case "see", "in", "at", "of", "from", "and", "file", "on", "by", "also", "-":
		return true
	}
	return strings.HasSuffix(word, ":") || strings.HasSuffix(word, ",")
}

func isPath(s string) bool {
	return s != "" && !strings.ContainsAny(s, " \t\r\n:#") && strings.ContainsFunc(s, unicode.IsLetter)
}

func cleanPath(path string) string {
	path = strings.Trim(path, markup)
	// Brackets that close within the path are its own, as in "(shop)/[id].tsx".
	for _, pair := range []string{"()", "[]"} {
		if !strings.Contains(path, pair[1:]) {
			path = strings.TrimPrefix(path, pair[:1])
		}
	}
	return strings.TrimPrefix(strings.ReplaceAll(path, `\`, "/"), "./")
}
