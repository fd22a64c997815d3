package harness

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/drover-cli/drover/internal/model"
)

const (
	// codexMaxPrompt is the most characters that Codex takes.
	codexMaxPrompt = 1 << 20
	// codexMaxResult is how many tokens of a child's result Codex keeps. By default
	// it keeps a few pages; with no bound, one result could overflow the context.
	codexMaxResult = 64_000
)

// codex is OpenAI's Codex CLI. Each session gets a CODEX_HOME of its own, with
// the user's provider and login and none of their instructions, hooks or servers.
type codex struct{}

func (codex) traits() traits {
	return traits{
		name: "codex", npm: "@openai/codex", tested: "0.177.4",
		homeVariable: "CODEX_HOME", defaultHome: ".codex",
		help: []string{"exec", "--help"},
		// The versions that have --ignore-rules also know permission profiles, which no flag shows.
		flags: []string{"--json", "--skip-git-repo-check", "--ignore-rules", "--dangerously-bypass-hook-trust"},
		variables: []string{"OPENAI_*", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "CODEX_AUTHAPI_BASE_URL",
			"CODEX_CA_CERTIFICATE", "CODEX_OSS_*", "CODEX_REFRESH_TOKEN_URL_OVERRIDE"},
	}
}

func (codex) check(probe probe, found *Findings) error {
	found.ReportsCost = probe.profile.Prices != nil
	_, err := readCodexSettings(probe.user, probe.profile.Args)
	if err != nil || !confined(probe.profile) || runtime.GOOS != "linux" {
		return err
	}
	// Without its sandbox every command of the model would fail, at full price.
	if _, err := probe.run("sandbox", "--", "true"); err != nil {
		return fmt.Errorf("codex's sandbox does not work here; allow unprivileged user namespaces, or set confine = false in the profile: %w", err)
	}
	return nil
}

// codexConfig is the config.toml of a session.
type codexConfig struct {
	codexSettings
	ApprovalPolicy     string                      `toml:"approval_policy"`
	SandboxMode        string                      `toml:"sandbox_mode,omitempty"`
	DefaultPermissions string                      `toml:"default_permissions,omitempty"`
	Permissions        map[string]codexPermissions `toml:"permissions,omitempty"`
	Instructions       string                      `toml:"developer_instructions,omitempty"`
	WebSearch          string                      `toml:"web_search"`
	ProjectDocMaxBytes int                         `toml:"project_doc_max_bytes"`
	ProjectRootMarkers []string                    `toml:"project_root_markers"`
	CheckForUpdate     bool                        `toml:"check_for_update_on_startup"`
	AllowLoginShell    bool                        `toml:"allow_login_shell"`
	Features           map[string]bool             `toml:"features"`
	Servers            map[string]codexServer      `toml:"mcp_servers,omitempty"`
	Hooks              map[string][]hookGroup      `toml:"hooks,omitempty"`
	Agents             codexSwitch                 `toml:"agents"`
	Analytics          codexSwitch                 `toml:"analytics"`
	Skills             struct {
		IncludeInstructions bool        `toml:"include_instructions"`
		Bundled             codexSwitch `toml:"bundled"`
	} `toml:"skills"`
	Shell struct {
		IgnoreDefaultExcludes bool     `toml:"ignore_default_excludes"`
		IncludeOnly           []string `toml:"include_only"`
	} `toml:"shell_environment_policy"`
}

type codexSwitch struct {
	Enabled bool `toml:"enabled"`
}

type codexPermissions struct {
	Filesystem map[string]string `toml:"filesystem"`
	Network    codexSwitch       `toml:"network"`
}

type codexServer struct {
	Command        string   `toml:"command"`
	Args           []string `toml:"args"`
	Variables      []string `toml:"env_vars"`
	Required       bool     `toml:"required"`
	Approval       string   `toml:"default_tools_approval_mode"`
	StartupSeconds int      `toml:"startup_timeout_sec"`
	ToolSeconds    int      `toml:"tool_timeout_sec"`
	Tools          struct {
		Delegate struct {
			OutputTokens int `toml:"output_token_limit"`
		} `toml:"delegate"`
	} `toml:"tools"`
}

