package harness

import (
	"fmt"

	"github.com/drover-cli/drover/internal/model"
)

// For returns the harness that a profile names.
func For(name string) (Harness, error) {
	switch name {
	case model.HarnessClaude:
		return agent{claude{}}, nil
	case model.HarnessCodex:
		return agent{codex{}}, nil
	case model.HarnessPi:
		return agent{pi{}}, nil
	case model.HarnessCommand:
		return command{}, nil
	}
	return nil, fmt.Errorf("there is no harness %q; use claude, codex, pi or command", name)
}

// Installed lists the agent harnesses whose CLI is on PATH, in order of preference.
func Installed() []string {
	var found []string
	for _, name := range []string{model.HarnessClaude, model.HarnessCodex, model.HarnessPi} {
		if _, err := lookPath(name, ownEnvironment()["PATH"]); err == nil {
			found = append(found, name)
		}
	}
	return found
}
