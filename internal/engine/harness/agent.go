package harness

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/engine/harness/overlay"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/git"
)

const (
	// defaultStall allows for a long answer, which Claude Code and Codex print only when it is complete.
	defaultStall = 20 * time.Minute
	// delegationTimeout is as good as none: a child has its own deadline. It fits a JavaScript timer.
	delegationTimeout = 20 * 24 * time.Hour
	// serverName is the MCP server through which an agent delegates.
	serverName = "drover"
)

// agent is the harness of any agent CLI.
type agent struct{ cli cli }

// cli is what differs between the agent CLIs.
type cli interface {
	traits() traits
	// check adds to the checks that all CLIs get.
	check(probe probe, found *Findings) error
	// build completes a plan that has only the program so far.
	build(plan *plan) error
	// parser returns a new reader of stdout.
	parser() func(line []byte) event
	// history returns the file in which the CLI keeps a conversation, or "".
	history(home, threadID string) string
	// recall reads one line of that file.
	recall(line []byte) memory
}

// memory is what a line of a CLI's own history tells.
type memory struct {
	// mark identifies a user's message; see intent.Mark.
	mark string
	// used is one request's usage, from a CLI that does not print it.
	used *usage.Usage
	// troubles are the failed tool calls that the CLI does not print.
	troubles []string
}

// plan is a launch being built.
type plan struct {
	Request
	// user is drover's environment and env is the worker's.
	user, env environment
	argv      []string
	stdin     string
	// secrets are the credentials that are not in env under a telling name.
	secrets []string
	// lent names the variables that are in env only for the CLI's credential helper.
	lent []string
	// overlay is nil if there is no source.
	overlay *overlay.Overlay
	intent  intent
}

// intent is what Invoke leaves for Judge.
type intent struct {
	// Home is the folder below which the CLI keeps its conversations.
	Home string `json:"home"`
	// Offset is the size of the history before this launch.
	Offset int64 `json:"offset,omitempty"`
	// Mark identifies this launch's prompt in the history.
	Mark         string `json:"mark"`
	Subscription bool   `json:"subscription,omitempty"`
	// Hooked says that the agent finds the source only if the overlay's hook runs.
	Hooked bool `json:"hooked,omitempty"`
}

func intentPath(places Places) string { return filepath.Join(places.Launch, "agent.json") }

func (a agent) program(profile model.ProfileSettings) []string {
	if len(profile.Command) > 0 {
		return profile.Command
	}
	return []string{a.cli.traits().name}
}

func (a agent) Invoke(request Request) (Invocation, error) {
	// The CLIs refuse or mangle bytes that are not UTF-8.
	request.Prompt = strings.ToValidUTF8(request.Prompt, "\uFFFD")
	request.Instructions = strings.ToValidUTF8(request.Instructions, "\uFFFD")
	p := &plan{Request: request, user: environmentOf(request.Environ), stdin: request.Prompt}
	p.env = p.user.forAgent(request, a.cli.traits().variables...)
	err := errors.Join(checkLandlock(request.Profile), privateTemp(p.Places, p.env),
		os.MkdirAll(shelf(p.Places), 0o700), os.MkdirAll(workerDir(p.Places), 0o700), p.prepareOverlay())
	if err != nil {
		return Invocation{}, err
	}
	if p.argv, err = resolveFor(a.program(p.Profile), request, p.env); err != nil {
		return Invocation{}, err
	}
	if err = a.cli.build(p); err != nil {
		return Invocation{}, err
	}
	if p.Thread.ID != "" {
		if info, err := os.Stat(a.cli.history(p.intent.Home, p.Thread.ID)); err == nil {
			p.intent.Offset = info.Size()
		}
	}
	if err = durable.WriteJSON(intentPath(p.Places), p.intent); err != nil {
		return Invocation{}, err
	}
	return Invocation{
		Argv: p.argv, Env: p.env.list(), Stdin: []byte(p.stdin),
		Secrets: p.env.secrets(p.secrets...), Stall: p.Profile.StallOr(defaultStall),
	}, nil
}

