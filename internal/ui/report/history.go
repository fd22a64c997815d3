package report

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/app/findings"
	"github.com/drover-cli/drover/internal/model/finding"
)

// History is what a saved page has from the commands findings and diff.
type History struct {
	Findings *Findings
	Changes  *Changes
}

// Findings are those of all committed results, in every state, as the page takes them.
type Findings struct {
	Results []resultFindings `json:"results"`
	Notes   []string         `json:"notes"`
}

// Changes are what has changed in the committed results, as the page takes them.
type Changes struct {
	// Asked is the reader's commit or date, and Since the commit that it stands for.
	Asked     string          `json:"asked"`
	Since     string          `json:"since"`
	Refreshed int             `json:"refreshed"`
	Results   []resultChanges `json:"results"`
	Notes     []string        `json:"notes"`
	// Problem says why there is nothing to compare with.
	Problem string `json:"problem,omitempty"`
}

// resultFindings says once what the findings of a result have in common.
type resultFindings struct {
	Key      string            `json:"key"`
	Revision string            `json:"revision"`
	Params   map[string]string `json:"params,omitempty"`
	Findings []shownFinding    `json:"findings"`
}

type resultChanges struct {
	resultFindings
	Change string        `json:"change"`
	Files  []string      `json:"files"`
	Fields []fieldChange `json:"fields"`
}

type fieldChange struct {
	Name   string `json:"name"`
	Before string `json:"before"`
	After  string `json:"after"`
}

type shownFinding struct {
	ID          string            `json:"id"`
	State       finding.State     `json:"state"`
	Severity    string            `json:"severity"`
	Rank        finding.Rank      `json:"rank"`
	Rule        string            `json:"rule"`
	Title       string            `json:"title"`
	Evidence    []shownEvidence   `json:"evidence"`
	Fields      map[string]string `json:"fields,omitempty"`
	Reason      string            `json:"reason,omitempty"`
	Lapsed      bool              `json:"lapsed,omitempty"`
	Unconfirmed bool              `json:"unconfirmed,omitempty"`
	// Revision is given if it is not the result's.
	Revision string `json:"revision,omitempty"`
	// Change and the severity that it Was are given among changes.
	Change string `json:"change,omitempty"`
	Was    string `json:"was,omitempty"`
}

type shownEvidence struct {
	Place string `json:"place"`
	Quote string `json:"quote,omitempty"`
	URL   string `json:"url,omitempty"`
}

// ReadHistory reads what a saved page needs. method, if set, leaves out all other methods. A commit or date that
// cannot be compared with is an error only if it was asked for: a shallow clone still gets its page.
func ReadHistory(ctx context.Context, backend app.Backend, method, since string) (*History, error) {
	changes, err := ReadChanges(ctx, backend, method, since)
	if err != nil && since != "" {
		return nil, err
	}
	if err != nil {
		changes = &Changes{Problem: err.Error()}
	}
	listed, err := ReadFindings(ctx, backend, method)
	return &History{Findings: listed, Changes: changes}, err
}

// ReadFindings lists the findings at HEAD.
func ReadFindings(ctx context.Context, backend app.Backend, method string) (*Findings, error) {
	queue, _ := backend.(findings.Queue)
	listing, err := findings.List(ctx, backend.Workspace(), findings.Options{States: findings.AllStates, Queue: queue})
	if err != nil {
		return nil, err
	}
	shown := &Findings{Results: []resultFindings{}, Notes: listing.Notes}
	var last *findings.Result
	for _, row := range listing.Rows {
		if cmp.Or(method, row.Method) != row.Method {
			continue
		}
		if row.Result != last {
			shown.Results = append(shown.Results, resultFindings{Key: row.Method + ":" + row.Identity})
			last = row.Result
		}
		shown.Results[len(shown.Results)-1].add(findings.FindingDiff{Row: row})
	}
	return shown, nil
}

// ReadChanges compares HEAD with a commit or date or, by default, with the start of the last batch.
func ReadChanges(ctx context.Context, backend app.Backend, method, since string) (*Changes, error) {
	queue, _ := backend.(findings.Queue)
	diff, err := findings.Compare(ctx, backend.Workspace(), findings.Options{Since: since, Queue: queue})
	if err != nil {
		return nil, err
	}
	shown := &Changes{Asked: since, Since: diff.Since, Results: []resultChanges{}, Notes: diff.Notes}
	if method == "" {
		// The count is of all methods.
		shown.Refreshed = diff.Refreshed
	}
	for _, target := range diff.Targets {
		if cmp.Or(method, target.Method) != target.Method {
			continue
		}
		changed := resultChanges{
			resultFindings: resultFindings{Key: target.Method + ":" + target.Identity, Findings: []shownFinding{}},
			Change:         target.Change, Files: target.Files, Fields: []fieldChange{},
		}
		for _, f := range target.Fields {
			changed.Fields = append(changed.Fields, fieldChange{f.Name, shownValue(f.Before), shownValue(f.After)})
		}
		for _, f := range target.Findings {
			changed.add(f)
		}
		shown.Results = append(shown.Results, changed)
	}
	return shown, nil
}

// shownValue words a field as the table of targets does.
func shownValue(value json.RawMessage) string { return Clip(valueOf(value).text, mostShownBytes) }

func (r *resultFindings) add(f findings.FindingDiff) {
	if len(r.Findings) == 0 {
		r.Revision = f.Revision
		r.Params = f.Params
	}
	shown := shownFinding{
		ID: f.ID, State: f.State, Severity: f.Severity, Rank: f.Rank, Rule: f.Rule, Title: f.Title, Fields: f.Fields,
		Reason: f.Reason, Lapsed: f.Lapsed, Unconfirmed: f.Unconfirmed, Change: f.Change, Was: f.SeverityBefore,
		Evidence: make([]shownEvidence, len(f.Evidence)),
	}
	if f.Revision != r.Revision {
		shown.Revision = f.Revision
	}
	for i, e := range f.Evidence {
		shown.Evidence[i] = shownEvidence{Place: e.Place().String(), Quote: e.Quote, URL: e.Link()}
	}
	r.Findings = append(r.Findings, shown)
}
