package turn

import (
	"context"
	"fmt"

	"github.com/drover-cli/drover/internal/engine/harness/registry"
	"github.com/drover-cli/drover/internal/model"
)

// CheckProfile refuses a profile that cannot run here, or cannot be held to the caps.
func CheckProfile(ctx context.Context, name string, profile model.ProfileSettings, terms model.Terms) error {
	adapter, err := registry.For(profile.Harness)
	if err != nil {
		return fmt.Errorf("profile %s: %w", name, err)
	}
	findings, err := adapter.Check(ctx, profile)
	advice := adapter.Capabilities().CapAdvice
	switch {
	case err != nil:
		return fmt.Errorf("profile %s: %w", name, err)
	case terms.CapsCost() && !findings.ReportsCost:
		return fmt.Errorf("a cost cap cannot be enforced, because profile %s reports no cost; %s", name, advice)
	case terms.MaxTokens > 0 && !findings.ReportsTokens:
		return fmt.Errorf("a token cap cannot be enforced, because profile %s reports no tokens; %s", name, advice)
	}
	return nil
}
