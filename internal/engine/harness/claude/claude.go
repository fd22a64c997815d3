// Package claude drives Claude Code.
package claude

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/agent"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/confine"
)

// driver is Claude Code. It keeps the user's own folder, where the login is
// locked and refreshed, and --restricted keeps it from loading anything there.
type driver struct{}

// New returns the harness.
func New() agent.Harness { return agent.New(driver{}) }

func (driver) Traits() agent.Traits {
	return agent.Traits{
		CLI: harness.CLI{
			Package: "@anthropic-ai/claude-code", HomeVariable: "CLAUDE_CONFIG_DIR", DefaultHome: ".claude",
		},
		Name:         "claude",
		Tested:       "2.1.358",
		Offline:      []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"},
		AlwaysPriced: true,
		Help:         []string{"--help"},
		Flags: []string{"--restricted", "--strict-mcp-config", "--disable-slash-commands", "--permission-mode",
			"--tools", "--settings", "--input-format", "--resume"},
		// Not all of CLAUDE_CODE_*: under another Claude Code, many of those describe its session.
		Variables: []string{
			"ANTHROPIC_*", "CLAUDE_CONFIG_DIR", "CLAUDE_SECURESTORAGE_CONFIG_DIR",
			"CLAUDE_CODE_OAUTH_*", "CLAUDE_CODE_CUSTOM_OAUTH_URL", "CLAUDE_CODE_SKIP_PROFILE", "CLAUDE_CODE_USE_*",
			"CLAUDE_CODE_SKIP_BEDROCK_AUTH", "CLAUDE_CODE_SKIP_VERTEX_AUTH", "CLAUDE_CODE_SKIP_FOUNDRY_AUTH",
			"CLAUDE_CODE_SKIP_MANTLE_AUTH", "CLAUDE_CODE_SKIP_ANTHROPIC_*", "CLAUDE_CODE_SKIP_GOOGLE_*",
			"CLAUDE_CODE_HTTP_PROXY", "CLAUDE_CODE_HTTPS_PROXY", "CLAUDE_CODE_PROXY_*",
			"CLAUDE_CODE_ENABLE_PROXY_AUTH_HELPER", "CLAUDE_CODE_EXTRA_*",
			"CLAUDE_CODE_CLIENT_*", "CLAUDE_CODE_CERT_STORE", "CLAUDE_CODE_API_KEY_HELPER_TTL_MS",
			"CLAUDE_CODE_DISABLE_*", "CLAUDE_CODE_MAX_*", "CLAUDE_CODE_EFFORT_LEVEL",
			"DISABLE_*", "API_TIMEOUT_MS", "MAX_THINKING_TOKENS", "MAX_MCP_OUTPUT_TOKENS",
		},
	}
}

func (driver) Validate(model.ProfileSettings) error { return nil }

// NeedsLandlock is true with a shell, since Claude Code's own rules bind only its file tools.
func (driver) NeedsLandlock(profile model.ProfileSettings) bool {
	return profile.Allows(model.AllowShell)
}

func (driver) Check(probe agent.Probe, _ *harness.Findings) error {
	setup, err := readUserSetup(probe.User)
	if err != nil {
		return err
	}
	return errors.Join(setup.checkProject(probe.User["PWD"]), setup.checkAccepted(probe))
}

// launchSettings is the settings.json of a launch.
type launchSettings struct {
	loginSettings
	Hooks       map[string][]agent.HookGroup `json:"hooks,omitempty"`
	Permissions struct {
		Allow       []string `json:"allow"`
		Directories []string `json:"additionalDirectories"`
	} `json:"permissions"`
}

