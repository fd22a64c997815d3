package answers

import (
	"context"

	"github.com/drover-cli/drover/internal/engine/looks"
	"github.com/drover-cli/drover/internal/model"
)

// View is what a worker could see besides its request.
type View struct {
	// Source is the digest of the frozen source's content.
	Source string            `json:"source"`
	Method model.MethodFiles `json:"method"`
}

// Fits reports whether a worker that was asked the same today would see what this one saw.
// roots hold the files that today describes.
func (e Entry) Fits(ctx context.Context, today View, roots looks.Roots) (bool, error) {
	sameSource := e.View.Source == today.Source
	alike := e.View.Method.LookAlike(today.Method)
	switch {
	case sameSource && e.View.Method.Identical(today.Method):
		return true, nil
	case !e.Looks.Complete:
		return sameSource && alike, nil
	case today.Method.StartWorkers && !alike:
		// What makes the worker is in no look of its own.
		return false, nil
	default:
		return e.Looks.Holds(ctx, roots)
	}
}
