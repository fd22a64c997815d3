package app

import (
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/workspace/method"
)

// DefaultJobs bounds the runs at work at once, unless the operator sets another number.
const DefaultJobs = 4

// Intake is a request to analyse targets. One target is a batch of one.
type Intake struct {
	Targets     []target.Target
	Selection   method.Selection
	NoIntegrate bool
	Force       bool
	Clean       model.Removal
	// Workers and Timeout take their defaults when zero.
	Workers int
	Timeout time.Duration
	// LastAttempts sends the targets that have lately come to nothing to the back of the queue.
	LastAttempts LastAttempts
	// Elsewhere says that other machines run the targets, so this one needs no agent CLI.
	Elsewhere bool
	Narrowing
}

// Narrowing leaves some listed targets out of a refresh.
type Narrowing struct {
	// Only keeps the targets that need a run for one of these reasons.
	Only []model.Code
	// MinAge leaves out targets whose result is younger.
	MinAge time.Duration
	// Limit keeps the first so many that are left.
	Limit int
}

// Settings bound one invocation.
type Settings struct {
	// Jobs bounds the runs at work at once. Zero is the default, and for Resume the last invocation's bound.
	Jobs int `json:"Jobs"`
	// Workers and Timeout, if set, replace the recorded ones for this invocation.
	Workers int           `json:"Workers"`
	Timeout time.Duration `json:"Timeout"`
	Terms   model.Terms   `json:"Terms"`
	// StopAt is when claiming stops.
	StopAt time.Time `json:"StopAt"`
	// Stage limits the invocation to one of the low-level steps.
	Stage Stage `json:"Stage"`
	// Trial keeps the invocation from integrating anything, also what other commands left waiting.
	Trial bool `json:"Trial"`
}

// Stage is a part of a run's life.
type Stage string

// The stages. The empty one is all of them.
const (
	Preparing Stage = "prepare"
	Running   Stage = "run"
)