func (c codex) build(p *plan) error {
	home := filepath.Join(p.Places.State, "codex")
	if err := os.MkdirAll(home, 0o700); err != nil {
		return err
	}
	settings, err := c.login(p, home)
	if err != nil {
		return err
	}
	text, err := toml.Marshal(c.configure(p, settings, home))
	if err != nil {
		return err
	}
	if _, err = place(home, "config.toml", string(text)); err != nil {
		return err
	}
	if utf8.RuneCountInString(p.Prompt) > codexMaxPrompt {
		file, err := place(shelf(p.Places), "message-"+markOf(p.Prompt)[:16]+".md", p.Prompt)
		if err != nil {
			return err
		}
		p.stdin = "This message is too long to send, so it is in a file. Read it and act on it as if it stood here:\n" + file
	}
	p.env["CODEX_HOME"], p.intent.Home, p.intent.Mark = home, home, markOf(p.stdin)
	p.add("exec", "--json", "--skip-git-repo-check", "--ignore-rules")
	if p.intent.Hooked {
		p.add("--dangerously-bypass-hook-trust") // drover's is the only one in its home and its empty cwd
	}
	p.option("--model", p.Profile.Model)
	p.add(p.Profile.Args...)
	p.option("resume", p.Thread.ID)
	p.add("-")
	return nil
}

func (codex) configure(p *plan, settings codexSettings, home string) codexConfig {
	own := codexConfig{
		codexSettings: settings, ApprovalPolicy: "never", Instructions: p.Instructions, WebSearch: "disabled",
		ProjectRootMarkers: []string{}, Features: map[string]bool{},
	}
	own.Effort = cmp.Or(p.Profile.Effort, own.Effort)
	if p.Profile.Allows(model.AllowWeb) {
		own.WebSearch = "live"
	}
	// These act outside the sandbox, outlive the turn, wait for ever or write the environment to disk.
	for _, feature := range []string{"apps", "plugins", "remote_plugin", "tool_suggest", "browser_use", "computer_use",
		"image_generation", "goals", "memories", "daemon_auto_start", "skill_mcp_dependency_install",
		"workspace_dependencies", "shell_snapshot", "unbounded_connection_retries"} {
		own.Features[feature] = false
	}
	own.Features["hooks"], own.Hooks = p.intent.Hooked, p.hooks("")
	own.Shell.IgnoreDefaultExcludes = true
	own.Shell.IncludeOnly = slices.Concat([]string{"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ", "LANG", "LC_*"},
		p.ownVariables(), p.Profile.Env)
	if p.Places.Desk != "" {
		// Newer models are shown no MCP tool until they look for it.
		own.Instructions += "\n\nThe tools mcp__drover__delegate and mcp__drover__delegate_async give tasks to these agents: " +
			strings.Join(p.Delegates, ", ") + "."
		server := codexServer{
			Command: p.Places.Drover, Args: p.serverArgs(), Variables: p.ownVariables(), Required: true, Approval: "approve",
			StartupSeconds: 120, ToolSeconds: int(delegationTimeout.Seconds()),
		}
		server.Tools.Delegate.OutputTokens = codexMaxResult
		own.Servers = map[string]codexServer{serverName: server}
	}
	if !confined(p.Profile) {
		own.SandboxMode = "danger-full-access"
		return own
	}
	rules, access := reach(p.Request), map[string]string{":minimal": "read"}
	// The sandbox starts Codex's own binary again, through links below its home.
	for _, path := range slices.Concat(rules.Read, installation(p.argv[0], p.env), p.wrapped("codex"), []string{filepath.Join(home, "tmp"), p.Places.Drover}) {
		access[path] = "read"
	}
	for _, path := range append(rules.Write, p.env["TMPDIR"]) {
		access[path] = "write"
	}
	delete(access, "")
	network := p.Profile.Allows(model.AllowShell) && p.Profile.Allows(model.AllowWeb)
	own.DefaultPermissions = serverName
	own.Permissions = map[string]codexPermissions{serverName: {access, codexSwitch{network}}}
	return own
}
