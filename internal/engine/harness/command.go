package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/sys/confine"
)

const (
	// exitLimited is EX_TEMPFAIL, by which a command reports a usage limit.
	exitLimited = 75
	resetFile   = "reset"
	usageFile   = "usage.json"
	// maxNote bounds the reset and usage files.
	maxNote = 64 << 10
)

// command runs the user's own program: the prompt on stdin, the reply on stdout.
type command struct{}

func (command) Name() string { return "command" }

func (command) Capabilities() Capabilities {
	return Capabilities{
		StdoutIsReply: true, NeedsCommand: true, UsageIsOptIn: true,
		CapAdvice: "have its worker write $DROVER_USAGE_FILE and set reports_usage = true, or leave the cap out",
	}
}

func (command) Validate(profile model.ProfileSettings) error {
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

func (command) Installed() bool { return false }

func (command) Sift() func([]byte) (final, needed bool) { return nil }

func (command) Check(_ context.Context, profile model.ProfileSettings) (Findings, error) {
	if err := profile.Validate(); err != nil {
		return Findings{}, err
	}
	found := Findings{Program: profile.Command[0], ReportsCost: profile.ReportsUsage, ReportsTokens: profile.ReportsUsage}
	if !inWorktree(found.Program) && found.Program != pinnedName {
		var err error
		if found.Program, err = lookPath(found.Program, os.Getenv("PATH")); err != nil {
			return Findings{}, err
		}
	}
	return found, checkLandlock(profile)
}

func (command) Invoke(request Request) (Invocation, error) {
	dir := workerDir(request.Places)
	env := environmentOf(request.Environ).forProgram(request)
	argv, err := resolveFor(request.Profile.Command, request, env)
	if err != nil {
		return Invocation{}, err
	}
	if err = os.MkdirAll(dir, 0o700); err != nil {
		return Invocation{}, err
	}
	env["DROVER_RESET_FILE"] = filepath.Join(dir, resetFile)
	env["DROVER_USAGE_FILE"] = filepath.Join(dir, usageFile)
	if request.Profile.Model != "" {
		env["DROVER_MODEL"] = request.Profile.Model
	}
	if request.Instructions != "" {
		if env["DROVER_INSTRUCTIONS"], err = place(dir, "instructions.md", request.Instructions); err != nil {
			return Invocation{}, err
		}
	}
	if confined(request.Profile) {
		if err = privateTemp(request.Places, env); err != nil {
			return Invocation{}, err
		}
		argv = underLandlock(argv, request, env, confine.Rules{Write: []string{dir, env["TMPDIR"]}})
	}
	return Invocation{
		Argv: argv, Env: env.list(), Stdin: []byte(request.Prompt),
		Secrets: env.secrets(), Stall: request.Profile.StallOr(0),
	}, nil
}

func (command) Watch() func([]byte) Progress {
	return func([]byte) Progress { return Progress{Replied: true} }
}

func (command) Describe(line []byte) string { return strings.TrimRight(string(line), "\r\n") }

func (command) Judge(ended Ended) (Report, error) {
	reply, err := commandReply(ended)
	if err != nil {
		return Report{}, err
	}
	report := Report{Class: Answered, Reply: reply}
	if report.Usage, err = reportedUsage(ended); err != nil {
		report.Troubles = []string{"$DROVER_USAGE_FILE: " + err.Error()}
	}
	switch ended.ExitCode {
	case 0:
	case exitLimited:
		report.Class, report.Message, report.ResetAt = Limited, howItEnded(ended), reportedReset(ended.Places)
	default:
		report.Class, report.Message = Spent, howItEnded(ended)
	}
	return report, nil
}

func commandReply(ended Ended) (string, error) {
	if ended.FilesOnly {
		return "", nil
	}
	reply, more, err := head(ended.Stdout, MaxReply)
	if more {
		reply += fmt.Sprintf("\n[drover: the reply is cut at %d MiB]\n", MaxReply>>20)
	}
	return reply, err
}

// note reads a file that the worker may have left for drover. Anything but a
// plain file is ignored: a FIFO would block, and a link could lead anywhere.
func note(places Places, name string) string {
	path := filepath.Join(workerDir(places), name)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _, _ := head(path, maxNote)
	return strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF"))
}

// reportedReset is zero unless the file holds epoch seconds. Milliseconds
// would read as a date thousands of years off, and hold the profile for good.
func reportedReset(places Places) time.Time {
	seconds, err := strconv.ParseFloat(note(places, resetFile), 64)
	if err == nil && seconds > 0 && seconds < 1e11 {
		return time.UnixMilli(int64(seconds * 1000))
	}
	return time.Time{}
}

func reportedUsage(ended Ended) (usage.Usage, error) {
	text := note(ended.Places, usageFile)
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
		return usage.Unknown(), err
	}
	used := usage.Usage{
		InputTokens: orZero(said.Input), OutputTokens: orZero(said.Output),
		CacheReadTokens: said.CacheRead, CacheWriteTokens: said.CacheWrite, KnownUSD: orZero(said.Cost),
		CostUnknown: said.Cost == nil, TokensUnknown: said.Input == nil && said.Output == nil,
	}
	if min(used.InputTokens, used.OutputTokens, used.CacheReadTokens, used.CacheWriteTokens) < 0 || used.KnownUSD < 0 {
		return usage.Unknown(), fmt.Errorf("negative amount in %.200s", text)
	}
	if said.Model != "" {
		used.Models = []string{said.Model}
	}
	return priced(credible(used), ended.Profile.Prices), nil
}

func orZero[T any](value *T) (result T) {
	if value != nil {
		result = *value
	}
	return result
}
