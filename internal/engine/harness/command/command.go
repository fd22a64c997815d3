// Package command is the harness that runs the user's own program as a worker.
package command

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/sys/confine"
)

const (
	// exitLimited is EX_TEMPFAIL, by which a command reports a usage limit.
	exitLimited = 75
	usageFile   = "usage.json"
)

// adapter runs the user's own program: the prompt on stdin, the reply on stdout.
type adapter struct{}

// New returns the harness.
func New() harness.Harness { return adapter{} }

func (adapter) Name() string { return "command" }

func (adapter) Capabilities() harness.Capabilities {
	return harness.Capabilities{
		StdoutIsReply: true, NeedsProfile: true, UsageIsOptIn: true,
		CapAdvice: "have its worker write $DROVER_USAGE_FILE and set reports_usage = true, or leave the cap out",
	}
}

func (adapter) Validate(profile model.ProfileSettings) error {
	var problems []error
	if len(profile.Command) == 0 {
		problems = append(problems,
			errors.New(`the command harness needs a program, such as command = ["./tools/worker.sh"]`))
	}
	if len(profile.Allow)+len(profile.Args) > 0 || profile.Effort != "" {
		problems = append(problems,
			errors.New("allow, args and effort are for agents; put a program's arguments in command"))
	}
	return errors.Join(problems...)
}

func (adapter) Installed() bool { return false }

func (adapter) Sift() func([]byte) (final, needed bool) { return nil }

func (adapter) Check(_ context.Context, profile model.ProfileSettings) (harness.Findings, error) {
	if err := profile.Validate(); err != nil {
		return harness.Findings{}, err
	}
	program := profile.Command[0]
	if !harness.InWorktree(program) && program != harness.PinnedName {
		path, err := harness.LookPath(program, os.Getenv("PATH"))
		if err != nil {
			return harness.Findings{}, err
		}
		program = path
	}
	found := harness.Findings{Program: program, ReportsCost: profile.ReportsUsage, ReportsTokens: profile.ReportsUsage}
	if profile.ConfinedOr(false) {
		return found, harness.RequireLandlock(profile)
	}
	return found, nil
}

func (adapter) Invoke(request harness.Request) (harness.Invocation, error) {
	dir := request.Places.WorkerDir()
	env := harness.EnvOf(request.Environ).ForProgram(request)
	argv, err := harness.ResolveFor(request.Profile.Command, request, env)
	if err != nil {
		return harness.Invocation{}, err
	}
	if err = harness.MakePrivateDir(dir); err != nil {
		return harness.Invocation{}, err
	}
	env["DROVER_RESET_FILE"] = request.Places.ResetFile()
	env["DROVER_USAGE_FILE"] = filepath.Join(dir, usageFile)
	if request.Profile.Model != "" {
		env["DROVER_MODEL"] = request.Profile.Model
	}
	if request.Instructions != "" {
		file, err := harness.WritePrivate(dir, "instructions.md", request.Instructions)
		if err != nil {
			return harness.Invocation{}, err
		}
		env["DROVER_INSTRUCTIONS"] = file
	}
	if request.Profile.ConfinedOr(false) {
		if err = harness.PrivateTemp(request.Places, env); err != nil {
			return harness.Invocation{}, err
		}
		argv = harness.UnderLandlock(argv, request, env, confine.Rules{Write: []string{dir, env["TMPDIR"]}})
	}
	return harness.Invocation{
		Argv: argv, Env: env.List(), Stdin: []byte(request.Prompt),
		Secrets: env.Secrets(), Stall: request.Profile.StallOr(0),
	}, nil
}

// Identity has the program's text where it has a path: two workspaces may each have a ./worker.sh.
func (adapter) Identity(request harness.Request) []string {
	profile := request.Profile
	parts := harness.EnvOf(request.Environ).Identity(func(name string) bool { return slices.Contains(profile.Env, name) })
	for _, arg := range profile.Command {
		if harness.InWorktree(arg) {
			parts = append(parts, harness.ReadNote(filepath.Join(request.Places.Worktree, arg)))
		}
	}
	return slices.Concat(parts, profile.Command, []string{profile.Model})
}

func (adapter) Watch() func([]byte) harness.Progress {
	return func([]byte) harness.Progress { return harness.Progress{Replied: true} }
}

func (adapter) Describe(line []byte) string { return strings.TrimRight(string(line), "\r\n") }

func (adapter) Judge(ended harness.Ended) (harness.Report, error) {
	reply, err := commandReply(ended)
	if err != nil {
		return harness.Report{}, err
	}
	report := harness.Report{Class: harness.Answered, Reply: reply}
	report.Usage, err = reportedUsage(ended)
	if err != nil {
		report.Troubles = []string{"$DROVER_USAGE_FILE: " + err.Error()}
	}
	switch ended.ExitCode {
	case 0:
	case exitLimited:
		report.Class = harness.Limited
		report.Message = harness.HowItEnded(ended)
		report.ResetAt = harness.ReportedReset(ended.Places)
	default:
		report.Class = harness.Spent
		report.Message = harness.HowItEnded(ended)
	}
	return report, nil
}

func commandReply(ended harness.Ended) (string, error) {
	if ended.FilesOnly {
		return "", nil
	}
	reply, more, err := harness.ReadHead(ended.Stdout, harness.MaxReply)
	if more {
		reply += fmt.Sprintf("\n[drover: the reply is cut at %d MiB]\n", harness.MaxReply>>20)
	}
	return reply, err
}

func reportedUsage(ended harness.Ended) (usage.Usage, error) {
	text := harness.ReadNote(filepath.Join(ended.Places.WorkerDir(), usageFile))
	if text == "" {
		return usage.Unknown(), nil
	}
	var said struct {
		Input      *int64   `json:"input_tokens"`
		Output     *int64   `json:"output_tokens"`
		CacheRead  int64    `json:"cache_read_tokens"`
		CacheWrite int64    `json:"cache_write_tokens"`
		Cost       *float64 `json:"cost_usd"`
		Model      string   `json:"model"`
	}
	if err := json.Unmarshal([]byte(text), &said); err != nil {
		return usage.Unknown(), fmt.Errorf("read its JSON: %w", err)
	}
	used := usage.Usage{
		InputTokens: orZero(said.Input), OutputTokens: orZero(said.Output),
		CacheReadTokens: said.CacheRead, CacheWriteTokens: said.CacheWrite, KnownUSD: orZero(said.Cost),
		CostUnknown: said.Cost == nil, TokensUnknown: said.Input == nil && said.Output == nil,
	}
	fewest := min(used.InputTokens, used.OutputTokens, used.CacheReadTokens, used.CacheWriteTokens)
	if fewest < 0 || used.KnownUSD < 0 {
		return usage.Unknown(), fmt.Errorf("negative amount in %.200s", text)
	}
	if said.Model != "" {
		used.Models = []string{said.Model}
	}
	return harness.Priced(harness.Credible(used), ended.Profile.Prices), nil
}

func orZero[T any](value *T) (result T) {
	if value != nil {
		result = *value
	}
	return result
}
