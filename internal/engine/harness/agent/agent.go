// Package agent is the harness of an agent CLI. It does what is the same for all of them, and
// leaves the rest to a Driver (driver.go).
package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
)

const (
	// defaultStall allows for a long answer, which Claude Code and Codex print only when it is complete.
	defaultStall = 20 * time.Minute
	// DelegationTimeout is as good as none: a child has its own deadline. It fits a JavaScript timer.
	DelegationTimeout = 20 * 24 * time.Hour
	// ServerName is the MCP server through which an agent delegates.
	ServerName = "drover"
)

// Harness is the harness of any agent CLI.
type Harness struct{ driver Driver }

// New returns the harness of the CLI that driver knows.
func New(driver Driver) Harness { return Harness{driver: driver} }

// Traits are the fixed facts about the CLI.
func (h Harness) Traits() Traits { return h.driver.Traits() }

// Name is that of the CLI's program.
func (h Harness) Name() string { return h.driver.Traits().Name }

// Capabilities are the same for all agent CLIs.
func (h Harness) Capabilities() harness.Capabilities {
	return harness.Capabilities{
		ReadsProse: true, LimitedContext: true, CLI: new(h.driver.Traits().CLI),
		CapAdvice: "give the profile prices, or use --max-tokens",
	}
}

// Validate refuses what is for commands alone, and what the driver refuses.
func (h Harness) Validate(profile model.ProfileSettings) error {
	var misplaced error
	if profile.ReportsUsage {
		misplaced = fmt.Errorf("reports_usage is for the command harness; %s reports its own", h.Name())
	}
	return errors.Join(misplaced, h.driver.Validate(profile))
}

// Installed reports whether the CLI is on PATH.
func (h Harness) Installed() bool {
	_, err := harness.LookPath(h.Name(), os.Getenv("PATH"))
	return err == nil
}

func (h Harness) program(profile model.ProfileSettings) []string {
	if len(profile.Command) > 0 {
		return profile.Command
	}
	return []string{h.driver.Traits().Name}
}

// Invoke prepares the session's folders, and has the driver build the command line.
func (h Harness) Invoke(request harness.Request) (harness.Invocation, error) {
	if err := h.checkLandlock(request.Profile); err != nil {
		return harness.Invocation{}, err
	}
	p, err := h.build(request)
	if err != nil {
		return harness.Invocation{}, err
	}
	// Check has run the trials of every other command.
	if p.Thread.ID == "" && partOfMethod(h.program(p.Profile)) {
		if err := p.runTrials(context.Background()); err != nil {
			return harness.Invocation{}, err
		}
	}
	if p.Thread.ID != "" {
		if info, err := os.Stat(h.driver.HistoryFile(p.Intent.Home, p.Thread.ID)); err == nil {
			p.Intent.Offset = info.Size()
		}
	}
	if err := durable.WriteJSON(intentPath(p.Places), p.Intent); err != nil {
		return harness.Invocation{}, fmt.Errorf("record how %s is launched: %w", h.Name(), err)
	}
	slog.Debug("built an agent's launch", "harness", h.Name(), "launch", p.Places.Launch,
		"resumes", p.Thread.ID != "", "confined", Confined(p.Profile), "hooked", p.Intent.Hooked)
	return harness.Invocation{
		Argv: p.Argv, Env: p.Env.List(), Stdin: []byte(p.Stdin),
		Secrets: p.Env.Secrets(p.Secrets...), Stall: p.Profile.StallOr(defaultStall),
	}, nil
}

func (h Harness) build(request harness.Request) (*Plan, error) {
	p, err := h.newPlan(request)
	if err != nil {
		return nil, err
	}
	return p, h.driver.Build(p)
}

// newPlan makes the launch's folders and finds its program.
func (h Harness) newPlan(request harness.Request) (*Plan, error) {
	// The CLIs refuse or mangle bytes that are not UTF-8.
	request.Prompt = strings.ToValidUTF8(request.Prompt, "\uFFFD")
	request.Instructions = strings.ToValidUTF8(request.Instructions, "\uFFFD")
	p := &Plan{Request: request, User: harness.EnvOf(request.Environ), Stdin: request.Prompt}
	p.Env = p.User.ForAgent(request, h.driver.Traits().Variables...)
	if err := harness.PrivateTemp(p.Places, p.Env); err != nil {
		return nil, err
	}
	for _, dir := range []string{p.Places.Attachments(), p.Places.WorkerDir()} {
		if err := harness.MakePrivateDir(dir); err != nil {
			return nil, err
		}
	}
	if err := p.prepareOverlay(); err != nil {
		return nil, err
	}
	argv, err := harness.ResolveFor(h.program(p.Profile), request, p.Env)
	if err != nil {
		return nil, err
	}
	p.Argv = argv
	return p, nil
}

// Confined reports whether an agent is kept to its own folders, as it is unless the profile opts out.
func Confined(profile model.ProfileSettings) bool { return profile.ConfinedOr(true) }

func (h Harness) checkLandlock(profile model.ProfileSettings) error {
	if Confined(profile) && h.driver.NeedsLandlock(profile) {
		return harness.RequireLandlock(profile)
	}
	return nil
}
