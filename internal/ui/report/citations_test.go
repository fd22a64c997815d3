package report

import (
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/model/finding"
)

func TestCitationsInAReportBecomeLinks(t *testing.T) {
	link := func(e finding.Evidence) string {
		if e.Path == "local.go" {
			return ""
		}
		return `https://forge.example/"` + e.String()
	}
	linked := func(place, text string) string {
		return `<a data-cites="` + place + `" href="https://forge.example/&#34;` + place + `">` + text + "</a>"
	}
	for markdown, want := range map[string]string{
		"See `a/b.go:3-5`.":           "See <code>" + linked("a/b.go:3-5", "a/b.go:3-5") + "</code>.",
		"a.go:3, 7 <b> & local.go:2":  linked("a.go:3", "a.go:3") + ", " + linked("a.go:7", "7") + " ",
		"x &lt;i&gt; local.go:2":      `x &lt;i&gt; <span data-cites="local.go:2">local.go:2</span>`,
		"In `Makefile:12`.":           "<code>" + linked("Makefile:12", "Makefile:12") + "</code>",
		"On line 3 of main.go.":       "On line " + linked("main.go:3", "3 of main.go") + ".",
		"It says so (a.pdf, p. 4).":   "(" + linked("a.pdf, page 4", "a.pdf, p. 4") + ")",
		"At 10:30, on example.com:80": "<p>At 10:30, on example.com:80</p>",
		"[a.go:3](https://x.example)": `href="https://x.example">a.go:3</a>`,
		"```\na.go:3\n```":            "<code>a.go:3\n</code>",
	} {
		rendered, err := renderMarkdown([]byte(markdown))
		if got := markCitations(rendered, link); err != nil || !strings.Contains(got, want) {
			t.Errorf("%q gives %s (%v), want %s", markdown, got, err, want)
		}
	}
}
