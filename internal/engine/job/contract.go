// Package job is the interface between a controller and a run's pinned child,
// and the controller's side of it.
//
// The two may be different releases of drover. So the types in this file and the
// paths in folder.go only ever gain fields, and everything under Job.Evidence
// belongs to the child alone.
//
//   - contract.go: the child's verbs, and what it answers
//   - folder.go: the layout of a run's folder
//   - supervise.go: taking a claimed run to its receipt
//   - prepare.go, install.go: making the worktree
//   - child.go, memory.go: running the child once, and reading how it died
//   - calls.go, salvage.go: asking the child to inspect, acknowledge or salvage
package job

import (
	"time"

	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/sys/host"
	"github.com/drover-cli/drover/internal/workspace/source"
)

// ChildRole is the hidden command of the pinned child: drover __child VERB DIR [ARGUMENT].
const ChildRole = "__child"

// The verbs of the pinned child. For run, acknowledge and salvage it is given the lease as descriptor 3.
const (
	VerbRun         = "run"         // the argument is an Entry; it leaves a Receipt
	VerbInspect     = "inspect"     // it prints an Inspection
	VerbAcknowledge = "acknowledge" // the argument is UseAnswer or empty
	// VerbAcknowledgeLaunches is VerbAcknowledge for the unsettled launches of a run that is still at work.
	VerbAcknowledgeLaunches = "acknowledge-launches"
	// VerbSalvage stores the answers that came while no child was there to read them.
	VerbSalvage = "salvage"
)

// UseAnswer asks VerbAcknowledge to take an answer found in a log.
const UseAnswer = "use-answer"

// CredentialVariable hands the child the credential from a target's locator,
// which is never written down.
const CredentialVariable = "DROVER_SOURCE_CREDENTIAL"

// CredentialRepoVariable hands the child the target's CredentialRepo. Pinned
// children of older releases read it under this name.
const CredentialRepoVariable = "DROVER_SOURCE_CREDENTIAL_LENDER"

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
	// Reused are the steps that took a stored answer.
	Reused []model.AnsweredStep `json:"reused,omitempty"`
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
