package store

import (
	"encoding/json"
	"errors"
	"iter"
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/db"
)

const runColumns = `id, plan, target, latest, status, code, reason, shift, queued, entry, grants, allocated, slot,
	started, ended, revision, read_params, usage, audit, origin, integration, git_commit, cleaned`

const selectRuns = `SELECT ` + runColumns + ` FROM runs `

func (s session) scanRun(row db.Row) (r model.Run, err error) {
	var queued, started, ended int64
	var targetJSON, usageJSON []byte
	err = row.Scan(&r.ID, &r.PlanID, &targetJSON, &r.Latest, &r.Status, &r.Code, &r.Reason, &r.Invocation, &queued, &r.Entry, &r.Grants,
		&r.Allocated, &r.Slot, &started, &ended, &r.Revision, &r.ReadParams, &usageJSON, &r.Audit, &r.Origin, &r.Integration,
		&r.Commit, &r.Cleaned)
	if err != nil {
		return r, err
	}
	r.Queued, r.Started, r.Ended = instant(queued), instant(started), instant(ended)
	r.Plan, err = s.plan(r.PlanID)
	return r, errors.Join(err, json.Unmarshal(targetJSON, &r.Target), json.Unmarshal(usageJSON, &r.Usage))
}

// stream yields the runs of a query one at a time.
func (s session) stream(query string, args ...any) iter.Seq2[model.Run, error] {
	return func(yield func(model.Run, error) bool) {
		err := s.each(func(row db.Row) error {
			run, err := s.scanRun(row)
			if err == nil && !yield(run, nil) {
				return errEnough
			}
			return err
		}, query, args...)
		if err != nil {
			yield(model.Run{}, err)
		}
	}
}

func (s session) runs(query string, args ...any) (runs []model.Run, _ error) {
	for run, err := range s.stream(query, args...) {
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}

func (s session) run(query string, args ...any) (model.Run, bool, error) {
	for run, err := range s.stream(query, args...) {
		return run, err == nil, err
	}
	return model.Run{}, false, nil
}

func instant(nanos int64) time.Time {
	if nanos == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanos)
}
