// Package codex drives OpenAI's Codex CLI.
package codex

import (
	"fmt"
	"path/filepath"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/agent"
	"github.com/drover-cli/drover/internal/model"
)

const (
	// maxPrompt is the most characters that Codex takes.
	maxPrompt = 1 << 20
	// maxResult is how many tokens of a child's result Codex keeps. By default
	// it keeps a few pages; with no bound, one result could overflow the context.
	maxResult = 64_000
)

// driver is OpenAI's Codex CLI. Each session gets a CODEX_HOME of its own, with
// the user's provider and login and none of their instructions, hooks or servers.
type driver struct{}

// New returns the harness.
func New() agent.Harness { return agent.New(driver{}) }

func (driver) Traits() agent.Traits {
	return agent.Traits{
		CLI: harness.CLI{
			Package: "@openai/codex", HomeVariable: "CODEX_HOME", DefaultHome: ".codex",
		},
		Name:   "codex",
		Tested: "0.177.4",
		Help:   []string{"exec", "--help"},
		// The versions that have --ignore-rules also know permission profiles, which no flag shows.
		Flags: []string{"--json", "--skip-git-repo-check", "--ignore-rules", "--dangerously-bypass-hook-trust"},
		Variables: []string{"OPENAI_*", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "CODEX_AUTHAPI_BASE_URL",
			"CODEX_CA_CERTIFICATE", "CODEX_OSS_*", "CODEX_REFRESH_TOKEN_URL_OVERRIDE"},
	}
}

func (driver) Validate(model.ProfileSettings) error { return nil }

// NeedsLandlock is false, since Codex has a sandbox of its own.
func (driver) NeedsLandlock(model.ProfileSettings) bool { return false }

func (driver) Check(probe agent.Probe, _ *harness.Findings) error {
	_, err := readUserSettings(probe.User, probe.Profile.Args)
	return err
}

func (c driver) Build(p *agent.Plan) error {
	home := filepath.Join(p.Places.State, "codex")
	if err := harness.MakePrivateDir(home); err != nil {
		return err
	}
	settings, err := c.login(p, home)
	if err != nil {
		return err
	}
	text, err := toml.Marshal(c.configure(p, settings, home))
	if err != nil {
		return fmt.Errorf("encode codex's settings: %w", err)
	}
	if _, err = harness.WritePrivate(home, "config.toml", string(text)); err != nil {
		return err
	}
	if utf8.RuneCountInString(p.Prompt) > maxPrompt {
		file, err := harness.WritePrivate(p.Places.Attachments(), "message-"+agent.MarkOf(p.Prompt)[:16]+".md", p.Prompt)
		if err != nil {
			return err
		}
		p.Stdin = "This message is too long to send, so it is in a file. " +
			"Read it and act on it as if it stood here:\n" + file
	}
	p.Env["CODEX_HOME"] = home
	p.Intent.Home = home
	p.Intent.Mark = agent.MarkOf(p.Stdin)
	p.Trials = trials(p)
	p.Add("exec", "--json", "--skip-git-repo-check", "--ignore-rules")
	if p.Intent.Hooked {
		p.Add("--dangerously-bypass-hook-trust") // drover's is the only one in its home and its empty cwd
	}
	p.Option("--model", p.Profile.Model)
	p.Add(p.Profile.Args...)
	p.Option("resume", p.Thread.ID)
	p.Add("-")
	return nil
}
