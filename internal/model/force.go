package model

import (
	"fmt"
	"maps"
	"slices"

	"github.com/drover-cli/drover/internal/model/target"
)

// UnfinishedForce collects the --force commands that a request repeats and that have left a target
// undone. The request finishes those, and does not force again what they have done.
type UnfinishedForce map[int64]bool

// Note takes in the latest run of one of the request's targets.
func (commands UnfinishedForce) Note(latest Run, plan Plan, t target.Target) {
	done := latest.Status.Finished() || latest.Status == Published && latest.Integration == Withheld
	if done || !plan.Force || !latest.Plan.Force || !latest.SameWork(plan, t) {
		return
	}
	commands[latest.PlanID] = true
	for _, earlier := range latest.Plan.Finishes {
		commands[earlier] = true
	}
}

// Covers reports whether one of the commands recorded a run, or an attempt to finish one of them did.
func (commands UnfinishedForce) Covers(run Run) bool {
	return commands[run.PlanID] || slices.ContainsFunc(run.Plan.Finishes, func(id int64) bool { return commands[id] })
}

// IDs are the PlanIDs of the commands, in order.
func (commands UnfinishedForce) IDs() []int64 { return slices.Sorted(maps.Keys(commands)) }

// ForceAdvice tells how to force the order's target and no other, since
// adding --force to a batch would pay for its whole list.
func (o Order) ForceAdvice() string {
	t, m := o.Target, o.Plan.Method
	if t.Revision != "" || len(t.Params.Map()) > 0 {
		// Only a list can give these.
		return fmt.Sprintf("--force on a list that has only the row of %s", t.Identity)
	}
	command := "analyse"
	if m.Trial {
		command = "try"
	}
	command += fmt.Sprintf(" %s --kind %s --method %s", Quote(t.Locator), t.Kind, Quote(m.Name))
	if m.Profile.Name != "" {
		command += " --profile " + Quote(m.Profile.Name)
	}
	if o.Plan.NoIntegrate && !m.Trial {
		command += " --no-integrate"
	}
	return Program{}.Mention(command + " --force")
}

// startAnew tells how to replace a stopped run. One that was forced would only be retried.
func (r Run) startAnew() string {
	advice := r.Order().ForceAdvice()
	if r.Plan.Force {
		return Program{}.Mention("clean "+Quote(r.Target.Identity)) + " and then " + advice
	}
	return advice
}
