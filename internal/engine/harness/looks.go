package harness

import (
	"github.com/drover-cli/drover/internal/engine/looks"
	"github.com/drover-cli/drover/internal/model"
)

// Witness is a harness that can tell what a worker looked at. Any other's worker may have seen everything.
type Witness interface {
	// Looks returns all that an ended launch looked at in the source and the worktree, without
	// fingerprints. The error says why that is not known.
	Looks(profile model.ProfileSettings, places Places, stdout string) ([]looks.Look, error)
}
