// Package report joins a workspace's committed results with its queue, and
// writes them as JSON, as CSV or as a page.
package report

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/sys/git"
)

// Report is every target that has a result or a run, by identity and method.
type Report struct {
	Overview
	Rows  []Row
	repo  git.Repo
	caps  model.Caps
	waits waits
	// refusesResume is as model.Summary has it.
	refusesResume bool
	// program words the advice.
	program model.Program
	// forges are the kinds of server that the settings name, for links.
	forges map[string]string
}

// Overview is what a report says of all its targets together.
type Overview struct {
	Format    int    `json:"format"`
	Workspace string `json:"workspace"`
	// Commit is the one whose results were read.
	Commit     model.Text           `json:"commit"`
	Generated  time.Time            `json:"generated_at"`
	Counts     map[model.Status]int `json:"counts"`
	Paused     model.Text           `json:"paused"`
	Controlled bool                 `json:"controller_running"`
	CostUSD    *float64             `json:"cost_usd"`
	SavedUSD   float64              `json:"saved_usd"`
	Usage      usage.Usage          `json:"usage"`
	// Held has a line for each hold, unless Paused is that line.
	Held []string `json:"held,omitempty"`
	// Columns names the fields of the summaries.
	Columns []string `json:"columns"`
	// ParamColumns names the lists' own columns.
	ParamColumns []string `json:"param_columns"`
	// Notes say what was left out.
	Notes []string `json:"notes"`
}

// Row is one target under one method. For a target that is current, or that the
// queue does not know, the run's figures are those of the run that made its result.
type Row struct {
	model.Target
	// Queued says that the queue has a record of the target.
	Queued bool
	// Held is the newest result, or nil.
	Held *Result
	// Note says what is amiss with the result.
	Note string
	// params are the list's own columns.
	params map[string]string
}

// Key tells the rows of a report apart. A method's name has no colon.
func (r Row) Key() string { return r.Method + ":" + r.Identity }

// Duration is how long the run took, if it has ended.
func (r Row) Duration() (time.Duration, bool) {
	return r.Ended.Sub(r.Started), !r.Started.IsZero() && !r.Ended.Before(r.Started)
}

// WriteJSON writes the report as one document, with a line for each target.
func (r *Report) WriteJSON(w io.Writer) error {
	type target struct {
		model.Target
		Params     map[string]string `json:"params"`
		Note       model.Text        `json:"note"`
		Summary    json.RawMessage   `json:"summary"`
		Provenance json.RawMessage   `json:"provenance"`
	}
	return model.WriteTargets(w, r.Overview, func(yield func(target, error) bool) {
		for _, row := range r.Rows {
			t := target{Target: row.Target, Params: row.params, Note: model.Text(row.Note)}
			if row.Held != nil {
				t.Summary = row.Held.summary
				t.Provenance = row.Held.provenance
			}
			if !yield(t, nil) {
				return
			}
		}
	})
}

// IsOtherData reports whether path holds something that is not a CSV or JSON report.
func IsOtherData(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	data, _ := os.ReadFile(path)
	data = withoutBOM(data)
	isCSV := bytes.HasPrefix(data, []byte("identity,name,method,status,"))
	isJSON := bytes.HasPrefix(data, []byte(`{"format":`))
	return len(data) > 0 && !isCSV && !isJSON
}
