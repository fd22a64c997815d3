package claude

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/agent"
	"github.com/drover-cli/drover/internal/model"
)

// Identity goes by a subscription's account, since its tokens change every few hours.
func (driver) Identity(user harness.Env, profile model.ProfileSettings) []string {
	s, err := readUserSetup(user)
	if err != nil {
		return nil // the launch is refused for it
	}
	var global struct {
		OauthAccount struct{ AccountUUID, OrganizationUUID string }
	}
	_ = agent.ReadSettings(filepath.Join(cmp.Or(user["CLAUDE_CONFIG_DIR"], user["HOME"]), ".claude.json"),
		json.Unmarshal, &global)
	parts := s.env.Identity(func(name string) bool {
		proxy := strings.HasSuffix(strings.ToUpper(name), "_PROXY")
		return choosesLogin(name) && !proxy || harness.Matches(name, s.cloudVariables()...)
	})
	for _, helper := range s.settings.helpers() {
		parts = append(parts, *helper)
	}
	return append(parts, harness.Unguessable(s.stored.PrimaryAPIKey),
		global.OauthAccount.AccountUUID, global.OauthAccount.OrganizationUUID,
		cmp.Or(profile.Model, s.env["ANTHROPIC_MODEL"], s.settings.Model))
}
