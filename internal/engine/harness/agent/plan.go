package agent

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/overlay"
	"github.com/drover-cli/drover/internal/sys/git"
)

// Plan is a launch being built.
type Plan struct {
	harness.Request
	// User is drover's environment.
	User harness.Env
	// Env, Argv and Stdin are the worker's.
	Env   harness.Env
	Argv  []string
	Stdin string
	// Secrets are the credentials that are not in Env under a telling name.
	Secrets []string
	// LoginOnly names the variables that are in Env only for the CLI's login or its credential helper.
	LoginOnly []string
	// Trials show that the agent can work as it is confined.
	Trials []Trial
	// Overlay is nil if there is no source.
	Overlay *overlay.Overlay
	Intent  Intent
}

// Intent is what Invoke records for Judge.
type Intent struct {
	// Home is the folder below which the CLI keeps its conversations.
	Home string `json:"home"`
	// Offset is the size of the history before this launch.
	Offset int64 `json:"offset,omitempty"`
	// Mark identifies this launch's prompt in the history.
	Mark         string `json:"mark"`
	Subscription bool   `json:"subscription,omitempty"`
	// Budgeted says that the CLI was told to stop at the launch's allowance.
	Budgeted bool `json:"budgeted,omitempty"`
	// Hooked says that the agent finds the source only if the overlay's hook runs.
	Hooked bool `json:"hooked,omitempty"`
}

func intentPath(places harness.Places) string { return filepath.Join(places.Launch, "agent.json") }

// Program is a copy of the command line so far. Until a driver adds to it, that starts the CLI and no more.
func (p *Plan) Program() []string { return slices.Clone(p.Argv) }

// Add appends arguments to the command line.
func (p *Plan) Add(args ...string) { p.Argv = append(p.Argv, args...) }

// Option adds a flag unless its value is empty.
func (p *Plan) Option(flag, value string) {
	if value != "" {
		p.Add(flag, value)
	}
}

// PassLogin gives the worker the credential in a variable that the user's settings name.
func (p *Plan) PassLogin(name string) {
	if value := p.User[name]; value != "" {
		p.Env[name] = value
		p.Secrets = append(p.Secrets, value)
		p.LoginOnly = append(p.LoginOnly, name)
	}
}

// PassAll gives the worker the user's variables that match the patterns, empty ones included.
func (p *Plan) PassAll(patterns ...string) {
	tempDir := p.Env["TMPDIR"]
	maps.Copy(p.Env, p.User.ForAgent(p.Request, patterns...))
	p.Env["TMPDIR"] = tempDir
}

// PassHelperEnv is for a CLI that gets its credential from a helper program. Any variable may
// choose that program's account, so the CLI gets all that it does not have yet. Secrets are
// among them only if hidden says that the model's commands will not see them.
func (p *Plan) PassHelperEnv(hidden bool) {
	rest := p.User.ForProgram(p.Request)
	if hidden {
		rest = p.User
	}
	for name, value := range rest {
		_, has := p.Env[name]
		// Another agent's variables describe its own session, and bash's would run code in every command.
		harmful := harness.Matches(name, "DROVER_*", "CLAUDE*", "CODEX_*", "BASH_ENV", "BASH_FUNC_*", "ENV")
		if !has && !harmful && !git.Redirects(name) {
			p.Env[name] = value
			p.LoginOnly = append(p.LoginOnly, name)
		}
	}
}

// Wrapped is the installation of the CLI on PATH, which the profile's own command may be a wrapper of.
func (p *Plan) Wrapped(name string) []string {
	program, err := harness.LookPath(name, p.Env["PATH"])
	if err != nil || len(p.Profile.Command) == 0 {
		return nil
	}
	return harness.Installation(program, p.Env)
}

// ServerArgs follow the pinned binary to start the delegation server. Its --desk flag names the mailbox.
func (p *Plan) ServerArgs() []string { return []string{"mcp", "--desk", p.Places.Mailbox} }

// OwnVariables names drover's variables among the worker's.
func (p *Plan) OwnVariables() []string {
	names := slices.Sorted(maps.Keys(p.Env))
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, "DROVER_") })
}

// MarkOf identifies a prompt in the history of a CLI that lets us give it no id.
func MarkOf(prompt string) string {
	sum := sha256.Sum256([]byte(strings.Trim(prompt, " \t\r\n\v\f\u00A0\uFEFF")))
	return hex.EncodeToString(sum[:])
}
