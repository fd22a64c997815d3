package codex

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/agent"
	"github.com/drover-cli/drover/internal/model"
)

// Identity goes by a subscription's account, since its tokens change.
func (driver) Identity(user harness.Env, profile model.ProfileSettings) []string {
	settings, err := readUserSettings(user, profile.Args)
	if err != nil {
		return nil // the launch is refused for it
	}
	provider := settings.Providers[settings.Provider]
	address, _ := provider["base_url"].(string)
	token, _ := provider["experimental_bearer_token"].(string)
	variable, _ := provider["env_key"].(string)
	parts := []string{
		settings.Provider, harness.WithoutPassword(cmp.Or(address, settings.BaseURL)),
		harness.Unguessable(cmp.Or(user[variable], token)), cmp.Or(profile.Model, settings.Model),
	}
	var variables []string
	switch {
	case strings.HasPrefix(settings.Provider, "amazon-"):
		variables = []string{"AWS_*"}
	case settings.usesLogin():
		var stored struct {
			Key    string `json:"OPENAI_API_KEY"`
			Tokens struct {
				Account string `json:"account_id"`
			}
		}
		_ = agent.ReadSettings(loginFile(user), json.Unmarshal, &stored)
		parts = append(parts, harness.Unguessable(stored.Key), stored.Tokens.Account)
		variables = []string{"CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_API_KEY", "OPENAI_BASE_URL"}
	}
	return slices.Concat(parts, user.Identity(func(name string) bool { return harness.Matches(name, variables...) }))
}
