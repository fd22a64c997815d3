package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/agent"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// userSettings is what carries over from the user's config.toml.
type userSettings struct {
	Model          string `toml:"model,omitempty"`
	Effort         string `toml:"model_reasoning_effort,omitempty"`
	ContextWindow  int64  `toml:"model_context_window,omitempty"`
	Provider       string `toml:"model_provider,omitempty"`
	BaseURL        string `toml:"openai_base_url,omitempty"`
	ChatGPTBaseURL string `toml:"chatgpt_base_url,omitempty"`
	LoginMethod    string `toml:"forced_login_method,omitempty"`
	OSSProvider    string `toml:"oss_provider,omitempty"`
	// Workspaces is one id or a list.
	Workspaces    any                      `toml:"forced_chatgpt_workspace_id,omitempty"`
	LegacyProfile string                   `toml:"profile,omitempty"`
	LoginStore    string                   `toml:"cli_auth_credentials_store,omitempty"`
	Providers     map[string]providerTable `toml:"model_providers,omitempty"`
}

func userHome(user harness.Env) string { return cmp.Or(user["CODEX_HOME"], user.Expand("~/.codex")) }

// readUserSettings layers config.toml, the file of a --profile and a provider chosen with -c, as Codex does.
func readUserSettings(user harness.Env, args []string) (settings userSettings, err error) {
	home := userHome(user)
	if err := agent.CheckHome("CODEX_HOME", home); err != nil {
		return settings, err
	}
	path := filepath.Join(home, "config.toml")
	paths := []string{path}
	for _, name := range agent.OptionValues(args, "-p", "--profile") {
		paths = append(paths, filepath.Join(home, name+".config.toml"))
	}
	merged := map[string]any{}
	for _, path := range paths {
		var layer map[string]any
		if err := agent.ReadSettings(path, toml.Unmarshal, &layer); err != nil {
			return settings, err
		}
		mergeTables(merged, layer)
	}
	for _, override := range agent.OptionValues(args, "-c", "--config") {
		var layer map[string]any
		if toml.Unmarshal([]byte(override), &layer) != nil {
			key, text, _ := strings.Cut(override, "=")
			_ = toml.Unmarshal([]byte(key+"="+agent.AsJSON(text)), &layer) // Codex judges what is still not TOML
		}
		mergeTables(merged, layer)
	}
	text, err := toml.Marshal(merged)
	if err != nil {
		return settings, fmt.Errorf("merge the layers over %s: %w", path, err)
	}
	if err := toml.Unmarshal(text, &settings); err != nil {
		return settings, fmt.Errorf("read %s: %w", path, err)
	}
	return settings, settings.refusal(user, path)
}

func mergeTables(base, layer map[string]any) {
	for key, value := range layer {
		below, both := base[key].(map[string]any)
		if table, ok := value.(map[string]any); ok && both {
			mergeTables(below, table)
		} else {
			base[key] = value
		}
	}
}

// refusal names a setting that chooses the endpoint or the account, and that a session's home cannot honour.
func (s userSettings) refusal(user harness.Env, path string) error {
	// With "auto", Codex removes the file once the keyring has the login.
	inKeyring := s.LoginStore == "keyring" || s.LoginStore == "auto" && !durable.Exists(loginFile(user))
	switch {
	case s.LegacyProfile != "":
		return fmt.Errorf(`codex no longer takes the profile setting in %s; move that profile to %s.config.toml, `+
			`and give drover's profile args = ["--profile", %[2]q]`, path, s.LegacyProfile)
	case s.Providers[s.Provider]["gateway_oauth"] != nil:
		return fmt.Errorf("a gateway_oauth login is tied to one CODEX_HOME; give the provider in %s an env_key or "+
			"an auth command", path)
	case inKeyring && s.usesLogin() && user["CODEX_API_KEY"] == "":
		return fmt.Errorf(`a login in the keyring is tied to one CODEX_HOME; `+
			`set cli_auth_credentials_store = "file" in %s and run codex login`, path)
	}
	return nil
}

