package integrate

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/drover-cli/drover/internal/model/finding"
	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace/result"
)

const (
	// runTrailer ties a commit to its run, also after an amend or a rebase.
	runTrailer = "Drover-Run"
	// MethodTrailer names the commit that the run's method was taken from.
	MethodTrailer = "Drover-Method-Commit"
)

// The bounds on what a message says of a change.
const (
	mostLines    = 20
	longestQuote = 100
)

// changeTo compares a publication with the committed result that it replaces.
// It returns nil if there is none, or that cannot be read without a filter.
func (a *attempt) changeTo(next *result.Version, before git.Folder) (*result.Change, error) {
	texts := map[string][]byte{}
	for _, name := range []string{result.ProvenanceFile, result.SummaryFile} {
		if !before[name].Regular() {
			continue
		}
		text, err := a.reader.Content(before[name].OID)
		if err != nil {
			return nil, err
		}
		texts[name] = text
	}
	p, unreadable := result.ParseProvenance(texts[result.ProvenanceFile])
	last := result.NewVersion(p, texts[result.SummaryFile])
	if readable := unreadable == nil && last.SummaryErr == nil; !readable {
		return nil, nil
	}
	return next.Since(last), nil
}

// message is that of a result's commit. change may be nil.
func message(run string, p result.Provenance, replaces bool, change *result.Change) string {
	verb := "Add"
	if replaces {
		verb = "Update"
	}
	text := fmt.Sprintf("%s %s of %s", verb, oneLine(p.Method.Name), oneLine(p.Identity))
	if change != nil {
		text += ": " + change.Headline() + body(change)
	}
	text += "\n\n"
	trailers := [][2]string{
		{runTrailer, run},
		{MethodTrailer, p.Method.Commit},
		{"Drover-Source-Revision", p.Source.Revision},
	}
	for _, trailer := range trailers {
		if value := oneLine(trailer[1]); value != "" {
			text += trailer[0] + ": " + value + "\n"
		}
	}
	return text
}

func body(c *result.Change) string {
	var lines []string
	add := func(what string, f finding.Tracked, severity string) {
		line := fmt.Sprintf("- %s %s", what, quote(f.ID))
		if severity != "" {
			line += " (" + quote(severity) + ")"
		}
		line += ": " + quote(f.Title)
		if len(f.Evidence) > 0 && f.Evidence[0].Path != "" {
			line += ", at " + quote(f.Evidence[0].String())
		}
		lines = append(lines, line)
	}
	for _, field := range c.Fields {
		lines = append(lines, fmt.Sprintf("- %s: %s -> %s", quote(cmp.Or(field.Name, "summary")),
			quote(cmp.Or(field.Before, "none")), quote(cmp.Or(field.After, "none"))))
	}
	for _, f := range c.New {
		add("new", f, f.Severity)
	}
	for _, f := range c.Regraded {
		add("regraded", f, c.Was[f.ID].Severity+" -> "+f.Severity)
	}
	for _, f := range c.Edited {
		add("changed code of", f, f.Severity)
	}
	for _, f := range c.Resolved {
		add("resolved", f, f.Severity)
	}
	if len(lines) > mostLines {
		lines = append(lines[:mostLines], fmt.Sprintf("- and %d more", len(lines)-mostLines))
	}
	if len(lines) == 0 {
		return ""
	}
	return "\n\n" + strings.Join(lines, "\n")
}

// hostSyntax defuses what Git hosts act on in a message: "fixes #1", "@name", "[skip ci]" and an issue's address.
var hostSyntax = strings.NewReplacer(
	"#", "＃", "@", "＠", "[", "(", "]", ")", "://", ": //", "GH-", "GH ", "gh-", "gh ", "***", "＊＊＊")

// quote is a worker's text as it may stand in a message.
func quote(text string) string {
	runes := []rune(oneLine(text))
	if len(runes) > longestQuote {
		runes = append(runes[:longestQuote], '…')
	}
	return hostSyntax.Replace(string(runes))
}

// oneLine keeps foreign text from adding a trailer or steering a terminal.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "?"), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}), " ")
}
