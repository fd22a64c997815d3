package agent

import (
	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
)

// Driver is what differs between the agent CLIs.
type Driver interface {
	// Traits are the fixed facts about the CLI.
	Traits() Traits
	// Validate refuses settings that this CLI cannot honour, beyond those that none can.
	Validate(profile model.ProfileSettings) error
	// NeedsLandlock reports whether the CLI cannot confine itself under the profile.
	NeedsLandlock(profile model.ProfileSettings) bool
	// Check adds to the checks that all CLIs get.
	Check(probe Probe, found *harness.Findings) error
	// Build completes a plan that has only the program so far.
	Build(plan *Plan) error
	// Identity is harness.Harness's, given the user's environment.
	Identity(user harness.Env, profile model.ProfileSettings) []string
	// Parser returns a new reader of stdout.
	Parser() func(line []byte) Event
	// HistoryFile returns the file in which the CLI keeps a conversation, or "".
	HistoryFile(home, threadID string) string
	// ReadHistory reads one line of that file.
	ReadHistory(line []byte) HistoryEntry
}

// Traits are the fixed facts about a CLI.
type Traits struct {
	harness.CLI
	// Name is both the harness's and the program's.
	Name string
	// Tested is the version that the conformance tests run.
	Tested string
	// Help are the arguments that list the options.
	Help []string
	// Flags are the options that drover cannot do without.
	Flags []string
	// Variables are patterns for the CLI's own part of the environment.
	Variables []string
	// Offline are NAME=value entries that keep the CLI off the network while it is checked.
	Offline []string
	// AlwaysPriced is true of a CLI that reports its cost whatever the model.
	AlwaysPriced bool
}

// HistoryEntry is what a line of a CLI's own history tells.
type HistoryEntry struct {
	// Mark identifies a user's message, as the Intent's does.
	Mark string
	// Used is one request's usage, from a CLI that does not print it.
	Used *usage.Usage
	// Troubles are the failed tool calls that the CLI does not print.
	Troubles []string
	// Fault has the fields of the provider's error, from a CLI that prints only its message.
	Fault *Fault
}

// Probe asks a CLI about itself, with no login and in a scratch folder.
type Probe struct {
	Profile model.ProfileSettings
	// User is the environment of the user, which the CLI does not get.
	User harness.Env
	// Home is the scratch folder, which the CLI takes for its own.
	Home string
	// Run starts the CLI with args and returns what it printed.
	Run func(args ...string) (string, error)
}
