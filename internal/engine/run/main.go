// Package run is the pinned child: it allocates a run, acquires its source,
// evaluates its workflow and publishes the result. Every entry starts from the
// top and replays what is on record, so being killed costs it nothing.
package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/lease"
	"github.com/drover-cli/drover/internal/sys/state"
	"github.com/drover-cli/drover/internal/workspace/method"
	"github.com/drover-cli/drover/internal/workspace/workflow"
)

// Main carries out one verb of the job interface.
func Main(ctx context.Context, args []string, stdout io.Writer) error {
	if len(args) != 3 {
		return errors.New("the pinned child is started by drover alone")
	}
	verb, argument := args[0], args[2]
	records := records{job.Job(args[1])}
	if verb == job.VerbInspect {
		inspection, err := records.inspect(ctx)
		if err != nil {
			return err
		}
		return printJSON(stdout, inspection)
	}
	if verb == job.VerbAcknowledgeLaunches {
		return records.acknowledgeLaunches(argument == job.UseAnswer)
	}
	defer runtime.KeepAlive(lease.Inherit(3))
	switch verb {
	case job.VerbAcknowledge:
		return records.acknowledge(ctx, argument == job.UseAnswer)
	case job.VerbSalvage:
		return salvage(ctx, records)
	case job.VerbRun:
		var entry model.Entry
		if err := json.Unmarshal([]byte(argument), &entry); err != nil {
			return fmt.Errorf("decode the entry: %w", err)
		}
		return enter(ctx, records, entry)
	}
	return fmt.Errorf("unknown verb %q", verb)
}

func printJSON(stdout io.Writer, value any) error {
	if err := json.NewEncoder(stdout).Encode(value); err != nil {
		return fmt.Errorf("print the run's evidence: %w", err)
	}
	return nil
}

// enter takes the run as far as it can go and leaves the receipt.
func enter(ctx context.Context, records records, entry model.Entry) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	scope := records.Scope()
	woken, err := scope.Listen("child")
	if err != nil {
		return fmt.Errorf("listen for a cancel: %w", err)
	}
	defer woken.Close()
	go func() {
		for !scope.Cancelled() {
			<-woken.Signals
		}
		cancel(model.ErrCancelled)
	}()

	r := &run{records: records, entry: entry, receipt: model.Receipt{Entry: entry.Number}}
	err = r.carryOutAcknowledged(ctx)
	traces, traceErr := turn.Traces(records.steps())
	receipt := finishReceipt(r.receipt, errors.Join(err, traceErr), traces)
	_, saved := records.reused()
	receipt.Usage = receipt.Usage.Add(saved)
	receipt.Usage.Update = r.updates
	receipt.Published = durable.Exists(records.Publication())
	receipt.Ended = time.Now()
	slog.Debug("run ended", "run", r.order.Run, "entry", entry.Number, "status", receipt.Status, "code", receipt.Code)
	if err := durable.CacheJSON(records.ReceiptPath(), receipt); err != nil {
		return fmt.Errorf("write the receipt: %w", err)
	}
	return nil
}

// finishReceipt adds what the launches used and, unless all went well, the gravest
// cause. An unsettled launch is such a cause even if the workflow did not meet it.
func finishReceipt(receipt model.Receipt, err error, traces []turn.Trace) model.Receipt {
	receipt.Usage = turn.Total(traces)
	if doubt := turn.Doubt(traces); doubt != nil {
		err = errors.Join(doubt, err)
	}
	if err == nil {
		return receipt
	}
	return receipt.Halted(model.Gravest(err, explain))
}

// carryOutAcknowledged goes through the run again if the operator acknowledged a
// launch meanwhile, since the branch that met it had halted by then.
func (r *run) carryOutAcknowledged(ctx context.Context) error {
	for {
		began := time.Now()
		err := r.carryOut(ctx)
		if err == nil || model.Gravest(err, explain).Code.Status() != model.Attention {
			return err
		}
		traces, _ := turn.Traces(r.steps())
		if !slices.ContainsFunc(traces, func(t turn.Trace) bool { return t.AcknowledgedSince(began) }) {
			return err
		}
	}
}

// explain gives the cause of an error that is no halt.
func explain(err error) model.Code {
	if _, ok := errors.AsType[*workflow.Stop](err); ok {
		return model.WorkflowStop
	}
	if _, ok := errors.AsType[*workflow.Error](err); ok {
		return model.WorkflowError
	}
	// Only a cancel ends the child's context, and database/sql does not pass its cause on.
	if errors.Is(err, context.Canceled) {
		return model.Cancelled
	}
	return model.Crashed
}

// readOrder returns the order, with the source's credential from the environment.
func (r records) readOrder() (model.Order, error) {
	order, err := r.verifiedOrder()
	if err != nil {
		return order, model.Gravest(err, model.Because(model.GuardRefused))
	}
	order.Target.Credential = os.Getenv(job.CredentialVariable)
	order.Target.CredentialRepo = os.Getenv(job.CredentialRepoVariable)
	// No worker may inherit them.
	for _, name := range []string{job.CredentialVariable, job.CredentialRepoVariable} {
		if err := os.Unsetenv(name); err != nil {
			return order, fmt.Errorf("unset %s: %w", name, err)
		}
	}
	return order, nil
}

// verifiedOrder makes sure that this is the recorded binary in the recorded worktree.
func (r records) verifiedOrder() (model.Order, error) {
	order, found, err := durable.ReadJSON[model.Order](r.OrderPath())
	switch {
	case err != nil:
		return order, err
	case !found:
		return order, fmt.Errorf("%s is missing", r.OrderPath())
	case order.Format != model.OrderFormat:
		return order, fmt.Errorf("the order has format %d, and this drover reads %d", order.Format, model.OrderFormat)
	}
	if err := state.VerifySelf(order.Plan.Drover); err != nil {
		return order, err
	}
	return order, method.Verify(order.Plan.Method, r.Worktree())
}
