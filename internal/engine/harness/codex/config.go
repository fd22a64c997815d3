package codex

import (
	"cmp"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/engine/harness/agent"
	"github.com/drover-cli/drover/internal/model"
)

// sessionConfig is the config.toml of a session.
type sessionConfig struct {
	userSettings
	ApprovalPolicy     string                       `toml:"approval_policy"`
	SandboxMode        string                       `toml:"sandbox_mode,omitempty"`
	DefaultPermissions string                       `toml:"default_permissions,omitempty"`
	Permissions        map[string]permissions       `toml:"permissions,omitempty"`
	Instructions       string                       `toml:"developer_instructions,omitempty"`
	WebSearch          string                       `toml:"web_search"`
	ProjectDocMaxBytes int                          `toml:"project_doc_max_bytes"`
	ProjectRootMarkers []string                     `toml:"project_root_markers"`
	CheckForUpdate     bool                         `toml:"check_for_update_on_startup"`
	AllowLoginShell    bool                         `toml:"allow_login_shell"`
	Features           map[string]bool              `toml:"features"`
	Servers            map[string]mcpServer         `toml:"mcp_servers,omitempty"`
	Hooks              map[string][]agent.HookGroup `toml:"hooks,omitempty"`
	Agents             toggle                       `toml:"agents"`
	Analytics          toggle                       `toml:"analytics"`
	Skills             struct {
		IncludeInstructions bool   `toml:"include_instructions"`
		Bundled             toggle `toml:"bundled"`
	} `toml:"skills"`
	Shell struct {
		IgnoreDefaultExcludes bool     `toml:"ignore_default_excludes"`
		IncludeOnly           []string `toml:"include_only"`
	} `toml:"shell_environment_policy"`
}

type toggle struct {
	Enabled bool `toml:"enabled"`
}

type permissions struct {
	Filesystem map[string]string `toml:"filesystem"`
	Network    toggle            `toml:"network"`
}

type mcpServer struct {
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

func (driver) configure(p *agent.Plan, settings userSettings, home string) sessionConfig {
	own := sessionConfig{
		userSettings: settings, ApprovalPolicy: "never", Instructions: p.Instructions, WebSearch: "disabled",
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
	own.Features["hooks"] = p.Intent.Hooked
	own.Hooks = p.Hooks("")
	own.Shell.IgnoreDefaultExcludes = true
	basics := []string{"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ", "LANG", "LC_*"}
	own.Shell.IncludeOnly = slices.Concat(basics, p.OwnVariables(), p.Profile.Env)
	if p.Places.History != "" {
		// In the sandbox each folder is a mount of its own, past which git would not look for the history.
		const crossMounts = "GIT_DISCOVERY_ACROSS_FILESYSTEM"
		p.Env[crossMounts] = "1"
		own.Shell.IncludeOnly = append(own.Shell.IncludeOnly, crossMounts)
	}
	if p.Places.Mailbox != "" {
		// Newer models are shown no MCP tool until they look for it.
		own.Instructions += "\n\nThe tools mcp__drover__delegate and mcp__drover__delegate_async " +
			"give tasks to these agents: " + strings.Join(p.Delegates, ", ") + "."
		server := mcpServer{
			Command: p.Places.Drover, Args: p.ServerArgs(), Variables: p.OwnVariables(),
			Required: true, Approval: "approve",
			StartupSeconds: 120, ToolSeconds: int(agent.DelegationTimeout.Seconds()),
		}
		server.Tools.Delegate.OutputTokens = maxResult
		own.Servers = map[string]mcpServer{agent.ServerName: server}
	}
	if agent.Confined(p.Profile) {
		own.DefaultPermissions = agent.ServerName
		own.Permissions = map[string]permissions{agent.ServerName: sandbox(p, home)}
	} else {
		own.SandboxMode = "danger-full-access"
	}
	return own
}
