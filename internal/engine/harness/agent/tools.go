package agent

import (
	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/model"
)

// ToolChecker is a Driver whose CLI has some of its tools only if the user has installed other programs.
type ToolChecker interface {
	// MissingTools says what the agent will have to do without. It starts no process.
	MissingTools(profile model.ProfileSettings, user harness.Env) []string
}

// MissingTools is the driver's, if it is a ToolChecker.
func (h Harness) MissingTools(profile model.ProfileSettings, user harness.Env) []string {
	if driver, ok := h.driver.(ToolChecker); ok {
		return driver.MissingTools(profile, user)
	}
	return nil
}