func loginFile(user harness.Env) string { return filepath.Join(userHome(user), "auth.json") }

func (s userSettings) builtIn() bool { return cmp.Or(s.Provider, "openai") == "openai" }

// usesLogin reports whether the provider is sent Codex's own login.
func (s userSettings) usesLogin() bool {
	provider := s.Providers[s.Provider]
	ownKey := provider["env_key"] != nil || provider["experimental_bearer_token"] != nil
	return s.builtIn() || provider["requires_openai_auth"] == true && !ownKey
}

// login links the user's login into home, and returns the settings that lead to their provider.
func (c driver) login(p *agent.Plan, home string) (userSettings, error) {
	settings, err := readUserSettings(p.User, p.Profile.Args)
	if err != nil {
		return settings, err
	}
	dotenv := filepath.Join(userHome(p.User), ".env")
	if err := agent.ReadSettings(dotenv, unmarshalDotenv, p.User); err != nil {
		return settings, err
	}
	p.PassAll(c.Traits().Variables...)
	if settings.LoginStore != "ephemeral" {
		settings.LoginStore = "file"
	}

	var stored struct {
		Key    string `json:"OPENAI_API_KEY"`
		Tokens struct {
			ID      string `json:"id_token"`
			Access  string `json:"access_token"`
			Refresh string `json:"refresh_token"`
		}
	}
	file := loginFile(p.User)
	_ = agent.ReadSettings(file, json.Unmarshal, &stored) // Codex may be rewriting it, and judges a broken one itself
	p.Secrets = append(p.Secrets, stored.Key, stored.Tokens.ID, stored.Tokens.Access, stored.Tokens.Refresh)
	loggedIn := durable.Exists(file) ||
		cmp.Or(p.Env["CODEX_API_KEY"], p.Env["CODEX_ACCESS_TOKEN"], p.Env["OPENAI_FEDERATION_RULE_ID"]) != ""
	if !loggedIn && settings.builtIn() && settings.BaseURL == "" {
		settings.adoptOpenAIVariables(p)
	}
	p.Intent.Subscription = settings.usesLogin() && stored.Tokens.Access != "" && p.Env["CODEX_API_KEY"] == ""

	provider := settings.Providers[settings.Provider]
	settings.Providers = nil
	if provider != nil {
		provider.prepare(p)
		settings.Providers = map[string]providerTable{settings.Provider: provider}
	}
	switch {
	case strings.HasPrefix(settings.Provider, "amazon-"):
		p.PassAll("AWS_*")
	case strings.HasPrefix(settings.Provider, "google-"):
		p.PassAll(agent.GoogleVariables...)
	}
	return settings, agent.LinkInto(home, file, dotenv)
}

// adoptOpenAIVariables is for a Codex with no login and no endpoint of its own,
// which reaches nobody in a terminal. It reads neither variable itself.
func (s *userSettings) adoptOpenAIVariables(p *agent.Plan) {
	key, url := p.Env["OPENAI_API_KEY"], p.Env["OPENAI_BASE_URL"]
	if key != "" {
		p.Env["CODEX_API_KEY"] = key
	}
	if url != "" {
		s.Provider = "openai-base-url"
		provider := providerTable{"name": "OPENAI_BASE_URL", "base_url": url, "requires_openai_auth": true}
		s.Providers = map[string]providerTable{s.Provider: provider}
	}
}

// unmarshalDotenv sets the plain assignments of Codex's .env in an environment,
// so that drover knows what to mask. Codex reads the file itself, over the shell's values.
func unmarshalDotenv(data []byte, into any) error {
	assignment := regexp.MustCompile(`(?m)^\s*(?:export\s+)?(\w+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|(\S*))`)
	for _, match := range assignment.FindAllStringSubmatch(string(data), -1) {
		// Codex ignores its own variables there, and a value with "$" may need the shell's.
		if !strings.HasPrefix(strings.ToUpper(match[1]), "CODEX_") && !strings.Contains(match[2]+match[4], "$") {
			into.(harness.Env)[match[1]] = match[2] + match[3] + match[4]
		}
	}
	return nil
}
