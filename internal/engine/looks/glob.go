package looks

import (
	"path/filepath"
	"regexp"
	"strings"
)

// matcher says of an absolute path whether a glob may match it. It errs only towards yes.
type matcher func(path string) bool

func everything(string) bool { return true }

// filter is the matcher for a tool's glob. Claude Code takes spaces and commas to separate several.
func filter(glob string) matcher {
	// A negation or a comment selects every file, and an absolute glob spells out one run's folder.
	if strings.TrimSpace(glob) == "" || strings.ContainsAny(glob, "!#") {
		return everything
	}
	globs := []string{glob}
	for word := range strings.FieldsSeq(glob) {
		globs = append(globs, word)
		if !strings.Contains(word, "{") {
			globs = append(globs, strings.Split(word, ",")...)
		}
	}
	matchers := map[string]matcher{}
	for _, one := range globs {
		if filepath.IsAbs(one) {
			return everything
		}
		matchers[one] = compileGlob(one)
	}
	return func(path string) bool {
		for _, matches := range matchers {
			if matches(path) {
				return true
			}
		}
		return false
	}
}

// globToken splits a glob. A class is taken for any character, so only its end matters.
var globToken = regexp.MustCompile(`(?s)\*\*/|\*\*|\[[!^]?\]?[^\]]*\]|.`)

// compileGlob matches in either case and at any depth, since the tools differ on both.
func compileGlob(glob string) matcher {
	glob = strings.Trim(strings.TrimPrefix(glob, "./"), "/")
	glob = strings.TrimPrefix(glob, "**/")
	if glob == "" || strings.Contains(glob, `\`) {
		return everything
	}
	var expression strings.Builder
	depth := 0
	for _, token := range globToken.FindAllString(glob, -1) {
		switch {
		case token == "**/":
			expression.WriteString(`(?:.*/)?`)
		case token == "**":
			expression.WriteString(`.*`)
		case token == "*":
			expression.WriteString(`[^/]*`)
		case token == "[":
			return everything
		case token == "?" || token[0] == '[':
			expression.WriteString(`.?`) // one byte, which may be part of a character
		case token == "{":
			depth++
			expression.WriteString(`(?:`)
		case token == "}":
			depth--
			expression.WriteString(`)`)
		case token == "," && depth > 0:
			expression.WriteString(`|`)
		default:
			expression.WriteString(regexp.QuoteMeta(token))
		}
	}
	start, subject := `^`, filepath.Base
	if strings.Contains(glob, "/") {
		start, subject = `/`, filepath.ToSlash
	}
	compiled, err := regexp.Compile(`(?is)` + start + expression.String() + `$`)
	if err != nil || depth != 0 {
		return everything
	}
	return func(path string) bool { return compiled.MatchString(subject(path)) }
}
