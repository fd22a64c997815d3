package turn

import (
	"context"

	"github.com/drover-cli/drover/internal/engine/looks"
)

// Looks returns what the worker looked at in a turn that has been taken, and in the earlier turns of
// its folder. Whatever is in doubt, a failure to read included, makes the record incomplete.
func (r *Runner) Looks(_ context.Context, _ Turn) looks.Record {
	return looks.Record{}
}
