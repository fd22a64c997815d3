// Package sarif writes findings as SARIF 2.1.0, within what GitHub code scanning accepts.
package sarif

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/drover-cli/drover/internal/app/findings"
	"github.com/drover-cli/drover/internal/model/finding"
	"github.com/drover-cli/drover/internal/sys/host"
)

const schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

// GitHub's documented limits.
const (
	mostRuns       = 20
	mostResults    = 25_000 // in a run, which also bounds its rules
	mostLocations  = 100
	mostCompressed = 10_000_000
	longestName    = 255
	longestText    = 1024
)

// endOfLine stands for a line's length, which GitHub asks for and a result does not record.
const endOfLine = 1024

const narrow = "name a target or a method, or add --state new"

// Encode returns the listing as one log. Each result is a run, or if there are too many for that, each method is.
func Encode(listing *findings.Listing) ([]byte, error) {
	rows := map[*findings.Result][]*findings.Row{}
	for i := range listing.Rows {
		row := &listing.Rows[i]
		rows[row.Result] = append(rows[row.Result], row)
	}
	shared := len(listing.Results) > mostRuns
	l := log{Schema: schema, Version: "2.1.0"}
	filling := map[string]*run{}
	for n, result := range listing.Results {
		if len(rows[result]) > mostResults {
			return nil, fmt.Errorf("%s has %d findings, and GitHub takes %d in a SARIF run: add --state new, or use CSV",
				result.Path, len(rows[result]), mostResults)
		}
		// GitHub keeps one analysis for each category, which is the id up to its last slash.
		category := "drover/" + result.Method.Name + "/"
		r := filling[category]
		switch {
		case !shared:
			r = l.addRun(category + strings.Trim(result.Identity, "/") + "/")
		case r == nil:
			r = l.addRun(category)
		case len(r.Results)+len(rows[result]) > mostResults:
			r = l.addRun(category + strconv.Itoa(len(l.Runs)) + "/")
		}
		filling[category] = r
		base := ""
		if shared {
			base = "TARGET" + strconv.Itoa(n+1)
		}
		r.addSource(result, base)
		for _, row := range rows[result] {
			r.addAlert(row, base)
		}
	}
	if len(l.Runs) == 0 {
		l.addRun("drover/")
	}
	if len(l.Runs) > mostRuns {
		return nil, fmt.Errorf("the findings need %d SARIF runs, and GitHub takes %d: %s", len(l.Runs), mostRuns, narrow)
	}
	data, err := json.Marshal(l)
	if err != nil {
		return nil, fmt.Errorf("encode the SARIF: %w", err)
	}
	if len(data) > mostCompressed && compressedSize(data) > mostCompressed {
		return nil, fmt.Errorf("the SARIF is more than the 10 MB, compressed, that GitHub takes: %s", narrow)
	}
	return append(data, '\n'), nil
}

type counter int

func (c *counter) Write(data []byte) (int, error) {
	*c += counter(len(data))
	return len(data), nil
}

func compressedSize(data []byte) int {
	var size counter
	compressor := gzip.NewWriter(&size)
	_, _ = compressor.Write(data) // a counter cannot fail
	_ = compressor.Close()
	return int(size)
}

func (l *log) addRun(id string) *run {
	r := &run{Results: []alert{}, ruleAt: map[string]int{}}
	r.Tool.Driver = driver{Name: "drover", Version: host.ProgramVersion(), Rules: []rule{}}
	r.Automation.ID = id
	l.Runs = append(l.Runs, r)
	return r
}

// addSource says which repository a result's paths are in. base names it in a run that has several.
func (r *run) addSource(result *findings.Result, base string) {
	source := versionControl{Repository: result.Home(), Revision: result.Source.Revision}
	if base != "" {
		if r.Roots == nil {
			r.Roots = map[string]root{}
		}
		r.Roots[base] = root{plain(result.Identity)}
		source.MappedTo = &artifact{Root: base}
	}
	if source.Repository != "" {
		r.Sources = append(r.Sources, source)
	}
}

func (r *run) addAlert(row *findings.Row, base string) {
	a := alert{Level: level(row.Rank), Message: plain(wording(row)), Baseline: "unchanged"}
	a.RuleID, a.RuleIndex = r.rule(row)
	a.Fingerprints.Primary = row.ID
	a.Properties = properties{Identity: row.Identity, Severity: row.Severity, URL: row.First().Link(), Params: row.Params}
	switch row.State {
	case finding.New:
		a.Baseline = "new"
	case finding.Resolved:
		a.Baseline = "absent"
	case finding.Dismissed:
		a.Suppressions = []suppression{{Kind: "external", Status: "accepted", Justification: row.Reason}}
	}
	var places []location
	for _, e := range row.Evidence {
		if file := path.Clean(e.Path); fs.ValidPath(file) && file != "." && len(places) < mostLocations {
			places = append(places, locate(file, e.Place(), base, len(places)))
		}
	}
	// GitHub shows no alert that lacks a location, so one about the whole source is at its root.
	if len(places) == 0 {
		places = []location{locate(".", finding.Evidence{}, base, 0)}
	}
	a.Locations, a.Related = places[:1], places[1:]
	r.Results = append(r.Results, a)
}

func locate(file string, e finding.Evidence, base string, id int) location {
	l := location{ID: id}
	// A colon in the first part would make a scheme of it.
	uri := strings.ReplaceAll((&url.URL{Path: file}).EscapedPath(), ":", "%3A")
	uri = strings.NewReplacer("[", "%5B", "]", "%5D").Replace(uri)
	l.Physical.Artifact = artifact{URI: uri, Root: base}
	l.Physical.Region = region{StartLine: max(e.Line, 1), StartColumn: 1, EndLine: max(e.Last(), 1), EndColumn: endOfLine}
	return l
}

// rule is the finding's own, or else its method. No title is part of it, since GitHub knows an alert by its rule too.
func (r *run) rule(row *findings.Row) (id string, index int) {
	id = row.Method
	if row.Rule != "" {
		id = clip(row.Rule, longestName)
	}
	index, known := r.ruleAt[id]
	if !known {
		index = len(r.Tool.Driver.Rules)
		r.ruleAt[id] = index
		about := plain("Found by the drover method " + row.Method + ".")
		r.Tool.Driver.Rules = append(r.Tool.Driver.Rules, rule{
			ID: id, Name: id, ShortDescription: plain(id), FullDescription: about,
			Help: plain(about.Text + " Its report is in the workspace that ran it, where drover dismiss records a verdict."),
		})
	}
	return id, index
}

func wording(row *findings.Row) string {
	text := row.Title
	if text == "" {
		text = "A finding with no title"
	}
	if page := row.First().Page; page > 0 {
		text += fmt.Sprintf(" (page %d)", page)
	}
	for _, name := range []string{"description", "detail", "reason", "why", "explanation", "remedy", "fix"} {
		if more := row.Fields[name]; more != "" && more != row.Title {
			text += "\n\n" + more
		}
	}
	return text
}

func level(rank finding.Rank) string {
	switch {
	case rank <= finding.High:
		return "error"
	case rank >= finding.Low:
		return "note"
	}
	return "warning"
}

// messageSyntax keeps a worker's text from being a placeholder or a link.
var messageSyntax = strings.NewReplacer("{", "{{", "}", "}}", "[", `\[`, "]", `\]`, `\`, `\\`)

func plain(text string) message { return message{messageSyntax.Replace(clip(text, longestText))} }

// clip cuts text to a number of characters.
func clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	runes := []rune(text)
	if len(runes) <= most {
		return text
	}
	return string(runes[:most-1]) + "…"
}
