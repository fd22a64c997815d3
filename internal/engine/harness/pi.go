package harness

import (
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/confine"
	"github.com/drover-cli/drover/internal/sys/durable"
)

//go:embed pi_extension.js
var piExtension string

// pi is the Pi coding agent. It has no confinement of its own, so it runs under
// Landlock, with an agent folder that is made anew for each launch.
type pi struct{}

func (pi) traits() traits {
	return traits{
		name: "pi", npm: "@mariozechner/pi-coding-agent", tested: "0.73.1",
		homeVariable: "PI_CODING_AGENT_DIR", defaultHome: ".pi/agent",
		help: []string{"--no-extensions", "--help"},
		flags: []string{"--mode", "--session", "--tools", "--extension", "--no-extensions", "--no-skills",
			"--no-prompt-templates", "--no-themes", "--no-context-files", "--append-system-prompt"},
		variables: []string{"PI_*"},
	}
}

func (pi) check(probe probe, found *Findings) error {
	setup, err := readPiSetup(probe.user, probe.profile)
	found.ReportsCost = probe.profile.Prices != nil || !setup.unpriced()
	if len(piSearchTools(setup.home, probe.user)) < 2 && !probe.profile.Allows(model.AllowShell) {
		found.Warnings = append(found.Warnings, "pi searches with ripgrep and fd; without both it can only list and read files")
	}
	return errors.Join(err, setup.checkProject(probe.user["PWD"], probe.profile))
}

// piOptions is what the extension is told.
type piOptions struct {
	// Reach is nil for a worker that is not confined.
	Reach     *confine.Rules `json:"reach"`
	Drover    string         `json:"drover"`
	Delegates []string       `json:"delegates"`
	ResetFile string         `json:"resetFile"`
	// Hook is the overlay's command line; nil if there is no source.
	Hook []string `json:"hook"`
}

func (c pi) build(p *plan) error {
	p.intent.Home, p.intent.Mark = filepath.Join(p.Places.State, "pi"), markOf(p.Prompt)
	session, home := c.history(p.intent.Home, ""), filepath.Join(p.intent.Home, "agent")
	setup, err := readPiSetup(p.user, p.Profile)
	if err != nil {
		return err
	}
	if p.Thread.ID == "" {
		err = os.RemoveAll(session) // a killed launch may have begun one
	} else if !durable.Exists(session) {
		// Given the missing file, pi would start afresh and say nothing. Given an ID, it fails.
		session = p.Thread.ID
	}
	if err = errors.Join(err, durable.RemoveAll(home)); err != nil {
		return err
	}
	own, err := setup.install(p, home)
	if err != nil {
		return err
	}

	tools := []string{"read", "ls", "write", "edit"}
	for tool, program := range piSearchTools(setup.home, p.env) {
		tools, own.Read = append(tools, tool), append(own.Read, ownFiles(program)...)
	}
	if p.Profile.Allows(model.AllowShell) {
		tools = append(tools, "bash")
	}
	options := piOptions{Drover: p.Places.Drover, ResetFile: filepath.Join(workerDir(p.Places), resetFile)}
	if p.Places.Desk != "" && len(p.Delegates) > 0 {
		tools, options.Delegates = append(tools, "delegate", "delegate_async"), p.Delegates
	}
	if p.intent.Hooked {
		options.Hook = p.overlay.Hook(p.Places.Drover)
	}
	if confined(p.Profile) {
		options.Reach = new(reach(p.Request))
	}
	extension, err := place(workerDir(p.Places), "drover.js", "const options = "+asJSON(options)+";\n"+piExtension)
	if err != nil {
		return err
	}
	slices.Sort(tools) // a steady order keeps the prompt cache valid
	p.add("--print", "--mode", "json", "--session", session, "--tools", strings.Join(tools, ","), "--extension", extension,
		"--no-extensions", "--no-skills", "--no-prompt-templates", "--no-themes", "--no-context-files")
	p.option("--model", p.Profile.Model)
	p.option("--thinking", p.Profile.Effort)
	if p.Instructions != "" {
		file, err := place(workerDir(p.Places), "instructions.md", p.Instructions)
		if err != nil {
			return err
		}
		p.add("--append-system-prompt", file)
	}
	p.add(p.Profile.Args...)

	p.env.set("PI_CODING_AGENT_DIR="+home, "PI_OFFLINE=1", "PI_SKIP_VERSION_CHECK=1")
	if confined(p.Profile) {
		own.Read = append(append(own.Read, p.wrapped("pi")...), p.env["PI_PACKAGE_DIR"])
		own.Write = append(own.Write, p.intent.Home, workerDir(p.Places), p.env["TMPDIR"])
		p.argv = underLandlock(p.argv, p.Request, p.env, own)
	}
	return nil
}

// piSearchTools maps the search tools that can work to their programs. Pi would download a missing one.
func piSearchTools(userHome string, env environment) map[string]string {
	path := filepath.Join(userHome, "bin") + string(filepath.ListSeparator) + env["PATH"]
	tools := map[string]string{}
	for _, need := range []struct{ tool, program string }{{"grep", "rg"}, {"find", "fdfind"}, {"find", "fd"}} {
		if program, err := lookPath(need.program, path); err == nil {
			tools[need.tool] = program
		}
	}
	return tools
}
