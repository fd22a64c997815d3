package model

import (
	"github.com/drover-cli/drover/internal/model/target"
)

// Action is what asking for a target calls for.
type Action string

// The actions that leave the target's latest run in place.
const (
	KeepRun Action = "keep_run"
	// AdoptTrial makes an unfinished trial the committed method's own run.
	AdoptTrial Action = "adopt_trial"
	// RetryRun has a stopped or failed run go on, as `retry` does.
	RetryRun Action = "retry_run"
	// Refuse turns the whole command away.
	Refuse Action = "refuse"
)

// The actions that a new run carries out. Only Analyse costs anything.
const (
	UseCurrent    Action = "use_current"
	ReuseResult   Action = "reuse_result"
	ProtectEdited Action = "protect_edited"
	Analyse       Action = "analyse"
)

// The actions that ask for a fact which the situation lacks. Intake records a new run
// on these too, and the decision is made again when that run is claimed.
const (
	ReadOutcomes Action = "read_outcomes"
	AskSource    Action = "ask_source"
	CheckEdits   Action = "check_edits"
)

// The reasons for a decision. Those for Analyse and AskSource are also a dry run's reason codes.
const (
	Missing       Code = "missing"
	MethodChanged Code = "method_changed"
	SourceChanged Code = "source_changed"
	Forced        Code = "forced"
	Unchecked     Code = "source_unchecked"

	Unfinished        Code = "unfinished"
	AwaitsRetry       Code = "awaits_retry"
	AwaitsIntegration Code = "awaits_integration"
	ForcedAlready     Code = "forced_already"
	ForceUndone       Code = "force_undone"
	UpToDate          Code = "up_to_date"
	NeedsNewRun       Code = "needs_new_run"
	TrialConflict     Code = "trial_conflict"
)

// Decision is an action and its reason.
type Decision struct {
	Action Action
	Reason Code
	// Basis is the earlier outcome that the action concerns, if any.
	Basis *Basis
	// Note is for the operator. For Refuse and ProtectEdited it is the whole message.
	Note string
}

// KeepsRun reports whether the target's latest run goes on speaking for it.
func (d Decision) KeepsRun() bool {
	return d.Action == KeepRun || d.Action == AdoptTrial || d.Action == RetryRun
}

// Situation is a request for one target, and what is known of that target.
type Situation struct {
	Plan   Plan
	Target target.Target
	// Latest is the target's latest run under the plan's method, or nil.
	Latest *Run
	// FinishesForce says that the request repeats the unfinished --force command which recorded Latest.
	FinishesForce bool
	// NoNewRuns says that the request failed the checks which guard new runs.
	NoNewRuns bool
	// Outcomes is nil until they have been read.
	Outcomes *Outcomes
}

// Outcomes are what earlier runs of a target have left.
type Outcomes struct {
	// Committed is the result on the branch, if it has one with a readable provenance.
	Committed *Basis
	// Missing names the files that it lacks.
	Missing []string
	// Foreign says that the result's folder has no readable provenance.
	Foreign bool
	// Earlier are the outcomes that only the queue knows of, newest first.
	Earlier []Basis

	// Unchanged says, for each revision that the source was asked about, whether it is still at it.
	Unchanged map[string]bool
	// Edits names what a person has changed in the result's folder, once EditsChecked is set.
	Edits        []string
	EditsChecked bool
	// Lost has the runs whose publications can no longer be had.
	Lost map[string]bool
}

// Decide says what typing a target does, the first time or again. Intake, the dry run
// and each claim call it, on one machine and in a fleet. A fleet's workflows replay it,
// so whether it keeps a run must not change for a situation that has only a plan,
// a target and a latest run.
func Decide(s Situation) Decision {
	var note string
	if s.Latest != nil {
		conflict, trialNote := s.trialConflict()
		if conflict != "" {
			return Decision{Action: Refuse, Reason: TrialConflict, Note: conflict}
		}
		if reason := s.reasonToKeep(); reason != "" {
			return s.keep(reason)
		}
		note = trialNote
	}
	if s.NoNewRuns {
		return Decision{Action: Refuse, Reason: NeedsNewRun}
	}
	decision := s.decideOnOutcomes()
	if decision.Action == UseCurrent && s.Latest != nil && s.Latest.Status.Finished() && s.sameWork() {
		decision.Action = KeepRun
	}
	if decision.Note == "" {
		decision.Note = note
	}
	return decision
}
