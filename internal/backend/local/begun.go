package local

import (
	"context"

	"github.com/drover-cli/drover/internal/backend/local/store"
	"github.com/drover-cli/drover/internal/model"
)

// BegunRuns returns every run that may have launched a worker, superseded and cleaned ones too.
func (q *Queue) BegunRuns(ctx context.Context) ([]model.Run, error) {
	records, err := q.existing(ctx)
	if records == nil {
		return nil, err
	}
	return store.Collect(records.WithEvidence(ctx))
}
