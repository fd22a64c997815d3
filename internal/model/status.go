// Package model is the queue's policy: how a run can end, which endings pause
// the queue, and how they add up to a summary and an exit code. The local
// controller and the fleet both use it.
package model

import "slices"

// Status is where a target stands.
type Status string

// The statuses, in the order in which summaries list them.
const (
	Pending    Status = "pending"
	Running    Status = "running"
	Current    Status = "current"
	Published  Status = "published"
	Integrated Status = "integrated"
	Local      Status = "local"
	Stopped    Status = "stopped"
	Failed     Status = "failed"
	Attention  Status = "attention"
)

// Statuses lists every status.
var Statuses = []Status{Pending, Running, Current, Published, Integrated, Local, Stopped, Failed, Attention}

// Code is the stable, machine-readable cause of a status.
type Code string

// Causes that leave a run pending: it goes on with the next resume.
const (
	UsageLimit   Code = "usage_limit"
	GitHostHeld  Code = "git_host_held"
	Budget       Code = "budget"
	TargetBudget Code = "target_budget"
	DiskFault    Code = "disk"
	Interrupted  Code = "interrupted"
)

// Causes of an ordinary stop.
const (
	SourceUnavailable Code = "source_unavailable"
	GitLoginRefused   Code = "git_login_refused"
	AttemptsSpent     Code = "attempts_spent"
	Cancelled         Code = "cancelled"
	WorkflowStop      Code = "workflow_stop"
	Declined          Code = "declined"
	ResultEdited      Code = "result_edited"
	ResultUnpushed    Code = "result_unpushed" // on a fleet only
)

// Causes of a failure.
const (
	PreparationFailed Code = "preparation_failed"
	GuardRefused      Code = "guard_refused"
	WorkflowError     Code = "workflow_error"
	Crashed           Code = "crashed"
	LoginRejected     Code = "login_rejected"
	Unstartable       Code = "unstartable"
)

// Causes that need an operator's acknowledgement.
const (
	UnsettledLaunch  Code = "unsettled_launch"
	ReplayMismatch   Code = "replay_mismatch"
	AuditInterrupted Code = "audit_interrupted"
	DeliveryFailed   Code = "delivery_failed"
)

// IntegrationRefused marks a publication that could not be committed yet.
const IntegrationRefused Code = "integration_refused"

// Causes for which a result that was committed is only published.
const (
	// LeftBranch is for one whose commit has left the branch. The next working command commits it again.
	LeftBranch Code = "left_branch"
	// ResultDeleted is for one that a person removed. It stays away until its target is named.
	ResultDeleted Code = "result_deleted"
)

// LeftBranchReason words LeftBranch.
func LeftBranchReason(branch string) string {
	return "its commit has left " + branch + "; the next working command commits it again, free"
}

// HostUnreachable marks a fleet's target that waits for a silent host.
const HostUnreachable Code = "host_unreachable"

// CompletedLocally marks a current target whose last run published nothing.
const CompletedLocally Code = "completed_locally"

// Status is the status that the cause leads to.
func (c Code) Status() Status {
	switch c {
	case UsageLimit, GitHostHeld, Budget, TargetBudget, DiskFault, Interrupted:
		return Pending
	case SourceUnavailable, GitLoginRefused, AttemptsSpent, Cancelled, WorkflowStop, Declined,
		ResultEdited, ResultUnpushed:
		return Stopped
	case UnsettledLaunch, ReplayMismatch, AuditInterrupted, DeliveryFailed:
		return Attention
	case IntegrationRefused, LeftBranch, ResultDeleted:
		return Published
	default:
		return Failed
	}
}

// In reports whether s passes a filter. An empty one passes every status.
func (s Status) In(only []Status) bool { return len(only) == 0 || slices.Contains(only, s) }

// Finished reports whether nothing is left to do or to decide for the target.
func (s Status) Finished() bool { return s == Current || s == Integrated || s == Local }
