package findings

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/model/finding"
	"github.com/drover-cli/drover/internal/workspace"
	"github.com/drover-cli/drover/internal/workspace/integrate"
)

// shortestID is how much of an id must be typed.
const shortestID = 4

// Dismissal is a person's verdict on some findings.
type Dismissal struct {
	// IDs may be cut short.
	IDs    []string
	Reason string
	// Undo takes their verdicts back.
	Undo bool
}

// Dismissed is what a dismissal did.
type Dismissed struct {
	// Commit is empty if all was so already.
	Commit string `json:"commit"`
	// Rows are the findings as they stand now.
	Rows []Row `json:"findings"`
}

// Dismiss commits a verdict on all the findings, or on none.
func Dismiss(ctx context.Context, ws workspace.Workspace, d Dismissal) (Dismissed, error) {
	d.Reason = strings.TrimSpace(d.Reason)
	switch {
	case len(d.IDs) == 0:
		return Dismissed{}, errors.New("name one or more findings by their ids, which `drover findings` lists")
	case d.Reason == "" && !d.Undo:
		return Dismissed{}, errors.New("a verdict needs a reason, for those who read it later: give one with --reason TEXT")
	}
	var done Dismissed
	var err error
	done.Commit, err = integrate.CommitFiles(ctx, ws, func() (integrate.Edit, error) {
		named, err := findNamed(ctx, ws, d.IDs)
		if err != nil {
			return integrate.Edit{}, err
		}
		edit := d.apply(named)
		for _, f := range named {
			done.Rows = append(done.Rows, f.result.row(f.Tracked, f.State))
		}
		return edit, nil
	})
	return done, err
}

type namedFinding struct {
	finding.Tracked
	result *Result
}

func findNamed(ctx context.Context, ws workspace.Workspace, ids []string) ([]namedFinding, error) {
	s, err := open(ctx, ws)
	if err != nil {
		return nil, err
	}
	results, _, err := s.readBoth(ctx, "", true)
	if err != nil {
		return nil, err
	}
	fits := map[string][]namedFinding{}
	for _, id := range ids {
		fits[strings.ToLower(id)] = nil
	}
	for _, r := range results {
		for _, f := range r.Tracked {
			for n := shortestID; n <= len(f.ID); n++ {
				if others, wanted := fits[f.ID[:n]]; wanted {
					fits[f.ID[:n]] = append(others, namedFinding{f, r})
				}
			}
		}
	}
	var named []namedFinding
	var problems []error
	seen := map[string]bool{}
	for _, id := range ids {
		switch found := fits[strings.ToLower(id)]; {
		case len(found) == 0:
			problems = append(problems, fmt.Errorf("no finding has the id %q; `drover findings --all` lists them", id))
		case len(found) > 1:
			problems = append(problems, fmt.Errorf("%q is the start of %d ids; give more of it", id, len(found)))
		case !seen[found[0].ID]:
			seen[found[0].ID] = true
			named = append(named, found[0])
		}
	}
	if len(problems) > 0 {
		for _, note := range s.notes {
			problems = append(problems, errors.New(note))
		}
	}
	return named, errors.Join(problems...)
}

// apply changes the verdicts of the findings' results, and returns the edit that stores them.
func (d Dismissal) apply(named []namedFinding) integrate.Edit {
	edit := integrate.Edit{Files: map[string]integrate.Rewrite{}}
	before := map[*Result][]byte{}
	var ids []string
	for _, f := range named {
		r := f.result
		verdict := Verdict{ID: f.ID, Reason: d.Reason, CodeChanged: f.CodeChanged}
		old, found := r.verdictOn(f.ID)
		if d.Undo && !found || !d.Undo && r.isDismissed(f.Tracked) && old.Reason == d.Reason {
			continue
		}
		if _, known := before[r]; !known {
			before[r] = encodeVerdicts(r.verdicts)
		}
		r.verdicts = slices.DeleteFunc(r.verdicts, func(v Verdict) bool { return v.ID == f.ID })
		if !d.Undo {
			r.verdicts = append(r.verdicts, verdict)
			sortVerdicts(r.verdicts)
		}
		ids = append(ids, f.ID)
	}
	for r, was := range before {
		edit.Files[r.Path+verdictsSuffix] = integrate.Rewrite{Before: was, After: encodeVerdicts(r.verdicts)}
	}
	// The message has no title and no reason, since the results may be encrypted.
	verb := "Dismiss"
	if d.Undo {
		verb = "Reopen"
	}
	edit.Message = fmt.Sprintf("%s %d findings\n\n%s", verb, len(ids), strings.Join(ids, "\n"))
	if len(ids) == 1 {
		edit.Message = verb + " finding " + ids[0]
	}
	return edit
}
