package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/session"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// jobVariable tells a method's programs which run they serve.
const jobVariable = "DROVER_RUN_DIR"

// Inspect is job.Job.Inspect, without a process if this program is the run's pinned one.
func Inspect(ctx context.Context, j job.Job, pinned model.Binary) (job.Inspection, error) {
	if !j.State().IsSelf(pinned) {
		return j.Inspect(ctx, pinned)
	}
	return j.InspectBy(func() (job.Inspection, error) { return records{j}.inspect(ctx) })
}

// inspect reads the evidence. While a child is at work, its audit looks interrupted.
func (r records) inspect(ctx context.Context) (job.Inspection, error) {
	inspection := job.Inspection{Allocated: r.Allocated(), Launches: []job.Launch{}}
	traces, err := turn.Traces(r.steps())
	if err != nil {
		return inspection, err
	}
	for _, trace := range traces {
		inspection.Launches = append(inspection.Launches, job.Describe(trace))
	}
	if acquired, found, _ := durable.ReadJSON[acquisition](r.acquisition()); found {
		inspection.Source = &acquired.Source
	}
	if durable.Exists(r.findings()) {
		inspection.Findings = r.findings()
	}
	inspection.Problems = turn.Check(traces)
	if inspection.Doubt = turn.Doubt(traces); inspection.Doubt != nil {
		return inspection, nil
	}
	if steps := r.mismatched(); len(steps) > 0 {
		inspection.Doubt = mismatch(steps[0])
	} else if r.auditInterrupted() {
		inspection.Doubt = errAuditInterrupted
	} else {
		err = r.withSessions(func(sessions *session.Registry, run string) (err error) {
			inspection.Doubt, err = sessions.FailedDelivery(ctx, run)
			return err
		})
	}
	return inspection, err
}

// mismatched names the steps that carry a mismatchMark.
func (r records) mismatched() []string {
	marks, _ := fs.Glob(os.DirFS(r.steps()), "*/"+mismatchMark)
	for i, mark := range marks {
		marks[i] = filepath.Dir(mark)
	}
	return marks
}

// acknowledge clears every doubt, so that the next entry goes on.
func (r records) acknowledge(ctx context.Context, useAnswer bool) error {
	traces, err := turn.Traces(r.steps())
	if err != nil {
		return err
	}
	if err := turn.Acknowledge(traces, useAnswer); err != nil {
		return err
	}
	err = r.withSessions(func(sessions *session.Registry, run string) error {
		for _, step := range r.mismatched() {
			if err := sessions.ForgetStep(ctx, run, turn.Folder(filepath.Join(r.steps(), step))); err != nil {
				return err
			}
		}
		return sessions.AcknowledgeRun(ctx, run)
	})
	if err != nil {
		return err
	}
	for _, step := range r.mismatched() {
		// The old step stays as evidence, and its cost stays in the run's.
		dir := filepath.Join(r.steps(), step)
		aside := fmt.Sprintf("%s~superseded-%d", dir, time.Now().Unix())
		if err := durable.Rename(dir, aside); err != nil {
			return err
		}
		if err := os.Remove(filepath.Join(aside, mismatchMark)); err != nil {
			return err
		}
	}
	if err := r.Scope().UnmarkDoubt(); err != nil {
		return err
	}
	if r.auditInterrupted() {
		return errors.Join(os.Remove(r.auditing()), durable.Sync(r.Evidence()))
	}
	return nil
}

// acknowledgeLaunches is the part of acknowledge that is safe beside a child at
// work, since a launch has a lock of its own.
func (r records) acknowledgeLaunches(useAnswer bool) error {
	traces, err := turn.Traces(r.steps())
	if err != nil {
		return err
	}
	if turn.Doubt(traces) == nil {
		return errors.New("its other workers are still at work; acknowledge when they have ended, or `drover cancel` them")
	}
	return turn.Acknowledge(traces, useAnswer)
}

// PrintTraces is `drover tool traces`: it prints the launches of the run whose
// workflow called it, for an audit to read.
func PrintTraces(_ []string, stdout io.Writer) error {
	dir := os.Getenv(jobVariable)
	if dir == "" {
		return errors.New(`this tool is for a workflow to call, as run(["drover", "tool", "traces"])`)
	}
	inspection, err := records{job.Job(dir)}.inspect(context.Background())
	if err != nil {
		return err
	}
	type trace struct {
		job.Launch
		// These shadow the optional fields, so that an audit finds every key.
		Class    string   `json:"class"`
		Message  string   `json:"message"`
		Troubles []string `json:"troubles"`
	}
	traces := []trace{}
	for _, l := range inspection.Launches {
		if l.Harness != "" {
			traces = append(traces, trace{Launch: l, Class: l.Class, Message: l.Message, Troubles: append([]string{}, l.Troubles...)})
		}
	}
	return json.NewEncoder(stdout).Encode(traces)
}
