package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/workspace/result"
	"github.com/drover-cli/drover/internal/workspace/source"
	"github.com/drover-cli/drover/internal/workspace/workflow"
)

// recordedChanges is target.changes on disk. Names and text are bytes, since a JSON string holds only UTF-8.
type recordedChanges struct {
	// Unavailable is why there are none.
	Unavailable string   `json:"unavailable,omitempty"`
	Paths       [][]byte `json:"paths,omitempty"`
	Diff        []byte   `json:"diff,omitempty"`
	Truncated   bool     `json:"truncated,omitempty"`
}

// loadPrevious gives the target its last result and, if the workflow can update that, the changes since.
func (r *run) loadPrevious(ctx context.Context) error {
	previous, found, err := durable.ReadJSON[workflow.Previous](r.PreviousPath())
	if err != nil {
		return fmt.Errorf("read the previous result: %w", err)
	}
	if !found {
		return nil
	}
	r.target.Previous = &previous
	if previous.Reason != model.RerunSource {
		return nil
	}
	if !r.program.ReadsChanges() {
		r.updates = r.program.ReadsPrevious()
		return nil
	}
	recorded, err := r.changesSince(ctx, previous)
	if err != nil || recorded.Unavailable != "" {
		return err
	}
	r.updates = true
	r.target.Changes = &workflow.Changes{Diff: string(recorded.Diff), Truncated: recorded.Truncated}
	for _, name := range recorded.Paths {
		r.target.Changes.Paths = append(r.target.Changes.Paths, string(name))
	}
	return nil
}

// carryOver keeps what the last provenance said of the files that a workflow has handed on
// unchanged: what was masked in them and, if nobody was asked this time, who answered.
func carryOver(provenance *result.Provenance, files workflow.Files, last *workflow.Previous) {
	// A workflow is not shown another author's files, so one that is the same was not handed on.
	if last == nil || last.Reason.OtherAuthor() {
		return
	}
	carried := false
	for name, text := range last.Files {
		if now, kept := files[name]; !kept || now != text {
			continue
		}
		carried = true
		if len(provenance.Masked[name]) == 0 && len(last.Masked[name]) > 0 {
			provenance.Masked[name] = last.Masked[name]
		}
	}
	if !carried || len(provenance.Steps) > 0 {
		return
	}
	for _, step := range last.Steps {
		step.Reused = true
		step.Run = cmp.Or(step.Run, last.Run)
		provenance.Steps = append(provenance.Steps, step)
	}
}

// changesSince compares once and records the outcome, so that a replay takes the same
// path whether the old revision has come or gone meanwhile.
func (r *run) changesSince(ctx context.Context, last workflow.Previous) (recordedChanges, error) {
	path := filepath.Join(r.Evidence(), "changes.json")
	recorded, found, err := durable.ReadJSON[recordedChanges](path)
	if err != nil {
		return recorded, fmt.Errorf("read the record of the source's changes: %w", err)
	}
	if found {
		return recorded, nil
	}
	changes, err := source.ChangesSince(ctx, r.order.Target, last.Revision, last.MissingSubmodules,
		r.Source(), r.source.Paths...)
	if ctx.Err() != nil {
		return recorded, context.Cause(ctx)
	}
	if gone, ok := errors.AsType[*source.Unavailable](err); ok {
		recorded.Unavailable = fmt.Sprintf("revision %s cannot be had: %s", last.Revision, gone.Reason)
		fmt.Fprintln(os.Stderr, "target.changes is None, since", recorded.Unavailable)
	} else if err != nil {
		return recorded, fmt.Errorf("find the source's changes: %w", err)
	}
	recorded.Diff = []byte(changes.Diff)
	recorded.Truncated = changes.Truncated
	for _, name := range changes.Paths {
		recorded.Paths = append(recorded.Paths, []byte(name))
	}
	if err := durable.WriteJSON(path, recorded); err != nil {
		return recorded, fmt.Errorf("record the source's changes: %w", err)
	}
	return recorded, nil
}
