package harness

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/drover-cli/drover/internal/sys/durable"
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
	OSSProvider    string `toml:"oss_provider,omitempty"`
	// Workspaces is one id or a list.
	Workspaces    any                      `toml:"forced_chatgpt_workspace_id,omitempty"`
	LegacyProfile string                   `toml:"profile,omitempty"`
	LoginStore    string                   `toml:"cli_auth_credentials_store,omitempty"`
	Providers     map[string]codexProvider `toml:"model_providers,omitempty"`
}

func codexHome(user environment) string { return cmp.Or(user["CODEX_HOME"], user.expand("~/.codex")) }

// readCodexSettings layers config.toml, the file of a --profile and a provider chosen with -c, as Codex does.
func readCodexSettings(user environment, args []string) (settings codexSettings, err error) {
	home := codexHome(user)
	if err := checkHome("CODEX_HOME", home); err != nil {
		return settings, err
	}
	path := filepath.Join(home, "config.toml")
	paths := []string{path}
	for _, name := range optionValues(args, "-p", "--profile") {
		paths = append(paths, filepath.Join(home, name+".config.toml"))
	}
	merged := map[string]any{}
	for _, path := range paths {
		var layer map[string]any
		if err := readSettings(path, toml.Unmarshal, &layer); err != nil {
			return settings, err
		}
		mergeTables(merged, layer)
	}
	for _, override := range optionValues(args, "-c", "--config") {
		var layer map[string]any
		if toml.Unmarshal([]byte(override), &layer) != nil {
			key, text, _ := strings.Cut(override, "=")
			_ = toml.Unmarshal([]byte(key+"="+asJSON(text)), &layer) // Codex judges what is still not TOML
		}
		mergeTables(merged, layer)
	}
	text, err := toml.Marshal(merged)
	if err = errors.Join(err, toml.Unmarshal(text, &settings)); err != nil {
		return settings, fmt.Errorf("read %s: %w", path, err)
	}
	return settings, settings.refusal(user, path)
}

// optionValues returns the values of an option, in any of its spellings.
func optionValues(args []string, short, long string) (values []string) {
	for i, arg := range args {
		switch {
		case (arg == short || arg == long) && i+1 < len(args):
			values = append(values, args[i+1])
		case strings.HasPrefix(arg, long+"="):
			values = append(values, arg[len(long)+1:])
		case strings.HasPrefix(arg, short):
			values = append(values, strings.TrimPrefix(arg[len(short):], "="))
		}
	}
	return values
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
func (s codexSettings) refusal(user environment, path string) error {
	// With "auto", Codex removes the file once the keyring has the login.
	inKeyring := s.LoginStore == "keyring" || s.LoginStore == "auto" && !durable.Exists(codexLoginFile(user))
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

func codexLoginFile(user environment) string { return filepath.Join(codexHome(user), "auth.json") }

func (s codexSettings) builtIn() bool { return cmp.Or(s.Provider, "openai") == "openai" }

// usesLogin reports whether the provider is sent Codex's own login.
func (s codexSettings) usesLogin() bool {
	provider := s.Providers[s.Provider]
	ownKey := provider["env_key"] != nil || provider["experimental_bearer_token"] != nil
	return s.builtIn() || provider["requires_openai_auth"] == true && !ownKey
}

// login links the user's login into home, and returns the settings that lead to their provider.
func (c codex) login(p *plan, home string) (codexSettings, error) {
	settings, err := readCodexSettings(p.user, p.Profile.Args)
	if err != nil {
		return settings, err
	}
	dotenv := filepath.Join(codexHome(p.user), ".env")
	if err := readSettings(dotenv, unmarshalDotenv, p.user); err != nil {
		return settings, err
	}
	p.passAll(c.traits().variables...)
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
	file := codexLoginFile(p.user)
	_ = readSettings(file, json.Unmarshal, &stored) // Codex may be rewriting it, and judges a broken one itself
	p.secrets = append(p.secrets, stored.Key, stored.Tokens.ID, stored.Tokens.Access, stored.Tokens.Refresh)
	loggedIn := durable.Exists(file) ||
		cmp.Or(p.env["CODEX_API_KEY"], p.env["CODEX_ACCESS_TOKEN"], p.env["OPENAI_FEDERATION_RULE_ID"]) != ""
	if !loggedIn && settings.builtIn() && settings.BaseURL == "" {
		settings.adoptOpenAIVariables(p)
	}
	p.intent.Subscription = settings.usesLogin() && stored.Tokens.Access != "" && p.env["CODEX_API_KEY"] == ""

	provider := settings.Providers[settings.Provider]
	settings.Providers = nil
	if provider != nil {
		provider.prepare(p)
		settings.Providers = map[string]codexProvider{settings.Provider: provider}
	}
	switch {
	case strings.HasPrefix(settings.Provider, "amazon-"):
		p.passAll("AWS_*")
	case strings.HasPrefix(settings.Provider, "google-"):
		p.passAll(googleVariables...)
	}
	return settings, errors.Join(linkInto(home, file), linkInto(home, dotenv))
}

// adoptOpenAIVariables is for a Codex with no login and no endpoint of its own,
// which reaches nobody in a terminal. It reads neither variable itself.
func (s *codexSettings) adoptOpenAIVariables(p *plan) {
	key, url := p.env["OPENAI_API_KEY"], p.env["OPENAI_BASE_URL"]
	if key != "" {
		p.env["CODEX_API_KEY"] = key
	}
	if url != "" {
		s.Provider = "openai-base-url"
		provider := codexProvider{"name": "OPENAI_BASE_URL", "base_url": url, "requires_openai_auth": true}
		s.Providers = map[string]codexProvider{s.Provider: provider}
	}
}

// unmarshalDotenv sets the plain assignments of Codex's .env in an environment,
// so that drover knows what to mask. Codex reads the file itself, over the shell's values.
func unmarshalDotenv(data []byte, into any) error {
	assignment := regexp.MustCompile(`(?m)^\s*(?:export\s+)?(\w+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|(\S*))`)
	for _, match := range assignment.FindAllStringSubmatch(string(data), -1) {
		// Codex ignores its own variables there, and a value with "$" may need the shell's.
		if !strings.HasPrefix(strings.ToUpper(match[1]), "CODEX_") && !strings.Contains(match[2]+match[4], "$") {
			into.(environment)[match[1]] = match[2] + match[3] + match[4]
		}
	}
	return nil
}
