package run

import (
	"context"

	"github.com/drover-cli/drover/internal/tools/citation"
	"github.com/drover-cli/drover/internal/tools/pdftext"
	"github.com/drover-cli/drover/internal/workspace/workflow"
)

// citedSource is the frozen source, for checking citations.
func (r *run) citedSource() *citation.Source {
	return citation.NewSource(r.Source(), func(ctx context.Context, path string) ([]citation.Page, error) {
		return pdftext.Read(ctx, r.order.Plan.Drover.Path, path)
	})
}

// Verify implements workflow.Host. It is no step: the source is frozen, so a replay finds the same.
func (s *steps) Verify(ctx context.Context, files workflow.Files) (workflow.Files, []string, error) {
	s.verified.Store(true)
	// An answer that is paid for is judged even if the run was cancelled just now.
	report, err := s.cited.Check(context.WithoutCancel(ctx), files)
	return report.Files, report.Problems, err
}

// unverified lists the evidence in a publication that does not hold or cannot be checked, if the method checks evidence.
// It looks at the files themselves, since a workflow may add to its answers, or publish its last result again.
func (s *steps) unverified(ctx context.Context, files workflow.Files) ([]string, error) {
	if !s.verified.Load() && !s.program.ChecksEvidence() {
		return nil, nil
	}
	report, err := s.cited.Inspect(context.WithoutCancel(ctx), files)
	return append(report.Problems, report.Unverified...), err
}
