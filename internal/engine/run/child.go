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
	verb, records, argument := args[0], records{job.Job(args[1])}, args[2]
	if verb == job.VerbInspect {
		inspection, err := records.inspect(ctx)
		if err != nil {
			return err
		}
		return json.NewEncoder(stdout).Encode(inspection)
	}
	if verb == job.VerbAcknowledgeLaunches {
		return records.acknowledgeLaunches(argument == job.UseAnswer)
	}
	defer runtime.KeepAlive(lease.Inherit(3))
	switch verb {
	case job.VerbAcknowledge:
		return records.acknowledge(ctx, argument == job.UseAnswer)
	case job.VerbRun:
		var entry model.Entry
		if err := json.Unmarshal([]byte(argument), &entry); err != nil {
			return err
		}
		return enter(ctx, records, entry)
	}
	return fmt.Errorf("unknown verb %q", verb)
}

// enter takes the run as far as it can go and leaves the receipt.
func enter(ctx context.Context, records records, entry model.Entry) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	scope := records.Scope()
	woken, err := scope.Listen("child")
	if err != nil {
		return err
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
	if doubt := turn.Doubt(traces); doubt != nil {
		err = errors.Join(doubt, err)
	}
	if err = errors.Join(err, traceErr); err != nil {
		r.receipt = r.receipt.Halted(model.Gravest(err, explain))
	}
	r.receipt.Published = durable.Exists(records.Publication())
	r.receipt.Usage, r.receipt.Ended = turn.Total(traces), time.Now()
	return durable.CacheJSON(records.ReceiptPath(), r.receipt)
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

// readOrder returns the order once it is sure to be the recorded code in the
// recorded worktree.
func (r records) readOrder() (model.Order, error) {
	order, found, err := durable.ReadJSON[model.Order](r.OrderPath())
	switch {
	case err != nil:
	case !found:
		err = fmt.Errorf("%s is missing", r.OrderPath())
	case order.Format != model.OrderFormat:
		err = fmt.Errorf("the order has format %d, and this drover reads %d", order.Format, model.OrderFormat)
	default:
		err = errors.Join(state.VerifySelf(order.Plan.Drover), method.Verify(order.Plan.Method, r.Worktree()))
	}
	if err != nil {
		return order, model.Gravest(err, model.Because(model.GuardRefused))
	}
	order.Target.Credential, order.Target.CredentialRepo = os.Getenv(job.CredentialVariable), os.Getenv(job.CredentialRepoVariable)
	return order, errors.Join(os.Unsetenv(job.CredentialVariable), os.Unsetenv(job.CredentialRepoVariable))
}
