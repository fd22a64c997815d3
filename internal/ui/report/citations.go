package report

import (
	"html"
	"strings"

	"github.com/drover-cli/drover/internal/model/finding"
	"github.com/drover-cli/drover/internal/tools/citation"
)

// markCitations makes each citation in the text of rendered Markdown a link, or a span if link gives no address.
// Links and blocks of code are left alone. The renderer escapes every other "<" and ">", so these bound its tags.
func markCitations(rendered string, link func(finding.Evidence) string) string {
	var out strings.Builder
	enclosed := 0
	for rendered != "" {
		text, rest, _ := strings.Cut(rendered, "<")
		tag, rest, isTag := strings.Cut(rest, ">")
		if enclosed > 0 {
			out.WriteString(text)
		} else {
			writeCited(&out, text, link)
		}
		if isTag {
			out.WriteString("<" + tag + ">")
		}
		switch name, _, _ := strings.Cut(tag, " "); name {
		case "a", "pre":
			enclosed++
		case "/a", "/pre":
			enclosed--
		}
		rendered = rest
	}
	return out.String()
}

func writeCited(out *strings.Builder, escaped string, link func(finding.Evidence) string) {
	text := html.UnescapeString(escaped)
	citations := citation.Find(text)
	if len(citations) == 0 {
		out.WriteString(escaped)
		return
	}
	done := 0
	for _, c := range citations {
		element, address := "span", link(c.Evidence)
		if leadsToWeb(address) {
			element = "a"
		}
		out.WriteString(html.EscapeString(text[done:c.From]))
		out.WriteString("<" + element + ` data-cites="` + html.EscapeString(c.String()))
		if element == "a" {
			out.WriteString(`" href="` + html.EscapeString(address))
		}
		out.WriteString(`">` + html.EscapeString(text[c.From:c.To]) + "</" + element + ">")
		done = c.To
	}
	out.WriteString(html.EscapeString(text[done:]))
}
