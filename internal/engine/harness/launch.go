package harness

import (
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
)

// Places are the absolute paths that a launch works with.
type Places struct {
	// Output is the cwd. It is empty at every launch and the same for a whole session.
	Output string `json:"output,omitempty"`
	Input  string `json:"input,omitempty"`
	// Source is empty in a session outside an analysis.
	Source   string `json:"source,omitempty"`
	Worktree string `json:"worktree,omitempty"`
	// History is the Git folder with the source's history, if the method shows that.
	History string `json:"history,omitempty"`
	// Readable is more that the worker may read, such as a run's traces for its audit.
	Readable []string `json:"readable,omitempty"`
	// State is private to the session and lasts as long as it does.
	State string `json:"state,omitempty"`
	// Launch is the launch's own folder.
	Launch string `json:"launch,omitempty"`
	// Mailbox is where the worker's delegations go; empty if it may not delegate.
	Mailbox string `json:"mailbox,omitempty"`
	// Drover is the pinned binary.
	Drover string `json:"drover,omitempty"`
}

// Thread is what carries a CLI's conversation from one launch to the next.
type Thread struct {
	// ID resumes the conversation. It is empty until there is one to resume.
	ID string `json:"id,omitempty"`
	// Totals is the running sum that some CLIs report in place of a launch's own usage.
	Totals usage.Usage `json:"totals,omitzero"`
}

// Allowance is what is left of the caps for one launch. A zero field is no bound. A harness that can end
// a turn there, and continue it later, does so.
type Allowance struct {
	USD    float64
	Tokens int64
}

// Payer is a ledger.Payer, for a worker that checks and charges its caps itself.
type Payer struct {
	Dir     string `json:"dir"`
	Target  string `json:"target,omitempty"`
	Account string `json:"account"`
	Run     string `json:"run"`
}

// Request is one launch to build.
type Request struct {
	Profile model.ProfileSettings
	Places  Places
	Thread  Thread
	Prompt  string
	// Lead is how many bytes at the start of Prompt name no folder, so that other targets may get them too.
	Lead int
	// Continues says that Thread has this turn's prompt already, and that Prompt only says to go on.
	Continues bool
	// Instructions are standing ones: the method's AGENTS.md or CLAUDE.md, and the agent's own.
	Instructions string
	// Delegates are the agents that the worker may call through Places.Mailbox.
	Delegates []string
	Allowance Allowance
	Payer     Payer
	// Environ is drover's environment, from which the harness picks what the worker gets.
	Environ []string
	// Vars are the DROVER_ variables, as NAME=value. All of them reach the worker.
	Vars []string
}

// Invocation is a process to start in Places.Output.
type Invocation struct {
	// Argv is recorded, so it holds no credential. Argv[0] is absolute.
	Argv  []string
	Env   []string
	Stdin []byte
	// Secrets are masked wherever they turn up in the launch's logs and outputs.
	Secrets []string
	// Stall is how long the worker may stay silent; 0 means for ever.
	Stall time.Duration
}

// Progress is what a running worker's log shows so far.
type Progress struct {
	// Replied is true once the model has answered at all.
	Replied bool
	// Final is true while the last word is a terminal event, after which the worker should exit.
	Final bool
}

// Ended describes a launch whose processes are gone.
type Ended struct {
	Profile model.ProfileSettings
	Places  Places
	// Thread is the one that the launch was given.
	Thread Thread
	// Stdout and Stderr are paths.
	Stdout, Stderr string
	// ExitCode is -1 if the worker did not exit by itself, or nobody saw it exit.
	ExitCode int
	At       time.Time
	// FilesOnly says that nobody reads Report.Reply, so a huge one need not be loaded.
	FilesOnly bool
}

// Class says what is to be done about a launch.
type Class string

// The classes of outcome.
const (
	Answered  Class = "answered"  // the turn is complete
	Spent     Class = "spent"     // the worker failed; an attempt is spent
	Transient Class = "transient" // a passing fault; its Cause says how it is waited out
	Limited   Class = "limited"   // a usage limit; hold the profile
	Rejected  Class = "rejected"  // a rejected login or no credit; pause the queue
	Capped    Class = "capped"    // the worker paused at a cap; relaunch as soon as the caps allow
)

// Cause tells apart the faults of one class.
type Cause string

// The causes. A transient fault with none is a broken stream or process, and is tried a bounded number of times.
const (
	RateLimited Cause = "rate_limited" // transient; hold, and then launch fewer at once
	Overloaded  Cause = "overloaded"   // transient; hold
	Unavailable Cause = "unavailable"  // transient: a server error, or no connection; hold
	FailsAlone  Cause = "fails_alone"  // transient: Unavailable, but others get replies; as with no cause
	Unknown     Cause = "unknown"      // transient; one more try
	Refused     Cause = "refused"      // spent: the provider's policy forbids the request; never sent again unasked
)

// Report is a harness's reading of an ended launch.
type Report struct {
	Class Class `json:"class"`
	Cause Cause `json:"cause,omitempty"`
	// Replied is true if an agent's model produced anything.
	Replied bool `json:"replied,omitempty"`
	// Advanced is true if the launch has brought its turn forward, and the next loses none of that.
	Advanced bool `json:"advanced,omitempty"`
	// Reply is the worker's last message, whole.
	Reply string `json:"-"`
	// Message says what went wrong, in the worker's or provider's words.
	Message string `json:"message,omitempty"`
	// ResetAt is when a limit or an outage ends, if the worker said.
	ResetAt time.Time `json:"reset_at,omitzero"`
	// Usage covers this launch alone.
	Usage usage.Usage `json:"usage,omitzero"`
	// Thread is what the session's next launch must be given.
	Thread Thread `json:"thread,omitzero"`
	// Entered is true if this launch's prompt is in the history that Thread resumes.
	Entered bool `json:"entered,omitempty"`
	// Troubles lists failed and denied tool calls, for audits.
	Troubles []string `json:"troubles,omitempty"`
}
