package store

import (
	"context"

	"github.com/drover-cli/drover/internal/model"
)

// Invocation is one controller's time at work. Only the last is kept. The schema's word for it is "shift".
type Invocation struct {
	Number int64
	Jobs   int
	// Paused is why it stopped claiming runs.
	Paused string
}

// AnyInvocation selects the latest runs of all invocations.
const AnyInvocation int64 = -1

// Invocation returns the present or last invocation.
func (s *Store) Invocation(ctx context.Context) (Invocation, error) { return s.read(ctx).Invocation() }

// Invocation returns the present or last invocation.
func (q querier) Invocation() (Invocation, error) {
	var last Invocation
	err := q.scalar(`SELECT number, jobs, paused FROM shift`, nil, &last.Number, &last.Jobs, &last.Paused)
	return last, err
}

// BeginInvocation starts a new one, which clears the last one's pause. With jobs 0 it keeps the last one's bound.
func (tx *Tx) BeginInvocation(jobs int) (Invocation, error) {
	if err := tx.exec(`DELETE FROM totals WHERE runs = 0`); err != nil {
		return Invocation{}, err
	}
	err := tx.exec(`UPDATE shift SET number = number + 1, jobs = iif(?1 > 0, ?1, jobs), paused = ''`, jobs)
	if err != nil {
		return Invocation{}, err
	}
	return tx.Invocation()
}

// Pause records why the invocation claims no more runs.
func (s *Store) Pause(ctx context.Context, reason string) error {
	return s.update(ctx, "pause", `UPDATE shift SET paused = ?`, reason)
}

// Assign puts a recorded run among an invocation's targets.
func (tx *Tx) Assign(run model.Run, invocation int64) error {
	return tx.exec(`UPDATE runs SET shift = ?, ready = 1 WHERE id = ?`, invocation, run.ID)
}

// AssignUnfinished puts every pending and running run among an invocation's targets.
func (tx *Tx) AssignUnfinished(invocation int64) error {
	return tx.exec(`UPDATE runs SET shift = ?, ready = 1 WHERE latest AND status IN ('pending', 'running')`, invocation)
}
