package app

import (
	"fmt"

	"github.com/drover-cli/drover/internal/model"
)

// DecisionStatuses are the statuses that one of the operator's decisions applies to.
func DecisionStatuses(decision model.Transition) []model.Status {
	from := model.Rules[decision].From
	if decision == model.Cancel {
		// A running run is not moved by the decision, but by the receipt that it then leaves.
		return append([]model.Status{model.Running}, from...)
	}
	return from
}

// Subject is a run as a decision sees it.
type Subject struct {
	Identity string
	// Recorded is the status on record, and Shown the one that the operator sees.
	// They differ for a run that has ended unnoticed, or is in doubt while it works.
	Recorded, Shown model.Status
	// Unreachable says that the run's host is silent, which the operator may acknowledge.
	Unreachable bool
}

// Choice is the runs that a decision is about.
type Choice[R any] struct {
	// Due are those that it changes.
	Due []R
	// Reported are those that its summary lists.
	Reported []R
}

// Choose picks the runs that a decision applies to. If the operator named them,
// it refuses a target that the decision neither fits nor has been made for already.
func Choose[R any](
	program model.Program, decision model.Transition, names Names, runs []R, describe func(R) Subject,
) (Choice[R], error) {
	statuses := DecisionStatuses(decision)
	var due []R
	var others []Subject
	fits := map[string]bool{}
	for _, run := range runs {
		subject := describe(run)
		givesUp := decision == model.Acknowledge && subject.Unreachable
		if subject.Recorded.In(statuses) || subject.Shown.In(statuses) || givesUp {
			due = append(due, run)
			fits[subject.Identity] = true
		} else {
			others = append(others, subject)
		}
	}
	if len(names.Targets) == 0 {
		return Choice[R]{Due: due, Reported: append([]R(nil), due...)}, nil
	}
	for _, subject := range others {
		// One fitting run under any method will do, and saying the same thing twice is no error.
		if !fits[subject.Identity] && subject.Shown != decision.Target() {
			return Choice[R]{}, fmt.Errorf("%s is %s, so there is nothing to %s%s",
				subject.Identity, subject.Shown, decision, alternative(program, subject.Shown))
		}
	}
	return Choice[R]{Due: due, Reported: runs}, nil
}

// alternative names the decision that fits a status, as the end of a message.
func alternative(program model.Program, status model.Status) string {
	switch status {
	case model.Attention:
		return "; see " + program.Mention("inspect") + ", then " + program.Mention("acknowledge")
	case model.Stopped, model.Failed:
		return "; " + program.Mention("retry") + " gives it another go"
	case model.Published:
		return "; " + program.Mention("integrate") + " commits its result"
	default:
		return ""
	}
}
