package report

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/app/findings"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// mostShownBytes is what a cell of the page's table holds. The whole value is in the summary.
const mostShownBytes = 1000

// Table is what the page needs to draw its table and timeline.
type Table struct {
	Overview
	waits
	Cost string `json:"cost"`
	// Saved is empty unless reused answers are known to have saved money.
	Saved    string         `json:"saved,omitempty"`
	Statuses []model.Status `json:"statuses"`
	// Rows are ordered as the report's.
	Rows []json.RawMessage `json:"rows"`
}

// tableRow has no path of the state folder, since a page is passed around.
type tableRow struct {
	Key      string       `json:"key"`
	Name     string       `json:"name"`
	Status   model.Status `json:"status"`
	Reason   model.Text   `json:"reason,omitempty"`
	Note     string       `json:"note,omitempty"`
	Audit    model.Text   `json:"audit,omitempty"`
	Roles    []string     `json:"roles,omitempty"`
	OnHold   bool         `json:"on_hold,omitempty"`
	Queued   bool         `json:"queued,omitempty"`
	Cost     string       `json:"cost"`
	Saving   string       `json:"saving,omitempty"`
	KnownUSD float64      `json:"usd,omitempty"`
	Tokens   *int64       `json:"tokens,omitempty"`
	Slot     int          `json:"slot,omitempty"`
	Started  int64        `json:"started,omitempty"`
	Ended    int64        `json:"ended,omitempty"`
	// Result changes whenever the result does.
	Result string `json:"result,omitempty"`
	// Cells are a name, a text and a kind each: a JSON number would lose digits in a browser.
	Cells [][3]string `json:"cells,omitempty"`
}

// Table returns the report as the page takes it.
func (r *Report) Table() (Table, error) {
	table := Table{Overview: r.Overview, waits: r.waits, Cost: r.Usage.Dollars(), Statuses: model.Statuses}
	if r.SavedUSD > 0 {
		table.Saved = usage.Dollars(r.SavedUSD)
	}
	table.Columns = r.allColumns()
	table.Rows = make([]json.RawMessage, len(r.Rows))
	cells := r.cells()
	for i, row := range r.Rows {
		encoded, err := json.Marshal(tableRowOf(row, cells(row)))
		if err != nil {
			return table, fmt.Errorf("encode the row of %s: %w", row.Identity, err)
		}
		table.Rows[i] = encoded
	}
	return table, nil
}

// pageKinds are the page's codes for kinds of cell. Text has none.
var pageKinds = map[kind]string{number: "n", boolean: "b"}

func tableRowOf(row Row, cells []field) tableRow {
	shown := tableRow{
		Key:      row.Key(),
		Name:     row.Name,
		Status:   row.Status,
		Reason:   shownReason(row),
		OnHold:   row.OnHold(),
		Note:     row.Note,
		Audit:    row.Audit,
		Roles:    row.Roles,
		Queued:   row.Queued,
		Cost:     row.Usage.Dollars(),
		Saving:   row.Usage.Saving(),
		KnownUSD: row.Usage.KnownUSD,
		Tokens:   row.Tokens,
		Slot:     row.Slot,
		Started:  milliseconds(row.Started),
	}
	if _, ended := row.Duration(); ended {
		shown.Ended = milliseconds(row.Ended)
	}
	if row.Held != nil {
		shown.Result = "published"
		if row.Held.tree != "" {
			shown.Result = row.Held.tree[:12]
		}
	}
	for _, f := range cells {
		if f.text != "" {
			shown.Cells = append(shown.Cells, [3]string{f.name, Clip(f.text, mostShownBytes), pageKinds[f.kind]})
		}
	}
	return shown
}

func milliseconds(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// Detail is what the page shows when a row is opened.
type Detail struct {
	Folder     model.Text      `json:"folder"`
	Provenance json.RawMessage `json:"provenance"`
	Files      []File          `json:"files"`
	Next       []model.Step    `json:"next"`
}

// File is a file of a result: HTML if it is Markdown, Text if it is other text, else neither.
type File struct {
	Name    string `json:"name"`
	Size    int64  `json:"size"`
	HTML    string `json:"html,omitempty"`
	Text    string `json:"text,omitempty"`
	Clipped bool   `json:"clipped,omitempty"`
}

// Details reads and renders the results of some rows. It is safe for concurrent use.
func (r *Report) Details(ctx context.Context, rows []Row) ([]Detail, error) {
	details := make([]Detail, len(rows))
	var refs []fileRef
	var owners []*Detail
	var results []*Result
	for i, row := range rows {
		details[i] = Detail{Folder: row.Result, Files: []File{}, Next: r.program.Steps(row.Steps(r.caps, r.refusesResume))}
		if row.Held != nil {
			details[i].Provenance = row.Held.provenance
			for _, name := range inReadingOrder(row.Held.Provenance) {
				refs = append(refs, fileRef{row.Held.place, name, mostBytes})
				owners = append(owners, &details[i])
				results = append(results, row.Held)
			}
		}
	}
	contents, err := readFiles(ctx, r.repo, refs)
	if err != nil {
		return nil, err
	}
	for i, c := range contents {
		c, err := unfilter(ctx, r.repo, refs[i], c, results[i].Files[refs[i].name])
		if err != nil {
			return nil, err
		}
		if c.locked != nil {
			why := []byte(c.locked.Error())
			c = content{data: why, size: int64(len(why)), found: true}
		}
		if !c.found {
			continue
		}
		file, err := showFile(refs[i].name, c)
		if err != nil {
			return nil, err
		}
		file.HTML = markCitations(file.HTML, findings.Permalinks(results[i].Provenance, r.forges))
		owners[i].Files = append(owners[i].Files, file)
	}
	return details, nil
}

func showFile(name string, c content) (File, error) {
	file := File{Name: name, Size: c.size, Clipped: !c.whole()}
	if bytes.IndexByte(c.data, 0) >= 0 {
		return file, nil
	}
	data := withoutBOM(c.data)
	if isMarkdown(name) {
		rendered, err := renderMarkdown(data)
		if err != nil {
			return File{}, fmt.Errorf("show %s: %w", name, err)
		}
		file.HTML = rendered
	}
	if file.HTML == "" {
		file.Text = string(data)
	}
	return file, nil
}

func isMarkdown(name string) bool {
	extension := strings.ToLower(path.Ext(name))
	return extension == ".md" || extension == ".markdown"
}

// inReadingOrder lists report.md, then other Markdown, then the rest.
func inReadingOrder(p result.Provenance) []string {
	rank := func(name string) int {
		switch {
		case name == "report.md":
			return 0
		case isMarkdown(name):
			return 1
		}
		return 2
	}
	names := slices.Sorted(maps.Keys(p.Files))
	slices.SortStableFunc(names, func(a, b string) int { return rank(a) - rank(b) })
	return names
}
