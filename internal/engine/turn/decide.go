package turn

import (
	"fmt"
	"time"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/model"
)

// This file decides what follows a launch. It goes by the launch's records alone,
// so a replay comes to the same decisions.

const (
	// maxRelaunches bounds one turn's relaunches after passing faults. The waits
	// between them double from firstBackoff.
	maxRelaunches = 5
	firstBackoff  = time.Second
	// stallWeight counts a stall for more, since each takes long to show.
	stallWeight = 2
	// maxUnknown bounds the relaunches after errors that drover does not know.
	maxUnknown = 1
)

type action string

const (
	accept   action = "accept"   // use what the launch left
	fail     action = "fail"     // the worker is to blame
	halt     action = "halt"     // nothing more can be done now
	relaunch action = "relaunch" // launch again, at nobody's cost
	backOff  action = "back off" // launch again after a wait
)

type decision struct {
	action action
	// reason goes with fail and backOff, and halt with halt.
	reason string
	halt   *model.Halt
	// weight is how much a backOff counts towards maxRelaunches.
	weight int
	// unknown marks a backOff that counts towards maxUnknown.
	unknown bool
	// final says that no further attempt follows a fail, or a backOff that is one too many.
	final bool
}

func haltWith(cause *model.Halt) decision { return decision{action: halt, halt: cause} }

// afterLaunch decides what follows a worker's launch. grant is how often the operator has said retry.
func afterLaunch(record launch.Record, report harness.Report, grant int, profile string) decision {
	settled := record.Settlement
	retried := record.Reservation.Grant < grant
	switch {
	case settled.End == launch.Abandoned || settled.End == launch.Suspended && report.Class != harness.Answered:
		return decision{action: relaunch}
	case settled.DiskFull && settled.ExitCode == 0:
		return decision{action: backOff} // its reply may be cut short
	case report.Class == harness.Answered:
		// Also if it was cancelled or timed out after its last word: the answer is paid for.
		return decision{action: accept}
	case settled.End == launch.Cancelled || settled.End == launch.Unstartable:
		return untilRetried(record, grant)
	case report.Class == harness.Limited || report.Class == harness.Capped:
		return decision{action: relaunch} // the hold delays it, or the cap bars it
	case report.Class == harness.Rejected && retried:
		return decision{action: relaunch}
	case report.Class == harness.Rejected:
		return haltWith(model.Haltf(model.LoginRejected, "profile %s was turned away: %s", profile, report.Message))
	case settled.End == launch.TimedOut:
		reason := fmt.Sprintf("the worker ran past the timeout of %s", record.Reservation.Timeout)
		return decision{action: fail, reason: reason}
	case settled.End == launch.Flooded:
		return decision{action: fail, reason: "the worker was ended: " + settled.Message}
	case settled.End == launch.Stalled:
		reason := fmt.Sprintf("%s for %s", model.WasSilent, record.Reservation.Stall)
		return decision{action: backOff, weight: stallWeight, reason: reason}
	case settled.DiskFull:
		return decision{action: backOff}
	case report.Cause == harness.Refused:
		return decision{action: fail, final: true, reason: "the provider refused the request: " + report.Message}
	case report.Cause == harness.Unavailable && report.Replied:
		// An error that follows a reply is billed, and may be this conversation's own.
		return decision{action: backOff, weight: 1, reason: report.Message}
	case report.Cause == harness.FailsAlone:
		return decision{action: backOff, weight: 1, final: true, reason: report.Message}
	case holdCause(report) != "":
		return decision{action: relaunch}
	case report.Class == harness.Transient:
		return decision{action: backOff, weight: 1, unknown: report.Cause == harness.Unknown, reason: report.Message}
	default:
		return decision{action: fail, reason: report.Message}
	}
}

// afterProgram is afterLaunch for a program of the method. fail means that a signal killed it.
func afterProgram(name string, record launch.Record, grant int, discarded bool) decision {
	settled := record.Settlement
	retried := record.Reservation.Grant < grant
	switch {
	case settled.End == launch.Cancelled || settled.End == launch.Unstartable:
		return untilRetried(record, grant)
	case retried && discarded:
		return decision{action: relaunch}
	case exitedByItself(settled):
		return decision{action: accept}
	case retried || settled.DiskFull:
		return decision{action: relaunch}
	case settled.End == launch.TimedOut:
		timeout := record.Reservation.Timeout
		return haltWith(model.Haltf(model.AttemptsSpent, "%s ran past the timeout of %s", name, timeout))
	case settled.End == launch.Flooded:
		return haltWith(model.Haltf(model.AttemptsSpent, "%s was ended: %s", name, settled.Message))
	case settled.End == launch.Exited:
		return decision{action: fail}
	default:
		return decision{action: relaunch}
	}
}

// untilRetried halts after a cancelled or unstartable launch, until the operator says retry.
func untilRetried(record launch.Record, grant int) decision {
	switch {
	case record.Reservation.Grant < grant:
		return decision{action: relaunch}
	case record.Settlement.End == launch.Cancelled:
		return haltWith(model.ErrCancelled)
	default:
		return haltWith(model.Haltf(model.Unstartable,
			"the %s worker could not be started: %s", record.Reservation.Role, record.Settlement.Message))
	}
}

// retries counts one turn's faults and failures.
type retries struct {
	// excused is how many failures the operator has acknowledged and no launch has met yet.
	excused int
	// faults is the weight of the passing faults so far.
	faults int
	// unknown counts the errors that drover does not know.
	unknown int
	// notBefore delays the next launch.
	notBefore time.Time
}

// limit turns one fault too many into a failure, and an excused failure into a relaunch.
func (r *retries) limit(next decision, ended time.Time) decision {
	if next.action == backOff {
		r.notBefore = ended.Add(firstBackoff << r.faults)
		r.faults += next.weight
		if next.unknown {
			r.unknown++
		}
		if r.unknown > maxUnknown {
			next = decision{action: fail, final: true, reason: next.reason + " (also after a relaunch)"}
		} else if r.faults > maxRelaunches {
			next = decision{action: fail, final: next.final, reason: next.reason + " (also after several relaunches)"}
		}
	}
	if next.action == fail && r.excused > 0 {
		*r = retries{excused: r.excused - 1}
		return decision{action: relaunch}
	}
	return next
}
