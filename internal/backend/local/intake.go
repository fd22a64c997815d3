package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local/store"
	"github.com/drover-cli/drover/internal/engine/ledger"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/target"
)

// Keeps decides what typing a target again does to its latest run: true if that
// run stands, and false if a new one supersedes it. A new run costs nothing when
// the result turns out to be current.
func Keeps(old model.Run, plan model.Plan, t target.Target) bool {
	same := sameWork(old, plan, t)
	switch old.Status {
	case model.Running, model.Attention:
		return true
	case model.Pending:
		was := old.Plan
		return old.Allocated || same && old.Target.Locator == t.Locator && old.Target.Params == t.Params && was.Branch == plan.Branch &&
			was.NoIntegrate == plan.NoIntegrate && was.Force == plan.Force && was.Clean == plan.Clean &&
			was.Workers == plan.Workers && was.Timeout == plan.Timeout
	case model.Stopped, model.Failed:
		// Another spelling is worth a new run only if the old one never reached the source.
		// A credential counts as one, since it is not recorded and so a retry would lack it.
		respelled := old.Revision == "" && (old.Target.Locator != t.Locator || old.Code == model.GitLoginRefused && t.Credential != "")
		// A retry would prepare the recorded files again, and nothing has been paid for.
		mended := old.Code == model.PreparationFailed && !old.Allocated && otherFiles(old, plan)
		return same && !respelled && !mended && !plan.Force && !old.Cleaned
	case model.Published:
		return old.Integration != model.Withheld
	default:
		return false
	}
}

func sameWork(old model.Run, plan model.Plan, t target.Target) bool {
	was := old.Plan.Method
	return plan.Method.Accepts(was.Version()) &&
		old.Target.Revision == t.Revision && (!old.ReadParams || old.Target.Params == t.Params)
}

// otherFiles reports whether a worktree would now hold other files, such as a
// repaired lock file, though they may be no part of the method's content.
func otherFiles(old model.Run, plan model.Plan) bool {
	return plan.Method.Snapshot != "" && old.Plan.Method.Snapshot != plan.Method.Snapshot
}

// enrolment is an intake that has passed its checks.
type enrolment struct {
	plan       model.Plan
	candidates []Candidate
	// ranks order the candidates' claims.
	ranks []int64
	notes []string
	// integratedFirst has the runs whose publications this command has just offered, and that were never committed.
	integratedFirst map[string]bool
	// forced has the plans of the unfinished --force commands that this one repeats.
	forced map[int64]bool
	// refusal, if set, bars new runs: the targets go on with the runs that they have.
	refusal error
}

// check makes every refusal that intake can make, before anything is recorded.
func (q *Queue) check(ctx context.Context, in app.Intake, terms model.Terms) (*enrolment, error) {
	// A state of a newer format is refused before a snapshot is added to it.
	if _, err := q.existing(ctx); err != nil {
		return nil, err
	}
	plan, err := q.Plan(ctx, in, terms, true)
	if errors.Is(err, syscall.ENOLCK) {
		// The snapshot's lock is the first that a new state folder sees.
		err = cmp.Or(q.State.CheckLocking(), err)
	}
	if err != nil {
		return nil, err
	}
	// While attention pauses claims, a finished target would wait as pending to be
	// found current. Asking its source here lets it stand instead.
	standing, err := q.Recorded(ctx)
	if err != nil {
		return nil, err
	}
	candidates, err := q.Candidates(ctx, in, plan, standing.Counts[model.Attention] > 0 && !plan.Force)
	return &enrolment{plan: plan, candidates: candidates, ranks: claimRanks(in.LastAttempts, candidates, terms)}, err
}

// record writes down every target for a shift.
func (e *enrolment) record(tx *store.Tx, shift int64) error {
	planID, err := tx.AddPlan(e.plan)
	if err != nil {
		return err
	}
	for i, c := range e.candidates {
		old, found, err := tx.Latest(c.Target.Identity, e.plan.Method.Name)
		if err == nil && found {
			err = e.admitTrial(old, *c.Target)
		}
		switch {
		case err != nil:
			return err
		case !found && e.refusal != nil:
			return e.refusal
		case found && (e.refusal != nil || Keeps(old, e.plan, *c.Target) || e.finishes(old, *c.Target) || c.Stands(old, e.plan)):
			e.noteDifference(old, *c.Target)
			if err := errors.Join(tx.Assign(old, shift), e.adoptTrial(tx, old, *c.Target)); err != nil {
				return err
			}
			continue
		case found:
			if err := tx.Retire(old); err != nil {
				return err
			}
		}
		if err := tx.Add(store.Addition{PlanID: planID, Plan: &e.plan, Target: *c.Target, Invocation: shift, Rank: e.ranks[i]}); err != nil {
			return err
		}
	}
	return nil
}

