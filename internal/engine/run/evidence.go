package run

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/tools/citation"
	"github.com/drover-cli/drover/internal/tools/doctext"
	"github.com/drover-cli/drover/internal/workspace/workflow"
)

// readDocument reads once and records the outcome, so that a replay judges alike even if the reader has changed.
func (r *run) readDocument(ctx context.Context, name string) ([]citation.Page, error) {
	record := filepath.Join(r.Evidence(), fmt.Sprintf("pages-%.8x.json", sha256.Sum256([]byte(name))))
	pages, found, err := durable.ReadJSON[[]citation.Page](record)
	if err != nil {
		return nil, fmt.Errorf("read the record of its pages: %w", err)
	}
	if found {
		return pages, nil
	}
	text, err := doctext.Read(ctx, filepath.Join(r.Source(), name))
	if errors.Is(err, doctext.ErrNoPoppler) {
		// The answer is paid for, so it is published as unverified.
		fmt.Fprintf(os.Stderr, "evidence in %q is not checked, since %v\n", name, err)
	} else if err != nil {
		return nil, err
	}
	if err := durable.WriteJSON(record, text.Pages); err != nil {
		return nil, fmt.Errorf("record its pages: %w", err)
	}
	return text.Pages, nil
}

// Verify implements workflow.Host. It is no step: the source is frozen, so a replay finds the same.
func (s *steps) Verify(ctx context.Context, files workflow.Files) (workflow.Files, []string, error) {
	s.verified.Store(true)
	// An answer that is paid for is judged even if the run was cancelled just now.
	report, err := s.cited.Check(context.WithoutCancel(ctx), files)
	return report.Files, report.Problems, err
}

// unverified lists a publication's evidence that does not hold or cannot be checked, if the method checks evidence.
// It looks at the files themselves, since a workflow may add to its answers, or publish its last result again.
func (s *steps) unverified(ctx context.Context, files workflow.Files) ([]string, error) {
	if !s.verified.Load() && !s.program.ChecksEvidence() {
		return nil, nil
	}
	report, err := s.cited.Inspect(context.WithoutCancel(ctx), files)
	return append(report.Problems, report.Unverified...), err
}
