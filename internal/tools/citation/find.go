package citation

import (
	"iter"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/drover-cli/drover/internal/tools/survey"
)

// maxPath is how far before its colon a cited path may begin.
const maxPath = 512

type citation struct {
	// text is the citation as it was written.
	text, path  string
	first, last int64
}

// linesPattern matches ":12" and ":L12-L14". If its last group matches, the number is a version or part of a word.
var linesPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`:L?(\d+)(?:[-–]L?(\d+))?(\pL|\.\d)?`)
})

// citations finds those in text. Whether `name:12` is one depends on the
// source: it is if the file exists, or if the name can only be a file's.
func (s *source) citations(text string) iter.Seq[citation] {
	return func(yield func(citation) bool) {
		for _, match := range linesPattern().FindAllStringSubmatchIndex(text, -1) {
			if match[6] >= 0 {
				continue
			}
			colon := match[0]
			// A number too large to parse comes back as the largest, which no file has.
			first, _ := strconv.ParseInt(text[match[2]:match[3]], 10, 64)
			last := first
			if match[4] >= 0 {
				last, _ = strconv.ParseInt(text[match[4]:match[5]], 10, 64)
			}
			name := s.citedPath(text[max(0, colon-maxPath):colon], first)
			if name != "" && !yield(citation{name + text[colon:match[1]], name, first, last}) {
				return
			}
		}
	}
}

// citedPath returns the path with which before ends, or nothing if the number is no line.
func (s *source) citedPath(before string, number int64) string {
	before = strings.TrimSuffix(before, "`") // `main.go`:12
	before = before[strings.LastIndexAny(before, "\n\r`\"")+1:]
	word := trailing(before, func(r rune) bool { return !unicode.IsSpace(r) })
	if strings.Contains(word, "://") {
		return ""
	}
	name := trailing(word, isPathRune)
	if name == "" || looksLikeAddress(name, number) && (!strings.Contains(name, ".") || !s.isFile(name)) {
		return ""
	}
	// A real path may hold spaces and brackets, as in "app/(shop)/[id]/my page.tsx",
	// or follow Markdown's underscore. The longest that exists is the one meant.
	boundary := true
	for i, r := range before {
		if boundary && s.isFile(before[i:]) {
			return before[i:]
		}
		boundary = !isPathRune(r) || boundary && r == '_'
	}
	if strings.HasPrefix(name, "/") { // The tail of a path with brackets.
		name = strings.TrimLeft(word, "([*")
	}
	if s.looksLikeFile(name) {
		return name
	}
	return ""
}

// trailing is the longest end of text whose characters all match.
func trailing(text string, matches func(rune) bool) string {
	return text[len(strings.TrimRightFunc(text, matches)):]
}

func isPathRune(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("/._-+@$~", r)
}

// looksLikeAddress tells "docs.rs:443" and "server:8080" from "main.rs:44" and "Makefile:80".
func looksLikeAddress(name string, number int64) bool {
	if strings.Contains(name, "/") || name != strings.ToLower(name) {
		return false
	}
	if !strings.Contains(name, ".") {
		return number == 80 || number == 443 || number >= 1024
	}
	countries := []string{".cc", ".md", ".ml", ".pl", ".pm", ".py", ".rs", ".sh", ".tf"}
	return slices.Contains(countries, path.Ext(name)) && slices.Contains([]int64{80, 443, 8080, 8443}, number)
}

// looksLikeFile tells a missing file from a time, a host or an image such as "library/redis:7".
func (s *source) looksLikeFile(name string) bool {
	if strings.EqualFold(name, "node.js") {
		return false
	}
	if survey.Recognises(path.Base(name)) {
		return true
	}
	top, _, nested := strings.Cut(strings.TrimPrefix(name, "./"), "/")
	if !nested {
		return false
	}
	hasExtension := strings.ContainsFunc(path.Ext(name), unicode.IsLetter)
	return s.isFolder(top) || top == ".." || hasExtension && top != "" && !strings.Contains(top, ".")
}
