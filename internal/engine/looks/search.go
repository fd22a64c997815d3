package looks

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"unicode/utf8"
)

// Query is a search with ripgrep.
type Query struct {
	Pattern    string `json:"pattern,omitempty"`
	Literal    bool   `json:"literal,omitempty"`
	IgnoreCase bool   `json:"ignore_case,omitempty"`
	Multiline  bool   `json:"multiline,omitempty"`
	// Shows is what the tool tells of a file that matches.
	Shows Shows `json:"shows,omitempty"`
	// Context is how many lines it shows on either side of a match, at most.
	Context int `json:"context,omitempty"`
}

// Shows is how much a search tells.
type Shows string

// What a search can show. The zero value shows the most.
const (
	ShowsLines  Shows = "" // with their numbers
	ShowsCounts Shows = "counts"
	ShowsNames  Shows = "names"
)

// searcher tells what a query's result depends on in one file.
type searcher struct {
	Query
	// pattern is nil if Go may read it otherwise than ripgrep does.
	pattern *pattern
}

func newSearcher(query Query) *searcher { return &searcher{query, compilePattern(query)} }

// describe returns "" for a file in which nothing can match.
func (s *searcher) describe(content []byte) string {
	// ripgrep decodes a file that starts with a byte order mark of UTF-16.
	isUTF16 := bytes.HasPrefix(content, []byte("\xff\xfe")) || bytes.HasPrefix(content, []byte("\xfe\xff"))
	if s.pattern == nil || isUTF16 {
		return whole(content)
	}
	if !s.pattern.MayMatch(content) {
		return ""
	}
	// Where ripgrep gives up on a binary file depends on its buffers. Pi takes context by lines of its own,
	// which a carriage return ends.
	isBinary := bytes.Contains(content, []byte{0})
	if isBinary || s.pattern.spansLines || s.Context > 0 && bytes.Contains(content, []byte("\r")) {
		if s.pattern.loose.Match(content) {
			return whole(content)
		}
		return ""
	}
	return s.describeLines(slices.Collect(bytes.Lines(content)))
}

func whole(content []byte) string { return fmt.Sprintf("file %x", sha256.Sum256(content)) }

// describeLines counts the lines that surely match, and quotes those that are shown or that only may match.
func (s *searcher) describeLines(lines [][]byte) string {
	sum := sha256.New()
	sure, quoted := 0, 0
	reach := min(max(s.Context, 0), len(lines))
	for i, line := range lines {
		text := bytes.TrimSuffix(line, []byte("\n"))
		plain := isPlain(text)
		expression := s.pattern.loose
		if plain {
			expression = s.pattern.exact
		}
		if !s.pattern.MayMatch(text) || !expression.Match(text) {
			continue
		}
		switch {
		case plain && s.Shows == ShowsNames:
			return "matches"
		case plain && s.Shows == ShowsCounts:
			sure++
		case s.Shows == ShowsNames || s.Shows == ShowsCounts:
			fmt.Fprintf(sum, "%q\n", text)
			quoted = i + 1
		default:
			for n := max(i-reach, quoted); n < min(i+reach+1, len(lines)); n++ {
				fmt.Fprintf(sum, "%d %q\n", n, lines[n])
				quoted = n + 1
			}
		}
	}
	if sure == 0 && quoted == 0 {
		return ""
	}
	return fmt.Sprintf("%d %x", sure, sum.Sum(nil))
}

// isPlain is true of a line on which Go and ripgrep agree about classes, words and the line's end.
func isPlain(line []byte) bool {
	return !slices.ContainsFunc(line, func(b byte) bool { return b >= utf8.RuneSelf || b == '\r' || b == '\v' })
}
