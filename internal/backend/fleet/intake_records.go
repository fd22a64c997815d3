package fleet

import (
	"context"
	"iter"
	"slices"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/app/intake"
	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/model"
)

func (f *Fleet) planner() intake.Planner {
	return intake.Planner{Workspace: f.origin.Workspace, State: f.state, Records: intakeRecords{f}}
}

// intakeRecords implements intake.Records, from the records that the fleet has learned.
type intakeRecords struct{ fleet *Fleet }

func (r intakeRecords) record(identity, method string) (workflows.Record, bool) {
	r.fleet.mu.Lock()
	defer r.fleet.mu.Unlock()
	record, found := r.fleet.records[workflows.KeyOf(identity, method)]
	return record, found
}

func (r intakeRecords) Latest(_ context.Context, identity, method string) (*model.Run, error) {
	record, found := r.record(identity, method)
	if !found || record.Forgotten {
		return nil, nil
	}
	return &record.Run, nil
}

func (r intakeRecords) Identities(context.Context) ([]string, error) {
	r.fleet.mu.Lock()
	defer r.fleet.mu.Unlock()
	identities := make([]string, 0, len(r.fleet.records))
	for _, record := range r.fleet.records {
		identities = append(identities, record.Target.Identity)
	}
	slices.Sort(identities)
	return slices.Compact(identities), nil
}

func (r intakeRecords) Forgotten(context.Context) (map[app.RunKey]bool, error) {
	r.fleet.mu.Lock()
	defer r.fleet.mu.Unlock()
	forgotten := map[app.RunKey]bool{}
	for _, record := range r.fleet.records {
		if record.Forgotten {
			forgotten[app.KeyOf(record.Run)] = true
		}
	}
	return forgotten, nil
}

func (r intakeRecords) Reusable(_ context.Context, latest model.Run) ([]model.Basis, error) {
	record, _ := r.record(latest.Target.Identity, latest.Plan.Method.Name)
	return record.Earlier(), nil
}

func (r intakeRecords) Runs(_ context.Context, method string, only ...model.Status) iter.Seq2[model.Run, error] {
	records := r.fleet.pick(func(record workflows.Record) bool {
		return record.Plan.Method.Name == method && record.Status.In(only)
	})
	return func(yield func(model.Run, error) bool) {
		for _, record := range records {
			if !yield(record.Run, nil) {
				return
			}
		}
	}
}

func (r intakeRecords) View(_ context.Context, run model.Run) model.Target {
	record, _ := r.record(run.Target.Identity, run.Plan.Method.Name)
	if record.ID != run.ID || run.ID == "" {
		record = workflows.Record{Run: run}
	}
	return r.fleet.view(record)
}