func (p *plan) add(args ...string) { p.argv = append(p.argv, args...) }

// option adds a flag unless its value is empty.
func (p *plan) option(flag, value string) {
	if value != "" {
		p.add(flag, value)
	}
}

// passLogin gives the worker the credential in a variable that the user's settings name.
func (p *plan) passLogin(name string) {
	if value := p.user[name]; value != "" {
		p.env[name] = value
		p.secrets = append(p.secrets, value)
	}
}

// passAll gives the worker the user's variables that match the patterns, empty ones included.
func (p *plan) passAll(patterns ...string) {
	tempDir := p.env["TMPDIR"]
	maps.Copy(p.env, p.user.forAgent(p.Request, patterns...))
	p.env["TMPDIR"] = tempDir
}

// lendEnvironment is for a CLI that gets its credential from a program. Any
// variable may choose that program's account, so the CLI gets the rest of them.
// If the model's commands would see them too, the secrets stay withheld.
func (p *plan) lendEnvironment(hidden bool) {
	rest := p.user.forProgram(p.Request)
	if hidden {
		rest = p.user
	}
	for name, value := range rest {
		_, has := p.env[name]
		// Another agent's variables describe its own session, and bash's would run code in every command.
		harmful := matches(name, "DROVER_*", "CLAUDE*", "CODEX_*", "BASH_ENV", "BASH_FUNC_*", "ENV")
		if !has && !harmful && !git.Redirects(name) {
			p.env[name], p.lent = value, append(p.lent, name)
		}
	}
}

// wrapped is the installation of the CLI on PATH, which the profile's own command may be a wrapper of.
func (p *plan) wrapped(name string) []string {
	program, err := lookPath(name, p.env["PATH"])
	if err != nil || len(p.Profile.Command) == 0 {
		return nil
	}
	return installation(program, p.env)
}

// serverArgs follow the pinned binary to start the delegation server.
func (p *plan) serverArgs() []string { return []string{"mcp", "--desk", p.Places.Desk} }

// ownVariables names drover's variables among the worker's.
func (p *plan) ownVariables() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.env)), func(name string) bool { return !strings.HasPrefix(name, "DROVER_") })
}

// markOf identifies a prompt in the history of a CLI that lets us give it no id.
func markOf(prompt string) string {
	sum := sha256.Sum256([]byte(strings.Trim(prompt, " \t\r\n\v\f\u00A0\uFEFF")))
	return hex.EncodeToString(sum[:])
}

// newest returns the last match of a pattern below dir, whose own name is not a pattern.
func newest(dir, pattern string) string {
	found, _ := fs.Glob(os.DirFS(dir), pattern)
	if len(found) == 0 {
		return ""
	}
	return filepath.Join(dir, found[len(found)-1])
}

// readSettings decodes a CLI's settings or login file, if there is one.
func readSettings(path string, decode func([]byte, any) error, into any) error {
	text, _, err := head(path, MaxReply)
	if text = strings.TrimPrefix(text, "\uFEFF"); err == nil && strings.TrimSpace(text) != "" {
		err = decode([]byte(text), into)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}

// checkHome refuses a CLI's folder that depends on the cwd, which is another under drover.
func checkHome(variable, home string) error {
	if !filepath.IsAbs(home) {
		return fmt.Errorf("the agent's settings are in %q, which is not an absolute path; set HOME or %s to one",
			home, variable)
	}
	return nil
}

// linkInto makes a file of the user's appear in a CLI's private folder. A copy
// would leave a credential in drover's state, and lose a refreshed token.
func linkInto(dir, path string) error {
	link := filepath.Join(dir, filepath.Base(path))
	if err := os.Remove(link); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if !durable.Exists(path) {
		return nil
	}
	return os.Symlink(path, link)
}

func asJSON(value any) string {
	data, _ := json.Marshal(value) // only plain structs, maps and strings come here
	return string(data)
}
