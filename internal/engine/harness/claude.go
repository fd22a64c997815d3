package harness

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

	"github.com/drover-cli/drover/internal/engine/secret"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/confine"
)

// claude is Claude Code. It keeps the user's own folder, where the login is
// locked and refreshed, and --restricted keeps it from loading anything there.
type claude struct{}

func (claude) traits() traits {
	return traits{
		name: "claude", npm: "@anthropic-ai/claude-code", tested: "2.1.358",
		homeVariable: "CLAUDE_CONFIG_DIR", defaultHome: ".claude",
		help: []string{"--help"},
		flags: []string{"--restricted", "--strict-mcp-config", "--disable-slash-commands", "--permission-mode",
			"--tools", "--settings", "--input-format", "--resume"},
		// Not all of CLAUDE_CODE_*: under another Claude Code, many of those describe its session.
		variables: []string{
			"ANTHROPIC_*", "CLAUDE_CONFIG_DIR", "CLAUDE_SECURESTORAGE_CONFIG_DIR", "XDG_CONFIG_HOME",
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

func (claude) check(probe probe, found *Findings) error {
	found.ReportsCost = true
	setup, err := readClaudeSetup(probe.user)
	if err != nil {
		return err
	}
	return errors.Join(setup.checkProject(probe.user["PWD"]), setup.checkAccepted(probe))
}

// claudeSettings is the settings.json of a launch.
type claudeSettings struct {
	claudeLogin
	Hooks       map[string][]hookGroup `json:"hooks,omitempty"`
	Permissions struct {
		Allow       []string `json:"allow"`
		Directories []string `json:"additionalDirectories"`
	} `json:"permissions"`
}

func (c claude) build(p *plan) error {
	settings, err := c.login(p)
	if err != nil {
		return err
	}
	tools := c.permit(p, &settings)
	if p.intent.Hooked && claudeBansHooks(p) {
		// Only --restricted then keeps Claude Code from loading what is in the copy.
		p.intent.Hooked = false
		if err = p.overlay.Copy(); err != nil {
			return err
		}
	}
	settings.Hooks = p.hooks("Read|Grep|Glob|Bash")
	if p.Profile.Allows(model.AllowShell) && confined(p.Profile) {
		if err = c.confineShell(p); err != nil {
			return err
		}
	}
	settingsFile, err := place(workerDir(p.Places), "settings.json", asJSON(settings))
	if err != nil {
		return err
	}
	p.add("--print", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json",
		"--restricted", "--strict-mcp-config", "--disable-slash-commands", "--permission-mode", "dontAsk",
		"--tools", strings.Join(tools, ","), "--settings", settingsFile)
	p.option("--model", p.Profile.Model)
	p.option("--effort", p.Profile.Effort)
	// Claude Code picks a new session's id: it refuses one that a killed launch has used.
	p.option("--resume", p.Thread.ID)
	if p.Instructions != "" {
		file, err := place(workerDir(p.Places), "instructions.md", p.Instructions)
		if err != nil {
			return err
		}
		p.add("--append-system-prompt-file", file)
	}
	if p.Places.Desk != "" {
		p.add("--mcp-config", fmt.Sprintf(`{"mcpServers":{%q:{"command":%s,"args":%s}}}`,
			serverName, asJSON(p.Places.Drover), asJSON(p.serverArgs())))
		patience := strconv.FormatInt(delegationTimeout.Milliseconds(), 10)
		p.env.set("MCP_TOOL_TIMEOUT="+patience, "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT="+patience, "ENABLE_TOOL_SEARCH=false")
	}
	p.add(p.Profile.Args...)

	p.env.setDefault("CLAUDE_CODE_MAX_RETRIES", "2")
	p.env.set("DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_DISABLE_FILE_MENTIONS=1", "CLAUDE_CODE_DISABLE_AUTO_MEMORY=1",
		"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", "CLAUDE_CODE_TMPDIR="+p.env["TMPDIR"],
		"CLAUDE_CODE_DISABLE_CLAUDE_MDS=1", "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS=1")
	// With client_composed, neither "/clear" nor "@path" means anything.
	p.intent.Mark = uuid.NewSHA1(uuid.NameSpaceURL, []byte(p.Places.Launch)).String()
	p.stdin = fmt.Sprintf(`{"type":"user","uuid":%q,"client_composed":true,"message":{"role":"user","content":%s}}`+"\n",
		p.intent.Mark, asJSON(p.Prompt))
	return nil
}

// permit fills in the permissions and returns the tools.
func (claude) permit(p *plan, settings *claudeSettings) []string {
	rules, granted := reach(p.Request), &settings.Permissions
	if !confined(p.Profile) {
		rules = confine.Rules{Write: []string{"/"}}
	}
	// A rule is a gitignore pattern, in which "//" starts an absolute path.
	literal := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`)
	for i, path := range slices.Concat(rules.Read, rules.Write) {
		pattern := "/" + literal.Replace(strings.TrimSuffix(path, "/"))
		if info, err := os.Stat(path); err != nil {
			continue
		} else if info.IsDir() {
			pattern += "/**"
			granted.Directories = append(granted.Directories, path)
		}
		if granted.Allow = append(granted.Allow, "Read("+pattern+")"); i >= len(rules.Read) {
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
	if granted.Allow = append(granted.Allow, more...); p.Places.Desk != "" {
		granted.Allow = append(granted.Allow, "mcp__"+serverName)
	}
	return append([]string{"Read", "Glob", "Grep", "Write", "Edit"}, more...)
}

// confineShell puts every shell command under Landlock and takes the login
// from it. Claude Code's own rules bind only its file tools.
func (claude) confineShell(p *plan) error {
	shell, err := lookPath("bash", p.env["PATH"])
	if err != nil {
		return err
	}
	script := "#!/bin/sh\n"
	for name := range p.env {
		if secret.IsName(name) && !slices.Contains(p.Profile.Env, name) || slices.Contains(p.lent, name) {
			script += "command unset " + shellWord(name) + " 2>/dev/null\n" // sh refuses an odd name
		}
	}
	script += "exec"
	own := confine.Rules{Read: []string{filepath.Join(p.intent.Home, "shell-snapshots")}, Write: []string{p.env["TMPDIR"]}}
	own.Write = append(own.Write, overlayOf(p.Places).State) // hooks go through this script too
	script += " " + shellLine(underLandlock([]string{shell, "--norc", "-c"}, p.Request, p.env, own))
	wrapper, err := place(workerDir(p.Places), "shell", script+` "$1"`+"\n")
	if err != nil {
		return err
	}
	p.env.set("SHELL="+shell, "CLAUDE_CODE_SHELL_PREFIX="+wrapper)
	return os.Chmod(wrapper, 0o700)
}

// claudeBansHooks reports whether an organisation's policy or the profile turns drover's hook off.
func claudeBansHooks(p *plan) bool {
	policies := []string{filepath.Join(p.intent.Home, "remote-settings.json")}
	for _, dir := range []string{"/etc/claude-code", "/Library/Application Support/ClaudeCode"} {
		parts, _ := filepath.Glob(dir + "/managed-settings.d/*.json")
		policies = append(append(policies, dir+"/managed-settings.json"), parts...)
	}
	var policy struct{ DisableAllHooks, AllowManagedHooksOnly bool }
	for _, path := range policies {
		_ = readSettings(path, json.Unmarshal, &policy) // Judge notices a ban that is missed here
	}
	return policy.DisableAllHooks || policy.AllowManagedHooksOnly ||
		slices.Contains(p.Profile.Args, "--bare") || slices.Contains(p.Profile.Args, "--safe-mode")
}
