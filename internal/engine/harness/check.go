package harness

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// probeTimeout bounds one question to a CLI.
const probeTimeout = time.Minute

// traits are the fixed facts about a CLI.
type traits struct {
	name, npm, tested         string
	homeVariable, defaultHome string
	// help are the arguments that list the options, and flags those that drover cannot do without.
	help, flags []string
	// variables are patterns for the CLI's own part of the environment.
	variables []string
}

// probe asks a CLI about itself, with no login and in a scratch folder.
type probe struct {
	profile model.ProfileSettings
	user    environment
	// home is the scratch folder, which the CLI takes for its own.
	home string
	run  func(args ...string) (string, error)
}

func (a agent) Check(ctx context.Context, profile model.ProfileSettings) (Findings, error) {
	user := ownEnvironment()
	user["PWD"], _ = os.Getwd() // only to find settings that apply in this folder
	return a.check(ctx, profile, user)
}

func (a agent) check(ctx context.Context, profile model.ProfileSettings, user environment) (Findings, error) {
	traits, argv := a.cli.traits(), a.program(profile)
	if err := profile.Validate(); err != nil {
		return Findings{}, err
	}
	if err := checkLandlock(profile); err != nil {
		return Findings{}, err
	}
	if slices.ContainsFunc(argv[1:], func(arg string) bool { return strings.HasPrefix(arg, "./") }) || inWorktree(argv[0]) {
		found := Findings{Program: argv[0], ReportsTokens: true, ReportsCost: profile.Prices != nil || traits.name == "claude"}
		found.Warnings = []string{"the command is part of the method, so its version and options were not checked"}
		return found, nil
	}
	program, err := lookPath(argv[0], user["PATH"])
	if err != nil {
		return Findings{}, fmt.Errorf("%w (npm install -g %s@%s)", err, traits.npm, traits.tested)
	}
	scratch, err := os.MkdirTemp("", "drover-check-")
	if err != nil {
		return Findings{}, err
	}
	defer func() { _ = durable.RemoveAll(scratch) }()
	env := user.forAgent(Request{Profile: profile, Places: Places{Output: scratch}})
	env.set("CLAUDE_CONFIG_DIR="+scratch, "CODEX_HOME="+scratch, "PI_CODING_AGENT_DIR="+scratch,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "PI_OFFLINE=1")
	if err = privateTemp(Places{State: scratch}, env); err != nil {
		return Findings{}, err
	}
	run := func(args ...string) (string, error) {
		return ask(ctx, slices.Concat([]string{program}, argv[1:], args), env)
	}
	return a.question(Findings{Program: program, ReportsTokens: true}, probe{profile, user, scratch, run})
}

func (a agent) question(found Findings, probe probe) (Findings, error) {
	traits := a.cli.traits()
	var version, help string
	var both errgroup.Group
	both.Go(func() (err error) { version, err = probe.run("--version"); return err })
	both.Go(func() (err error) { help, err = probe.run(traits.help...); return err })
	if err := both.Wait(); err != nil {
		return Findings{}, err
	}
	if found.Version = regexp.MustCompile(`\d+\.\d+\.\d+[-.\w]*`).FindString(version); found.Version == "" {
		found.Version = "of unknown version"
	}
	offered := regexp.MustCompile(`--[\w-]+`).FindAllString(help, -1)
	missing := slices.DeleteFunc(traits.flags, func(flag string) bool { return slices.Contains(offered, flag) })
	if len(missing) > 0 {
		return Findings{}, fmt.Errorf("%s %s lacks %s, which drover needs to confine and drive it; run npm install -g %s@%s",
			traits.name, found.Version, strings.Join(missing, ", "), traits.npm, traits.tested)
	}
	if found.Version != traits.tested {
		found.Warnings = append(found.Warnings,
			fmt.Sprintf("%s %s is untested; drover was tested with %s", traits.name, found.Version, traits.tested))
	}
	err := a.cli.check(probe, &found)
	return found, err
}

// ask runs a short command in env's PWD and returns its stdout, and its stderr if it succeeds.
func ask(ctx context.Context, argv []string, env environment) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	process := exec.CommandContext(ctx, argv[0], argv[1:]...)
	process.Dir, process.Env, process.WaitDelay = env["PWD"], env.list(), time.Second
	process.Stdout, process.Stderr = &stdout, &stderr
	if err := process.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s: %w: %s", strings.Join(argv, " "), err,
			clip(strings.TrimSpace(stderr.String()), maxMessage))
	}
	return stdout.String() + stderr.String(), nil
}
