package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/drover-cli/drover/internal/secret"
	"github.com/pelletier/go-toml/v2"
)

// codexSettings is what carries over from the user's config.toml.
type codexSettings struct {
	Model          string `toml:"model,omitempty"`
	Effort         string `toml:"model_reasoning_effort,omitempty"`
	ContextWindow  int64  `toml:"model_context_window,omitempty"`
	Provider       string `toml:"model_provider,omitempty"`
	BaseURL        string `toml:"openai_base_url,omitempty"`
	ChatGPTBaseURL string `toml:"chatgpt_base_url,omitempty"`
	LoginMethod    string `toml:"forced_login_method,omitempty"`
	LoginStore     string `toml:"cli_auth_credentials_store,omitempty"`
	// Providers pass through with whatever keys they have.
	Providers map[string]codexProvider `toml:"model_providers,omitempty"`
}

type codexProvider map[string]any

func codexHome(user environment) string { return cmp.Or(user["CODEX_HOME"], user.expand("~/.codex")) }

func readCodexSettings(user environment) (settings codexSettings, err error) {
	path := filepath.Join(codexHome(user), "config.toml")
	err = readSettings(path, toml.Unmarshal, &settings)
	if err == nil && settings.LoginStore == "keyring" && cmp.Or(user["CODEX_API_KEY"], user["OPENAI_API_KEY"], settings.Provider) == "" {
		err = fmt.Errorf(`a login in the keyring is tied to one CODEX_HOME; set cli_auth_credentials_store = "file" in %s and run codex login`, path)
	}
	settings.LoginStore = "file"
	return settings, err
}

// login links the user's login into home, and returns the settings that lead to their provider.
func (codex) login(p *plan, home string) (codexSettings, error) {
	settings, err := readCodexSettings(p.user)
	if err != nil {
		return settings, err
	}
	var stored struct {
		Key    string `json:"OPENAI_API_KEY"`
		Tokens struct {
			ID      string `json:"id_token"`
			Access  string `json:"access_token"`
			Refresh string `json:"refresh_token"`
		}
	}
	file := filepath.Join(codexHome(p.user), "auth.json")
	_ = readSettings(file, json.Unmarshal, &stored) // Codex may be rewriting it, and judges a broken one itself
	p.secrets = append(p.secrets, stored.Key, stored.Tokens.ID, stored.Tokens.Access, stored.Tokens.Refresh)
	if key := p.env["OPENAI_API_KEY"]; key != "" && stored.Key+stored.Tokens.Access == "" {
		p.env.setDefault("CODEX_API_KEY", key) // the only variable that codex exec logs in with
	}

	provider := settings.Providers[settings.Provider]
	if url := p.user["OPENAI_BASE_URL"]; url != "" && settings.BaseURL == "" && cmp.Or(settings.Provider, "openai") == "openai" {
		// Codex no longer reads this variable itself.
		settings.Provider = "openai-base-url"
		provider = codexProvider{"name": "OPENAI_BASE_URL", "base_url": url, "requires_openai_auth": true}
	}
	if settings.Providers = nil; provider != nil {
		provider.prepare(p)
		settings.Providers = map[string]codexProvider{settings.Provider: provider}
	}
	if settings.Provider == "amazon-bedrock" {
		p.passAll("AWS_*")
	}
	usesLogin := cmp.Or(settings.Provider, "openai") == "openai" || provider["requires_openai_auth"] == true && provider["env_key"] == nil
	p.intent.Subscription = usesLogin && stored.Tokens.Access != "" && p.env["CODEX_API_KEY"] == ""
	return settings, linkInto(home, file)
}

// prepare passes the provider's variables to the worker, and moves its literal
// credentials there, since the session's config.toml lies in drover's state.
func (c codexProvider) prepare(p *plan) {
	if token, ok := c["experimental_bearer_token"].(string); ok && c["env_key"] == nil {
		c["env_key"], p.user["PROVIDER_TOKEN"] = "PROVIDER_TOKEN", token
	}
	delete(c, "experimental_bearer_token")
	if name, ok := c["env_key"].(string); ok {
		p.passLogin(name)
	}
	named, _ := c["env_http_headers"].(map[string]any)
	if named == nil {
		named = map[string]any{}
	}
	literal, _ := c["http_headers"].(map[string]any)
	for i, header := range slices.Sorted(maps.Keys(literal)) {
		if secret.IsName(header) {
			name := fmt.Sprint("PROVIDER_HEADER_", i)
			named[header], p.user[name] = name, fmt.Sprint(literal[header])
			delete(literal, header)
		}
	}
	for _, name := range named {
		p.passLogin(fmt.Sprint(name))
	}
	if len(named) > 0 {
		c["env_http_headers"] = named
	}
	if c["base_url"] == nil {
		return // a built-in provider takes few keys
	}
	for _, retries := range []string{"request_max_retries", "stream_max_retries"} {
		if c[retries] == nil {
			c[retries] = 1
		}
	}
}
