package sarif

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/drover-cli/drover/internal/app/findings"
	"github.com/drover-cli/drover/internal/model/finding"
	"github.com/drover-cli/drover/internal/workspace/result"
)

func official(t *testing.T) *jsonschema.Resolved {
	t.Helper()
	text, err := os.ReadFile("testdata/sarif-schema-2.1.0.json")
	if err != nil {
		t.Fatal(err)
	}
	// The validator starts at draft 7, in which every keyword that this schema uses means the same.
	text = bytes.Replace(text, []byte("draft-04"), []byte("draft-07"), 1)
	var schema jsonschema.Schema
	if err := json.Unmarshal(text, &schema); err != nil {
		t.Fatal(err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	return resolved
}

// listing has the same rows in each of some results.
func listing(results int, rows ...findings.Row) *findings.Listing {
	l := &findings.Listing{}
	for n := range results {
		p := result.Provenance{Identity: fmt.Sprint("github.com/o/r", n), Method: result.MethodRef{Name: "m"}}
		r := &findings.Result{Version: result.NewVersion(p, nil)}
		l.Results = append(l.Results, r)
		for _, row := range rows {
			row.Result, row.Identity, row.Method = r, p.Identity, "m"
			l.Rows = append(l.Rows, row)
		}
	}
	return l
}

func encode(t *testing.T, l *findings.Listing) (decoded log, data []byte) {
	t.Helper()
	data, err := Encode(l)
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(data, &decoded); err != nil {
		t.Fatal(err)
	}
	return decoded, data
}

func TestALogIsValidAndHasWhatGitHubRequires(t *testing.T) {
	schema := official(t)
	at := func(path string, line int) findings.Evidence { return findings.Evidence{Path: path, Line: &line} }
	rows := []findings.Row{
		{ID: "1", Title: "Uses {0} and [a](1)", Rule: strings.Repeat("é", 2000), State: finding.New,
			Evidence: []findings.Evidence{at("c:a b/[id]#.go", 3), at("b.go", 1), at("b.go", 1)}},
		{ID: "2", State: finding.Dismissed, Reason: "known", Params: map[string]string{"team": "x"}},
		{ID: "3", State: finding.Resolved, Evidence: []findings.Evidence{at("/etc/passwd", 1), {Path: "a.pdf", Page: 2}}},
	}
	for _, l := range []*findings.Listing{listing(0), listing(1), listing(2, rows...), listing(mostRuns+1, rows[1])} {
		decoded, data := encode(t, l)
		var document map[string]any
		if err := json.Unmarshal(data, &document); err != nil {
			t.Fatal(err)
		}
		if err := schema.Validate(document); err != nil {
			t.Errorf("%d results: %v", len(l.Results), err)
		}
		document["runs"] = []any{map[string]any{}}
		if schema.Validate(document) == nil {
			t.Fatal("the schema lets a run with no tool pass")
		}
		alerts, categories := 0, map[string]bool{}
		for _, r := range decoded.Runs {
			alerts += len(r.Results)
			categories[r.Automation.ID] = true
			checkForGitHub(t, r)
		}
		if alerts != len(l.Rows) || len(categories) != len(decoded.Runs) || len(decoded.Runs) == 0 {
			t.Errorf("%d alerts in the runs %v, for %d rows", alerts, categories, len(l.Rows))
		}
	}
	decoded, _ := encode(t, listing(1, rows[0]))
	a := decoded.Runs[0].Results[0]
	if a.Message.Text != `Uses {{0}} and \[a\](1)` || a.Locations[0].Physical.Artifact.URI != "c%3Aa%20b/%5Bid%5D%23.go" {
		t.Errorf("got %+v", a)
	}
}

func checkForGitHub(t *testing.T, r *run) {
	t.Helper()
	for _, a := range r.Results {
		rule := r.Tool.Driver.Rules[a.RuleIndex]
		place := a.Locations[0].Physical
		uri, err := url.Parse(place.Artifact.URI)
		for what, holds := range map[string]bool{
			"its rule":         rule.ID == a.RuleID && len([]rune(rule.Name)) <= longestName,
			"the rule's texts": rule.ShortDescription.Text != "" && rule.FullDescription.Text != "" && rule.Help.Text != "",
			"a message":        a.Message.Text != "",
			"a fingerprint":    a.Fingerprints.Primary != "",
			"a relative URI":   err == nil && !uri.IsAbs() && uri.Path != "" && uri.Path[0] != '/',
			"a whole region":   min(place.Region.StartLine, place.Region.StartColumn, place.Region.EndColumn) > 0,
		} {
			if !holds {
				t.Errorf("an alert lacks %s: %+v", what, a)
			}
		}
	}
}

func TestALogStaysWithinGitHubsLimits(t *testing.T) {
	const results = mostRuns + 1
	decoded, _ := encode(t, listing(results, make([]findings.Row, mostResults/results+1)...))
	if len(decoded.Runs) != 2 || len(decoded.Runs[0].Results) > mostResults ||
		decoded.Runs[0].Automation.ID == decoded.Runs[1].Automation.ID {
		t.Errorf("%d runs, the first with %d results", len(decoded.Runs), len(decoded.Runs[0].Results))
	}
	if _, err := Encode(listing(1, make([]findings.Row, mostResults+1)...)); err == nil {
		t.Error("one target has more results than a run may")
	}
	manyMethods := listing(results)
	for n, r := range manyMethods.Results {
		r.Method.Name = fmt.Sprint("m", n)
	}
	if _, err := Encode(manyMethods); err == nil || !strings.Contains(err.Error(), "name a target") {
		t.Errorf("too many runs: %v", err)
	}
}
