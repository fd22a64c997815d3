package app

import (
	"context"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/engine/session"
	"github.com/drover-cli/drover/internal/model"
)

// NewDetail is the part of a run's detail that its record gives. view is how the run is shown.
func NewDetail(run model.Run, view model.Target) Detail {
	return Detail{
		Target:   view,
		Kind:     run.Target.Kind,
		Locator:  run.Target.Locator,
		Branch:   run.Plan.Branch,
		Excluded: append([]string{}, run.Plan.Method.Excluded...),
		Launches: []job.Launch{},
		Earlier:  []model.Target{},
	}
}

// AddEvidence adds what an inspection found in the folder of a run.
func (d *Detail) AddEvidence(folder job.Job, inspection job.Inspection) {
	d.Evidence = model.Text(folder)
	d.Log = model.Text(folder.Scope().LogPath())
	d.Findings = model.Text(inspection.Findings)
	d.Source = inspection.Source
	d.ReusedSteps = inspection.Reused
	d.Launches = append(d.Launches, inspection.Launches...)
}

// NextSteps is what the operator should type for a run, given its evidence.
func (d *Detail) NextSteps(caps model.Caps, controlled bool) []model.Step {
	steps := []model.Step{}
	for _, l := range d.Launches {
		if len(l.Alive) > 0 {
			why := "or wait: the " + l.Role + " launch still has living processes"
			if d.Host != "" {
				why = "on " + string(d.Host) + "; " + why
			}
			steps = append(steps, model.Step{Command: launch.KillCommand(l.Alive), Why: why})
		}
		if l.HasAnswer {
			why := "takes the complete answer in the " + l.Role + " launch's log, at no cost; or else"
			steps = append(steps, model.NewStep("acknowledge --use-answer "+d.Naming(), why))
		}
	}
	return append(steps, d.Steps(caps, controlled)...)
}

// Logs is what there is to read of a run or session. Its paths are on this machine.
type Logs struct {
	Launches []job.Launch
	// Own is the path of drover's own log, or empty.
	Own string
	// Live says that more may come.
	Live bool
}

// LogSource returns the logs as they are now. Between calls the files keep their paths and only grow.
type LogSource func(ctx context.Context) (Logs, error)

// ReadLogs is one look at the logs of the first named target.
func ReadLogs(ctx context.Context, backend Reader, names Names) (Logs, error) {
	source, err := backend.Logs(ctx, names)
	if err != nil {
		return Logs{}, err
	}
	return source(ctx)
}

// SessionLogs is the source of the logs of a session and its descendants.
func SessionLogs(sessions *session.Registry, id string) LogSource {
	return func(ctx context.Context) (Logs, error) {
		now, err := sessions.Find(ctx, id)
		if err != nil {
			return Logs{}, err
		}
		traces, err := sessions.Traces(ctx, id)
		if err != nil {
			return Logs{}, err
		}
		logs := Logs{Own: now.Log, Live: now.Status == model.Running}
		for _, trace := range traces {
			logs.Launches = append(logs.Launches, job.Describe(trace))
		}
		return logs, nil
	}
}
