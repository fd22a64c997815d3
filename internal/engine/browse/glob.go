package browse

import (
	"path"
	"regexp"
	"strings"
)

// selector returns the test of a glob for the paths below top. One without a slash matches a name at any
// depth. Any other may start at top or at the root, since models write both.
func selector(glob, top string) (selects func(name string) bool, valid bool) {
	if glob == "" {
		return func(string) bool { return true }, true
	}
	glob, negated := strings.CutPrefix(glob, "!")
	glob = strings.TrimSuffix(glob, "/")
	anchored := strings.Contains(glob, "/")
	expression, err := regexp.Compile(translate(strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/")))
	matches := func(name string) bool {
		if !anchored {
			return expression.MatchString(path.Base(name))
		}
		return expression.MatchString(name) || expression.MatchString(strings.TrimPrefix(name, top+"/"))
	}
	return func(name string) bool { return matches(name) != negated }, err == nil
}

var globToken = regexp.MustCompile(`(?s)\*\*/|\*\*|\[[^\]]+\]|\\.|.`)

// translate makes a regular expression of a glob. Unlike path.Match it takes "**" and braces.
func translate(glob string) string {
	var expression strings.Builder
	depth := 0
	for _, token := range globToken.FindAllString(glob, -1) {
		part := regexp.QuoteMeta(strings.TrimPrefix(token, `\`))
		switch {
		case token == "**/":
			part = `(?:.*/)?`
		case token == "**":
			part = `.*`
		case token == "*":
			part = `[^/]*`
		case token == "?":
			part = `[^/]`
		case token == "{":
			depth++
			part = `(?:`
		case token == "," && depth > 0:
			part = `|`
		case token == "}" && depth > 0:
			depth--
			part = `)`
		case len(token) > 1 && token[0] == '[':
			// Web frameworks have folders with names like "[id]".
			part = `(?:` + part + `|` + strings.Replace(token, "[!", "[^", 1) + `)`
		}
		expression.WriteString(part)
	}
	return `(?s)^` + expression.String() + `$`
}

func refuseGlob(glob string) Page {
	return refuse("%.200q is no valid glob. Write one like *.go or src/**/*.{js,ts}.", glob)
}
