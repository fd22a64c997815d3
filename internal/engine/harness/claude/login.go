package claude

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/agent"
	"github.com/drover-cli/drover/internal/model"
)

// loginSettings has the settings that say how the user reaches a provider. They
// carry over, because --restricted drops them with the hooks.
type loginSettings struct {
	Model               string            `json:"model,omitempty"`
	ModelOverrides      map[string]string `json:"modelOverrides,omitempty"`
	Method              string            `json:"forceLoginMethod,omitempty"`
	Organization        json.RawMessage   `json:"forceLoginOrgUUID,omitempty"`
	APIKeyHelper        string            `json:"apiKeyHelper,omitempty"`
	AWSAuthRefresh      string            `json:"awsAuthRefresh,omitempty"`
	AWSCredentialExport string            `json:"awsCredentialExport,omitempty"`
	GCPAuthRefresh      string            `json:"gcpAuthRefresh,omitempty"`
	ProxyAuthHelper     string            `json:"proxyAuthHelper,omitempty"`
}

// helpers are the settings that hold a shell command.
func (l *loginSettings) helpers() []*string {
	return []*string{&l.APIKeyHelper, &l.AWSAuthRefresh, &l.AWSCredentialExport, &l.GCPAuthRefresh, &l.ProxyAuthHelper}
}

// settingsEnv is the env of a settings file.
type settingsEnv map[string]json.RawMessage

func (c settingsEnv) values() harness.Env {
	env := harness.Env{}
	for name, raw := range c {
		value := string(raw)
		_ = json.Unmarshal(raw, &value) // a number stays as it is written
		env[name] = value
	}
	return env
}

// settingsFile is what drover reads of a settings.json.
type settingsFile struct {
	loginSettings
	Env settingsEnv `json:"env"`
}

// userSetup is how the user's Claude Code reaches a provider in a terminal.
type userSetup struct {
	home     string
	settings settingsFile
	// env is the shell's, overridden by that of .claude.json, and then by that of settings.json.
	env    harness.Env
	stored struct {
		ClaudeAiOauth struct{ AccessToken, RefreshToken string }
		PrimaryAPIKey string
		Env           settingsEnv
	}
}

func (s *userSetup) settingsPath() string { return filepath.Join(s.home, "settings.json") }

func readUserSetup(user harness.Env) (*userSetup, error) {
	s := &userSetup{home: cmp.Or(user["CLAUDE_CONFIG_DIR"], user.Expand("~/.claude")), env: maps.Clone(user)}
	if err := agent.CheckHome("CLAUDE_CONFIG_DIR", s.home); err != nil {
		return nil, err
	}
	if err := agent.ReadSettings(s.settingsPath(), json.Unmarshal, &s.settings); err != nil {
		return nil, err
	}
	// Other Claude Codes rewrite these all the time, and it judges a broken one itself.
	global := filepath.Join(cmp.Or(user["CLAUDE_CONFIG_DIR"], user["HOME"]), ".claude.json")
	_ = agent.ReadSettings(filepath.Join(s.home, ".credentials.json"), json.Unmarshal, &s.stored)
	_ = agent.ReadSettings(global, json.Unmarshal, &s.stored)
	maps.Copy(s.env, s.stored.Env.values())
	maps.Copy(s.env, s.settings.Env.values())

	for name, value := range s.stored.Env.values() {
		// Claude Code applies this file over the variables that drover gives it.
		if choosesLogin(name) && s.env[name] != value {
			return nil, fmt.Errorf("%s and %s give %s different values; remove it from one", global,
				s.settingsPath(), name)
		}
	}
	if s.env["CLAUDE_CONFIG_DIR"] != user["CLAUDE_CONFIG_DIR"] {
		return nil, fmt.Errorf("the settings in %s set CLAUDE_CONFIG_DIR, which drover cannot follow; set it in "+
			"your shell", s.home)
	}
	for _, name := range []string{"CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR", "CLAUDE_CODE_OAUTH_TOKEN_FILE_DESCRIPTOR"} {
		if s.env[name] != "" {
			return nil, fmt.Errorf("the login in %s cannot be shared between launches; use a variable or an "+
				"apiKeyHelper", name)
		}
	}
	return s, nil
}

// choosesLogin is true of the variables that say where Claude Code's requests go, or whose they are.
func choosesLogin(name string) bool {
	endpoint := harness.Matches(strings.ToUpper(name), "ANTHROPIC_*", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_*",
		"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY", "CLAUDE_CODE_USE_GATEWAY",
		"CLAUDE_CODE_USE_MANTLE", "CLAUDE_CODE_USE_ANTHROPIC_*", "HTTP_PROXY", "HTTPS_PROXY")
	return endpoint && !strings.Contains(name, "_MODEL")
}

