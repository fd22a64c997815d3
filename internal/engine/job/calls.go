package job

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/lease"
	"github.com/drover-cli/drover/internal/sys/state"
)

// Inspect asks the pinned child for the run's evidence. It changes nothing, and
// works while the run is alive.
func (j Job) Inspect(ctx context.Context, drover model.Binary) (Inspection, error) {
	return j.InspectBy(func() (Inspection, error) {
		out, err := j.call(ctx, drover, nil, VerbInspect, "")
		if err != nil {
			return Inspection{}, err
		}
		var inspection Inspection
		if err := json.Unmarshal(out, &inspection); err != nil {
			return Inspection{}, fmt.Errorf("decode the inspection of %s: %w", j, err)
		}
		return inspection, nil
	})
}

// InspectBy is Inspect with the pinned child's part done by child.
func (j Job) InspectBy(child func() (Inspection, error)) (Inspection, error) {
	var inspection Inspection
	if j.Allocated() {
		var err error
		inspection, err = child()
		if err != nil {
			return Inspection{}, err
		}
	}
	if record, err := j.Install().Read(); err == nil && record.State != launch.Unstarted {
		install := Describe(turn.Trace{Launch: j.Install(), Record: record})
		install.Step = "install"
		inspection.Launches = append([]Launch{install}, inspection.Launches...)
	}
	return inspection, nil
}

// Interrupted is the receipt of a run whose pinned child died without leaving
// one: attention if its records are in doubt, and otherwise pending.
func (j Job) Interrupted(ctx context.Context, drover model.Binary) model.Receipt {
	// If the child cannot even be asked, the next entry says why.
	inspection, _ := j.Inspect(ctx, drover)
	receipt := interruptedReceipt(inspection, j.Scope().Cancelled())
	receipt.Allocated = j.Allocated()
	receipt.Published = durable.Exists(j.Publication())
	return receipt
}

func interruptedReceipt(inspection Inspection, cancelled bool) model.Receipt {
	var receipt model.Receipt
	for _, l := range inspection.Launches {
		receipt.Usage = receipt.Usage.Add(l.Usage)
	}
	if inspection.Source != nil {
		receipt.Revision = inspection.Source.Revision
	}
	switch {
	case inspection.Doubt != nil:
		return receipt.Halted(inspection.Doubt)
	case cancelled:
		return receipt.Halted(model.ErrCancelled)
	}
	return receipt.Halted(model.Haltf(model.Interrupted, "interrupted; it goes on from where it was"))
}

// Acknowledge has the pinned child record the operator's word on whatever is in doubt.
func (j Job) Acknowledge(ctx context.Context, drover model.Binary, useAnswer bool) error {
	held, err := j.Lease()
	if errors.Is(err, lease.ErrHeld) {
		return errors.New("another drover is at work on it; see `status`, and try again if it still needs attention")
	}
	if err != nil {
		return fmt.Errorf("the run's lease: %w", err)
	}
	defer held.Release()
	_, err = j.call(ctx, drover, []*os.File{held.File()}, VerbAcknowledge, answerArgument(useAnswer))
	return err
}

// AcknowledgeAtWork is Acknowledge for a run whose other workers go on. It covers
// unsettled launches alone, which are replaced when those workers have ended.
func (j Job) AcknowledgeAtWork(ctx context.Context, drover model.Binary, useAnswer bool) error {
	_, err := j.call(ctx, drover, nil, VerbAcknowledgeLaunches, answerArgument(useAnswer))
	if err != nil && strings.HasPrefix(err.Error(), "unknown verb") {
		return errors.New("it runs on an older drover; acknowledge when its other workers have ended")
	}
	return err
}

func answerArgument(useAnswer bool) string {
	if useAnswer {
		return UseAnswer
	}
	return ""
}

func (j Job) call(ctx context.Context, drover model.Binary, hold []*os.File, verb, argument string) ([]byte, error) {
	if err := state.VerifyBinary(drover); err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	child := exec.CommandContext(ctx, drover.Path, ChildRole, verb, string(j), argument)
	child.Dir = string(j)
	child.Stderr = &stderr
	child.ExtraFiles = hold
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	out, err := child.Output()
	if err != nil && stderr.Len() > 0 {
		return nil, errors.New(strings.TrimSpace(stderr.String()))
	}
	if err != nil {
		return nil, fmt.Errorf("ask the pinned child to %s: %w", verb, err)
	}
	return out, nil
}

// Describe is a launch's trace in the interface's terms.
func Describe(trace turn.Trace) Launch {
	label := trace.Reservation.Label
	used := trace.Usage()
	described := Launch{
		ID: trace.Launch.ID(), Step: filepath.Base(string(trace.Folder())),
		Role: label.Role, Agent: label.Agent, Session: label.Session, Harness: label.Harness,
		Attempt: label.Attempt, Turn: label.Turn,
		State: string(trace.State), End: string(trace.Settlement.End),
		Class: string(trace.Verdict.Class), Message: trace.Verdict.Message + trace.Settlement.Message,
		Troubles: trace.Verdict.Troubles,
		Started:  trace.Reservation.At, Ended: trace.Settlement.At, Usage: used, CostUSD: used.Cost(),
		Stdout: trace.Launch.Stdout(), Stderr: trace.Launch.Stderr(), Output: trace.Launch.Output(),
	}
	described.Masked, _ = trace.Launch.Maskings() // a damaged list must not hide the launch
	if trace.Settlement.End == launch.Exited {
		described.ExitCode = &trace.Settlement.ExitCode
	}
	if trace.State == launch.Unsettled {
		described.Rebooted = trace.Reservation.Rebooted()
		described.Alive = trace.Launch.Processes()
		described.HasAnswer = trace.HasAnswer()
	}
	return described
}
