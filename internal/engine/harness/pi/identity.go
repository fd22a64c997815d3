package pi

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/agent"
	"github.com/drover-cli/drover/internal/model"
)

// Identity goes by the agent folder of a subscription that names no account, since its tokens change.
func (driver) Identity(user harness.Env, profile model.ProfileSettings) []string {
	s, _ := readUserSetup(user, profile) // the launch is refused for an error
	var models struct {
		Providers map[string]struct{ BaseURL, APIKey string }
	}
	var logins map[string]struct{ Type, Key, AccountID string }
	_ = agent.ReadSettings(filepath.Join(s.home, "models.json"), unmarshalLoosely, &models)
	_ = agent.ReadSettings(filepath.Join(s.home, "auth.json"), json.Unmarshal, &logins)
	provider, login := models.Providers[s.provider], logins[s.provider]
	parts := []string{s.provider, s.model, harness.WithoutPassword(provider.BaseURL), login.AccountID}
	if login.Type == "oauth" && login.AccountID == "" {
		parts = append(parts, s.home)
	}
	for _, key := range []string{provider.APIKey, login.Key} {
		parts = append(parts, harness.Unguessable(key), harness.Unguessable(user[strings.Trim(key, "${}")]))
	}
	family, _, _ := strings.Cut(s.provider, "-")
	own := func(name string) bool { return harness.Matches(name, providerVariables[family]...) }
	return append(parts, user.Identity(own)...)
}