// checkProject refuses a folder whose own settings give a terminal another endpoint or account.
func (s *userSetup) checkProject(dir string) error {
	for _, name := range []string{"settings.json", "settings.local.json"} {
		var project settingsFile
		path := filepath.Join(dir, ".claude", name)
		_ = agent.ReadSettings(path, json.Unmarshal, &project) // Claude Code skips a broken one too
		var differing []string
		for name, value := range project.Env.values() {
			cloud := harness.Matches(name, s.cloudVariables()...)
			if (choosesLogin(name) || cloud) && s.env[name] != value {
				differing = append(differing, name)
			}
		}
		for i, helper := range project.helpers() {
			if *helper != "" && *helper != *s.settings.helpers()[i] {
				differing = append(differing, "a credential helper")
			}
		}
		if len(differing) > 0 {
			return fmt.Errorf("%s sets %s for this folder, and agents run in another, where they would reach another "+
				"endpoint or account; set the same in your shell or in %s",
				path, slices.Min(differing), s.settingsPath())
		}
	}
	return nil
}

// checkAccepted refuses settings that Claude Code finds invalid. In a terminal it
// then ignores the whole file, and so reaches another endpoint than the file names.
func (s *userSetup) checkAccepted(probe agent.Probe) error {
	helped := slices.ContainsFunc(s.settings.helpers(), func(helper *string) bool { return *helper != "" })
	if !helped && !slices.ContainsFunc(slices.Collect(maps.Keys(s.settings.Env)), choosesLogin) {
		return nil
	}
	var whole map[string]json.RawMessage
	if err := agent.ReadSettings(s.settingsPath(), json.Unmarshal, &whole); err != nil {
		return err
	}
	// With no other login, Claude Code counts as logged in only if it takes the file.
	whole["env"] = json.RawMessage(`{"ANTHROPIC_AUTH_TOKEN":"none"}`)
	delete(whole, "apiKeyHelper")
	if _, err := harness.WritePrivate(probe.Home, "settings.json", agent.AsJSON(whole)); err != nil {
		return err
	}
	if status, _ := probe.Run("auth", "status"); strings.Contains(status, `"loggedIn": false`) {
		return fmt.Errorf("claude ignores %s, and the login in it, because a setting is invalid; run claude doctor",
			s.settingsPath())
	}
	return nil
}

// cloudVariables are those of the cloud that Claude Code is set to use, if any.
func (s *userSetup) cloudVariables() (patterns []string) {
	for name, value := range s.env {
		cloud, found := strings.CutPrefix(name, "CLAUDE_CODE_USE_")
		if !found || slices.Contains([]string{"", "0", "false"}, strings.ToLower(value)) {
			continue
		}
		switch cloud {
		case "BEDROCK", "MANTLE", "ANTHROPIC_AWS":
			patterns = append(patterns, "AWS_*")
		case "VERTEX", "ANTHROPIC_GOOGLE_CLOUD":
			patterns = slices.Concat(patterns, agent.GoogleVariables, []string{"CLOUD_ML_REGION", "VERTEX_REGION_*"})
		case "FOUNDRY":
			patterns = append(patterns, "AZURE_*", "IDENTITY_*", "MSI_*")
		}
	}
	return patterns
}

// login gives the launch the endpoint and the account that Claude Code has in a terminal.
func (c driver) login(p *agent.Plan) (launchSettings, error) {
	s, err := readUserSetup(p.User)
	if err != nil {
		return launchSettings{}, err
	}
	p.User = s.env
	p.PassAll(append(s.cloudVariables(), c.Traits().Variables...)...)
	login := s.settings.loginSettings
	for _, helper := range login.helpers() {
		if *helper != "" {
			// In the cwd, a helper could load code from the copy of the source.
			*helper = "cd || exit\n" + *helper
			p.PassHelperEnv(agent.Confined(p.Profile) || !p.Profile.Allows(model.AllowShell))
		}
	}
	p.Secrets = append(p.Secrets, s.stored.ClaudeAiOauth.AccessToken, s.stored.ClaudeAiOauth.RefreshToken,
		s.stored.PrimaryAPIKey)
	p.Intent.Home = s.home
	p.Intent.Subscription = len(s.cloudVariables()) == 0 &&
		cmp.Or(login.APIKeyHelper, s.stored.PrimaryAPIKey, p.Env["ANTHROPIC_API_KEY"],
			p.Env["ANTHROPIC_AUTH_TOKEN"]) == ""
	return launchSettings{loginSettings: login}, nil
}
