package local

import (
	"context"

	"github.com/drover-cli/drover/internal/backend/local/store"
)

// Changes starts to notice changes to the queue's records. It is nil if nothing was ever recorded.
func (q *Queue) Changes(ctx context.Context) (*store.Changes, error) {
	records, err := q.existing(ctx)
	if records == nil {
		return nil, err
	}
	return records.Changes(ctx)
}
