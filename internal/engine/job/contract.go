// Package job is the interface between a controller and a run's pinned child,
// and the controller's side of it.
//
// The two may be different releases of drover. So the types in this file and the
// paths in job.go only ever gain fields, and everything under Job.Evidence
// belongs to the child alone.
package job

import (
	"time"

	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/sys/host"
	"github.com/drover-cli/drover/internal/sys/state"
	"github.com/drover-cli/drover/internal/workspace/method"
	"github.com/drover-cli/drover/internal/workspace/source"
)

// Format is the version of this interface.
const Format = 1

// ChildRole is the hidden command of the pinned child: drover __child VERB DIR [ARGUMENT].
const ChildRole = "__child"

// The verbs of the pinned child. For run and acknowledge it is given the lease as descriptor 3.
const (
	VerbRun         = "run"         // the argument is an Entry; it leaves a Receipt
	VerbInspect     = "inspect"     // it prints an Inspection
	VerbAcknowledge = "acknowledge" // the argument is UseAnswer or empty
	// VerbAcknowledgeLaunches is VerbAcknowledge for the unsettled launches of a run that is still at work.
	VerbAcknowledgeLaunches = "acknowledge-launches"
)

// UseAnswer asks VerbAcknowledge to take an answer found in a log.
const UseAnswer = "use-answer"

// CredentialVariable hands the child the credential from a target's locator,
// which is never written down.
const CredentialVariable = "DROVER_SOURCE_CREDENTIAL"

// LenderVariable hands the child the target's Lender.
const LenderVariable = "DROVER_SOURCE_CREDENTIAL_LENDER"

// Plan is what intake recorded for all the targets of one command.
type Plan struct {
	Method method.Method `json:"method"`
	Drover state.Binary  `json:"drover"`
	// Branch receives the results, unless NoIntegrate is set.
	Branch      string  `json:"branch"`
	NoIntegrate bool    `json:"no_integrate,omitempty"`
	Force       bool    `json:"force,omitempty"`
	Clean       Removal `json:"clean,omitempty"`
	Workers     int     `json:"workers"`
	// Timeout bounds each launch.
	Timeout time.Duration `json:"timeout"`
}

// Removal says how much of a run's evidence to remove.
type Removal string

// The kinds of removal. The empty one keeps everything.
const (
	RemoveAll     Removal = "all"
	RemoveSources Removal = "sources"
)

// Order is what one run is to do. It never changes.
type Order struct {
	Format int           `json:"format"`
	Run    string        `json:"run"`
	Target target.Target `json:"target"`
	Plan   Plan          `json:"plan"`
}

// Entry is what differs from one claim of a run to the next.
type Entry struct {
	// Number ties a Receipt to its claim.
	Number int `json:"number"`
	// Grant is how many times the operator has said retry.
	Grant int `json:"grant"`
	// Allocated says that an earlier receipt showed the run allocated, so it must be found.
	Allocated bool          `json:"allocated"`
	Workers   int           `json:"workers"`
	Timeout   time.Duration `json:"timeout"`
}

// Receipt is how an entry ended.
type Receipt struct {
	Entry  int          `json:"entry"`
	Status model.Status `json:"status"`
	Code   model.Code   `json:"code,omitempty"`
	Reason string       `json:"reason,omitempty"`
	// Allocated says that the run has begun, and may have cost money.
	Allocated bool `json:"allocated,omitempty"`
	// Published says that Job.Publication exists, whatever became of the audit after it.
	Published bool `json:"published,omitempty"`
	// Revision is the source's, once acquired.
	Revision string `json:"revision,omitempty"`
	// ReadParams says that the target's params may have shaped the outcome.
	ReadParams bool        `json:"read_params,omitempty"`
	Usage      usage.Usage `json:"usage,omitzero"`
	// Audit sums up the advisory audit, if it had something to say.
	Audit string `json:"audit,omitempty"`
	// Origin is the earlier run whose outcome made this one needless.
	Origin string `json:"origin,omitempty"`
	// Commit has held the result of that earlier run, if one is known to.
	Commit string `json:"commit,omitempty"`
	// Ended is when the child wrote the receipt.
	Ended time.Time `json:"ended,omitzero"`
}

// Halted returns the receipt, ended by halt.
func (r Receipt) Halted(halt *model.Halt) Receipt {
	r.Status, r.Code, r.Reason = halt.Code.Status(), halt.Code, halt.Reason
	return r
}

// Progress is what a running child is doing, for live views.
type Progress struct {
	Roles []string    `json:"roles"`
	Usage usage.Usage `json:"usage,omitzero"`
}

// Inspection is a run's evidence, as its pinned child reads it.
type Inspection struct {
	Allocated bool           `json:"allocated"`
	Source    *source.Source `json:"source"`
	Launches  []Launch       `json:"launches"`
	// Doubt is set if the records need an operator's acknowledgement.
	Doubt *model.Halt `json:"doubt"`
	// Findings is the folder of the audit's findings, if it has any.
	Findings string `json:"findings,omitempty"`
	// Problems are the ways in which the records break drover's own invariants.
	Problems []string `json:"problems,omitempty"`
}

// Launch is the evidence of one launch.
type Launch struct {
	ID      string `json:"id"`
	Step    string `json:"step"`
	Role    string `json:"role"`
	Agent   string `json:"agent,omitempty"`
	Session string `json:"session,omitempty"`
	Harness string `json:"harness,omitempty"`
	Attempt int    `json:"attempt,omitempty"`
	Turn    int    `json:"turn,omitempty"`
	// State is running, settled or unsettled.
	State    string      `json:"state"`
	End      string      `json:"end,omitempty"`
	ExitCode *int        `json:"exit_code"`
	Class    string      `json:"class,omitempty"`
	Message  string      `json:"message,omitempty"`
	Troubles []string    `json:"troubles,omitempty"`
	Started  time.Time   `json:"started"`
	Ended    time.Time   `json:"ended,omitzero"`
	Usage    usage.Usage `json:"usage"`
	CostUSD  *float64    `json:"cost_usd"`
	Stdout   string      `json:"stdout"`
	Stderr   string      `json:"stderr"`
	Output   string      `json:"output"`
	// Masked lists the credentials that were overwritten in the logs and outputs.
	Masked []launch.Masking `json:"masked,omitempty"`
	// The rest is set for an unsettled launch.
	Rebooted  bool           `json:"rebooted,omitempty"`
	Alive     []host.Process `json:"alive,omitempty"`
	HasAnswer bool           `json:"has_answer,omitempty"`
}
