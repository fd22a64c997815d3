// Package harness defines how drover drives a kind of worker: a harness builds the command line
// for a turn, and reads the worker's log back into an outcome. It starts no turn itself.
//
// This package has the interface (harness.go), what passes through it (launch.go), and what every
// harness needs: the worker's environment, its program, its confinement and its figures. Below it:
//
//	registry           the list of harnesses, and the only way to one from outside
//	command            the harness for the user's own program
//	api                the harness for the built-in worker, and that worker
//	agent              the harness for an agent CLI, given a Driver for that CLI
//	claude, codex, pi  the drivers
//	overlay            shows the source to an agent that works in its output folder
//	conformance        tests that hold every harness to the same promises
package harness

import (
	"context"

	"github.com/drover-cli/drover/internal/model"
)

// Harness is the adapter for one kind of worker.
type Harness interface {
	// Name is what a profile calls the harness.
	Name() string
	// Capabilities are the fixed facts that the rest of drover decides by.
	Capabilities() Capabilities
	// Validate refuses settings that this harness does not take. It looks at nothing but the profile.
	Validate(profile model.ProfileSettings) error
	// Installed reports whether the harness could run here with a profile that has only its name.
	Installed() bool
	// Check refuses a profile that cannot run here, before anything is recorded.
	Check(ctx context.Context, profile model.ProfileSettings) (Findings, error)
	// Invoke builds the process for one launch. It may write under Places.State and Places.Launch.
	Invoke(request Request) (Invocation, error)
	// Identity lists what a provider counts limits by: the endpoint, the account and the model. Only a
	// digest of it is kept, so it may hold a credential that is Unguessable.
	Identity(request Request) []string
	// Watch returns a new reader of one launch's stdout, to be fed each line as it appears.
	Watch() func(line []byte) Progress
	// Sift returns a new reader of one launch's events, or nil if the worker prints none. The reader
	// says whether the last word so far is a terminal event, and whether Judge needs the line to reach
	// the same report, apart from its troubles.
	Sift() func(line []byte) (final, needed bool)
	// Judge reads what an ended launch left behind, in constant memory.
	Judge(ended Ended) (Report, error)
	// Describe words one line of stdout for people; "" leaves it out.
	Describe(line []byte) string
}

// Capabilities are how harnesses differ, as far as code outside them needs to know.
type Capabilities struct {
	// ReadsProse is true of a worker that understands what drover adds to a prompt: where its folders
	// are, and the request again if it lost its conversation. Any other gets its prompt to the byte.
	ReadsProse bool
	// LimitedContext is true of a worker that must be handed long texts as files.
	LimitedContext bool
	// StdoutIsReply is true of a worker that prints its reply, and not a log of events.
	StdoutIsReply bool
	// NeedsProfile is true of a harness that needs more settings than its name: a program, or a model.
	NeedsProfile bool
	// UsageIsOptIn is true of a worker that reports usage only if its profile sets reports_usage.
	UsageIsOptIn bool
	// CapAdvice says what to do when a cap cannot be enforced.
	CapAdvice string
	// CLI is nil unless the worker is an agent CLI that people also use themselves.
	CLI *CLI
}

// CLI describes an agent CLI as its user has it.
type CLI struct {
	// Package is its name in npm.
	Package string
	// HomeVariable names the folder of its settings and skills.
	HomeVariable string
	// DefaultHome is that folder if the variable is unset, relative to the user's home.
	DefaultHome string
}

// Findings is what Check learned.
type Findings struct {
	Program, Version string
	// Warnings name what works but deserves a look, such as an untested version.
	Warnings []string
	// ReportsCost and ReportsTokens say which caps can be enforced.
	ReportsCost, ReportsTokens bool
}