// outdates reports whether the intake asks a run's target for other work than the run's.
func (e *enrolment) outdates(run model.Run) bool {
	return run.Plan.Method.Name == e.plan.Method.Name && slices.ContainsFunc(e.candidates, func(c Candidate) bool {
		return c.Target.Identity == run.Target.Identity && !sameWork(run, e.plan, *c.Target)
	})
}

// finishes reports whether this is a --force command typed again to finish it, or
// to get its own publication integrated, which must not force yet another run.
func (e *enrolment) finishes(old model.Run, t target.Target) bool {
	done := old.Status.Finished() || old.Status == model.Published
	ours := done && e.forced[old.PlanID] || e.integratedFirst[old.ResultRun()] && !old.Plan.NoIntegrate
	return ours && old.Plan.Force && e.plan.Force && sameWork(old, e.plan, t)
}

// Stands reports whether a finished run is known already to need no successor.
func (c Candidate) Stands(old model.Run, plan model.Plan) bool {
	return old.Status.Finished() && !plan.Force && sameWork(old, plan, *c.Target) &&
		c.last != nil && c.last.checked && !c.last.methodChanged && !c.last.sourceChanged && !c.last.damaged
}

func (e *enrolment) noteDifference(old model.Run, t target.Target) {
	if was := old.Plan.Method; !sameWork(old, e.plan, t) {
		e.notes = append(e.notes, fmt.Sprintf("%s has an unfinished run that differs from this request; it continues as recorded, with method commit %.12s%s",
			t.Identity, was.Commit, withProfile(was.Profile.Name)))
	} else if (old.Status == model.Stopped || old.Status == model.Failed) && otherFiles(old, e.plan) {
		e.notes = append(e.notes, fmt.Sprintf("%s is %s, and `drover retry` would use the files of commit %.12s; --force starts a new run with today's",
			t.Identity, old.Status, was.Commit))
	} else if old.Status == model.Pending && old.Plan.Timeout != e.plan.Timeout {
		e.notes = append(e.notes, fmt.Sprintf("%s has begun and keeps its timeout of %s; `drover resume --timeout` sets another",
			t.Identity, old.Plan.Timeout))
	}
}

func withProfile(name string) string {
	if name == "" {
		return ""
	}
	return " and profile " + name
}

// Add queues targets for the running controller, or else for the next resume.
// It returns where they stand, and notes for the operator.
func (q *Queue) Add(ctx context.Context, in app.Intake) (model.Summary, []string, error) {
	var account ledger.Account
	var err error
	if q.Controlled() {
		if account, err = q.Ledger.Account(ctx, ledger.QueueAccount); err != nil {
			return model.Summary{}, nil, err
		}
	}
	defer q.State.HoldPins(ctx)()
	enrolled, err := q.check(ctx, in, account.Terms)
	if err != nil {
		return model.Summary{}, nil, err
	}
	records, err := q.records(ctx)
	if err == nil {
		enrolled.plan.Drover, err = q.State.PinSelf()
	}
	if err != nil {
		return model.Summary{}, nil, err
	}
	added := make([]model.Run, 0, len(enrolled.candidates))
	err = records.Intake(ctx, func(tx *store.Tx) error {
		shift, err := tx.Invocation()
		if err == nil {
			err = enrolled.record(tx, shift.Number)
		}
		for i := 0; err == nil && i < len(enrolled.candidates); i++ {
			var run model.Run
			run, _, err = tx.Latest(enrolled.candidates[i].Target.Identity, enrolled.plan.Method.Name)
			added = append(added, run)
		}
		return err
	})
	if err != nil {
		return model.Summary{}, nil, err
	}
	q.wake()
	summary := q.listed(ctx, added)
	summary.Skipped = len(in.Targets) - len(added)
	return summary, enrolled.notes, nil
}