func (c driver) Build(p *agent.Plan) error {
	settings, err := c.login(p)
	if err != nil {
		return err
	}
	tools := c.permit(p, &settings)
	if p.Intent.Hooked && bansHooks(p) {
		// Only --restricted then keeps Claude Code from loading what is in the copy.
		p.Intent.Hooked = false
		if err = p.Overlay.Copy(); err != nil {
			return err
		}
	}
	settings.Hooks = p.Hooks("Read|Grep|Glob|Bash")
	if p.Profile.Allows(model.AllowShell) && agent.Confined(p.Profile) {
		if err = c.confineShell(p); err != nil {
			return err
		}
	}
	settingsFile, err := harness.WritePrivate(p.Places.WorkerDir(), "settings.json", agent.AsJSON(settings))
	if err != nil {
		return err
	}
	p.Add("--print", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json",
		"--restricted", "--strict-mcp-config", "--disable-slash-commands", "--permission-mode", "dontAsk",
		"--tools", strings.Join(tools, ","), "--settings", settingsFile)
	p.Option("--model", p.Profile.Model)
	p.Option("--effort", p.Profile.Effort)
	// Claude Code picks a new session's id: it refuses one that a killed launch has used.
	p.Option("--resume", p.Thread.ID)
	if p.Instructions != "" {
		file, err := harness.WritePrivate(p.Places.WorkerDir(), "instructions.md", p.Instructions)
		if err != nil {
			return err
		}
		p.Add("--append-system-prompt-file", file)
	}
	if p.Places.Mailbox != "" {
		p.Add("--mcp-config", fmt.Sprintf(`{"mcpServers":{%q:{"command":%s,"args":%s}}}`,
			agent.ServerName, agent.AsJSON(p.Places.Drover), agent.AsJSON(p.ServerArgs())))
		timeout := strconv.FormatInt(agent.DelegationTimeout.Milliseconds(), 10)
		p.Env.Set("MCP_TOOL_TIMEOUT="+timeout, "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT="+timeout)
		p.Env.Set("ENABLE_TOOL_SEARCH=false")
	}
	limitSpending(p)
	p.Add(p.Profile.Args...)

	p.Env.SetDefault("CLAUDE_CODE_MAX_RETRIES", "2")
	p.Env.Set("DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_DISABLE_FILE_MENTIONS=1", "CLAUDE_CODE_DISABLE_AUTO_MEMORY=1",
		"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", "CLAUDE_CODE_TMPDIR="+p.Env["TMPDIR"],
		"CLAUDE_CODE_DISABLE_CLAUDE_MDS=1", "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS=1")
	// With client_composed, neither "/clear" nor "@path" means anything.
	p.Intent.Mark = uuid.NewSHA1(uuid.NameSpaceURL, []byte(p.Places.Launch)).String()
	const message = `{"type":"user","uuid":%q,"client_composed":true,"message":{"role":"user","content":%s}}`
	p.Stdin = fmt.Sprintf(message+"\n", p.Intent.Mark, agent.AsJSON(p.Prompt))
	return nil
}

// permit fills in the permissions and returns the tools.
func (driver) permit(p *agent.Plan, settings *launchSettings) []string {
	granted := &settings.Permissions
	rules := harness.Reach(p.Request)
	if !agent.Confined(p.Profile) {
		rules = confine.Rules{Write: []string{"/"}}
	}
	// A rule is a gitignore pattern, in which "//" starts an absolute path.
	literal := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`)
	for i, path := range slices.Concat(rules.Read, rules.Write) {
		pattern := "/" + literal.Replace(strings.TrimSuffix(path, "/"))
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		if info.IsDir() {
			pattern += "/**"
			granted.Directories = append(granted.Directories, path)
		}
		granted.Allow = append(granted.Allow, "Read("+pattern+")")
		if i >= len(rules.Read) {
			granted.Allow = append(granted.Allow, "Edit("+pattern+")") // Edit covers Write
		}
	}
	var more []string
	if p.Profile.Allows(model.AllowShell) {
		more = append(more, "Bash")
	}
	if p.Profile.Allows(model.AllowWeb) {
		more = append(more, "WebFetch", "WebSearch")
	}
	granted.Allow = append(granted.Allow, more...)
	if p.Places.Mailbox != "" {
		granted.Allow = append(granted.Allow, "mcp__"+agent.ServerName)
	}
	return append([]string{"Read", "Glob", "Grep", "Write", "Edit"}, more...)
}

// confineShell puts every shell command under Landlock and takes the login
// from it. Claude Code's own rules bind only its file tools.
func (driver) confineShell(p *agent.Plan) error {
	shell, err := p.ConfineShell(confine.Rules{
		Read:  []string{filepath.Join(p.Intent.Home, "shell-snapshots")},
		Write: []string{agent.OverlayOf(p.Places).State}, // hooks go through this shell too
	})
	if err != nil {
		return err
	}
	p.Env.Set("SHELL="+shell.Program, "CLAUDE_CODE_SHELL_PREFIX="+shell.Wrapper)
	return nil
}

// bansHooks reports whether an organisation's policy or the profile turns drover's hook off.
func bansHooks(p *agent.Plan) bool {
	policies := []string{filepath.Join(p.Intent.Home, "remote-settings.json")}
	for _, dir := range []string{"/etc/claude-code", "/Library/Application Support/ClaudeCode"} {
		parts, _ := filepath.Glob(dir + "/managed-settings.d/*.json")
		policies = append(policies, dir+"/managed-settings.json")
		policies = append(policies, parts...)
	}
	var policy struct{ DisableAllHooks, AllowManagedHooksOnly bool }
	for _, path := range policies {
		_ = agent.ReadSettings(path, json.Unmarshal, &policy) // Judge notices a ban that is missed here
	}
	return policy.DisableAllHooks || policy.AllowManagedHooksOnly ||
		slices.Contains(p.Profile.Args, "--bare") || slices.Contains(p.Profile.Args, "--safe-mode")
}
