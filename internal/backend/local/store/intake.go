package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/target"
)

// Tx is a transaction in which a command enrols its targets, all or none.
type Tx struct{ session }

// Intake runs record in one transaction.
func (s *Store) Intake(ctx context.Context, record func(*Tx) error) error {
	return s.write(ctx, "intake", record)
}

// Invocation is one controller's time at work.
type Invocation struct {
	Number int64
	Jobs   int
	// Paused is why it stopped claiming runs.
	Paused string
}

// Invocation returns the present or last shift.
func (s *Store) Invocation(ctx context.Context) (Invocation, error) { return s.read(ctx).Invocation() }

// Invocation returns the present or last shift.
func (s session) Invocation() (shift Invocation, err error) {
	err = s.scalar(`SELECT number, jobs, paused FROM shift`, nil, &shift.Number, &shift.Jobs, &shift.Paused)
	return shift, err
}

// BeginInvocation starts a controller's shift, which clears the last one's pause.
// With jobs 0 it keeps the last shift's bound.
func (tx *Tx) BeginInvocation(jobs int) (Invocation, error) {
	if _, err := tx.exec(`DELETE FROM totals WHERE runs = 0`); err != nil {
		return Invocation{}, err
	}
	if _, err := tx.exec(`UPDATE shift SET number = number + 1, jobs = iif(?1 > 0, ?1, jobs), paused = ''`, jobs); err != nil {
		return Invocation{}, err
	}
	return tx.Invocation()
}

// Pause records why the shift claims no more runs.
func (s *Store) Pause(ctx context.Context, reason string) error {
	_, err := s.update(ctx, "pause", `UPDATE shift SET paused = ?`, reason)
	return err
}

// AddPlan records a plan for Add to refer to.
func (tx *Tx) AddPlan(plan model.Plan) (id int64, err error) {
	text, err := json.Marshal(plan)
	if err == nil {
		err = tx.scalar(`INSERT INTO plans (plan) VALUES (?) RETURNING id`, []any{string(text)}, &id)
	}
	return id, err
}

// Latest returns the run that speaks for a target under a method.
func (s *Store) Latest(ctx context.Context, identity, method string) (model.Run, bool, error) {
	return s.read(ctx).Latest(identity, method)
}

// Latest returns the run that speaks for a target under a method.
func (s session) Latest(identity, method string) (model.Run, bool, error) {
	return s.run(selectRuns+`WHERE latest AND identity = ? AND method = ?`, identity, method)
}

// Addition is a new run.
type Addition struct {
	PlanID     int64
	Plan       *model.Plan
	Target     target.Target
	Invocation int64
	// Rank orders claims, lowest first. Negative ranks are kept for runs that have begun.
	Rank int64
}

// Add records a pending run. Any earlier one must have been retired.
func (tx *Tx) Add(a Addition) error {
	text, err := json.Marshal(a.Target)
	if err != nil {
		return err
	}
	now := time.Now()
	id := model.NewRunID(now)
	_, err = tx.exec(`INSERT INTO runs (id, plan, method, identity, target, shift, rank, queued, clean_due)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		id, a.PlanID, a.Plan.Method.Name, a.Target.Identity, string(text), a.Invocation, a.Rank, now.UnixNano(), a.Plan.Clean != "")
	return err
}

// Retire makes way for a run that supersedes this one. One that left no evidence is
// forgotten, unless it is the only record of a result that was found on the branch.
func (tx *Tx) Retire(run model.Run) error {
	forget := run.Entry == 0
	if run.Status == model.Current {
		err := tx.scalar(`SELECT EXISTS (SELECT 1 FROM runs WHERE NOT latest AND identity = ?1 AND method = ?2
			AND ?3 IN (id, origin))`, []any{run.Target.Identity, run.Plan.Method.Name, run.Origin}, &forget)
		if err != nil {
			return err
		}
	}
	query := `UPDATE runs SET latest = 0 WHERE id = ?`
	if forget {
		query = `DELETE FROM runs WHERE id = ?`
	}
	_, err := tx.exec(query, run.ID)
	return err
}

// Assign puts a recorded run among a shift's targets.
func (tx *Tx) Assign(run model.Run, shift int64) error {
	_, err := tx.exec(`UPDATE runs SET shift = ?, ready = 1 WHERE id = ?`, shift, run.ID)
	return err
}

// Replan gives an unfinished run another plan, which must come to the same work.
func (tx *Tx) Replan(run model.Run, plan model.Plan) error {
	id, err := tx.AddPlan(plan)
	if err == nil {
		_, err = tx.exec(`UPDATE runs SET plan = ?1, integration = iif(integration = 'withheld' AND NOT ?2, 'waiting', integration)
			WHERE id = ?3`, id, plan.NoIntegrate, run.ID)
	}
	return err
}

// AssignUnfinished puts every pending and running run among a shift's targets.
func (tx *Tx) AssignUnfinished(shift int64) error {
	_, err := tx.exec(`UPDATE runs SET shift = ?, ready = 1 WHERE latest AND status IN ('pending', 'running')`, shift)
	return err
}
