package workflows

import (
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/drover-cli/drover/internal/model"
)

const (
	// endless stands in for no timeout, which Temporal does not allow.
	endless = 10 * 365 * 24 * time.Hour
	// shortTaskTimeout bounds what a host does at once: acknowledge and clean.
	shortTaskTimeout = 5 * time.Minute
)

// tracker is a target's workflow. It never completes: Temporal forgets a closed
// workflow after the retention period, and the target would be paid for again.
type tracker struct {
	Record
	queue string
}

func runTarget(ctx workflow.Context, record Record) error {
	t := &tracker{Record: record, queue: workflow.GetInfo(ctx).TaskQueueName}
	if err := workflow.SetUpdateHandler(ctx, Update, t.change); err != nil {
		return fmt.Errorf("take updates: %w", err)
	}
	// Each step follows from the record alone, so the next run takes up one that was under way.
	for ctx.Err() == nil && !dueToContinue(ctx) {
		switch {
		case t.Unreachable:
			t.greet(ctx)
		case t.Status == model.Running:
			t.work(ctx)
		case t.Called:
			t.place(ctx)
		case t.CleanDue:
			t.clean(ctx)
		default:
			version := t.Version
			_ = workflow.Await(ctx, func() bool { return t.Version != version || dueToContinue(ctx) })
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return workflow.NewContinueAsNewError(ctx, TargetWorkflow, t.Record)
}

func (t *tracker) changed(ctx workflow.Context) {
	t.Version++
	show(ctx, t.Record)
}

// onHost is for an activity that the run's host must take at once, or else count as unreachable.
func (t *tracker) onHost(timeout time.Duration) workflow.ActivityOptions {
	return workflow.ActivityOptions{
		TaskQueue: HostQueue(t.queue, t.Host), ScheduleToStartTimeout: Silence, HeartbeatTimeout: Silence,
		StartToCloseTimeout: timeout, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	}
}

// patiently is for an activity that waits on a queue for as long as it takes.
func patiently(queue string, timeout time.Duration) workflow.ActivityOptions {
	return workflow.ActivityOptions{
		TaskQueue: queue, StartToCloseTimeout: timeout, DisableEagerExecution: true,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: 500 * time.Millisecond, BackoffCoefficient: 1},
	}
}

// errOvertaken ends a step that the record has moved away from.
var errOvertaken = errors.New("overtaken")

// step runs an activity for as long as it is still the present run's next step.
func (t *tracker) step(
	ctx workflow.Context, options workflow.ActivityOptions, name string, claim Claim, result any, still func() bool,
) error {
	stepCtx, cancel := workflow.WithCancel(workflow.WithActivityOptions(ctx, options))
	future := workflow.ExecuteActivity(stepCtx, name, claim)
	overtaken := func() bool { return t.ID != claim.Run || !still() }
	_ = workflow.Await(ctx, func() bool { return future.IsReady() || overtaken() || dueToContinue(ctx) })
	if ctx.Err() != nil || overtaken() || !future.IsReady() {
		cancel()
		return errOvertaken
	}
	if err := future.Get(ctx, result); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// place binds the run to a host that has a free slot. A run that has begun waits for its own host.
func (t *tracker) place(ctx workflow.Context) {
	options := patiently(t.queue, Silence)
	if t.Allocated {
		options = t.onHost(endless)
	}
	claim := t.Claim()
	claim.Invocation = t.Invocation
	claim.GitHost = t.NeededHost()
	var placement Placement
	err := t.step(ctx, options, PlaceActivity, claim, &placement, func() bool { return t.Called })
	switch {
	case errors.Is(err, errOvertaken):
		return
	case err != nil:
		t.Unreachable = t.Allocated
	case placement.Delay > 0:
		// A new command ends the wait, since it may probe.
		_, _ = workflow.AwaitWithTimeout(ctx, placement.Delay, func() bool {
			return t.ID != claim.Run || t.Invocation != claim.Invocation || !t.Called || dueToContinue(ctx)
		})
		return
	case placement.Host == "":
		t.Called = t.Invocation >= placement.Floor
	default:
		t.bind(placement, workflow.Now(ctx))
	}
	t.changed(ctx)
}

// work waits for the host to end the claim. Asking again starts nothing twice:
// the host adopts a run that is alive, and has the receipt of one that is not.
func (t *tracker) work(ctx workflow.Context) {
	claim := t.Claim()
	options := patiently(HostQueue(t.queue, t.Host), Silence)
	relay, stop := workflow.WithCancel(workflow.WithActivityOptions(ctx, options))
	defer stop()
	workflow.Go(relay, func(ctx workflow.Context) {
		if workflow.Await(ctx, func() bool { return t.Cancelling }) == nil {
			_ = workflow.ExecuteActivity(ctx, CancelActivity, claim).Get(ctx, nil)
		}
	})
	var delivery Delivery
	err := t.step(ctx, t.onHost(endless), WorkActivity, claim, &delivery, func() bool { return true })
	switch {
	case errors.Is(err, errOvertaken):
		return
	case err != nil:
		t.Unreachable = true
	default:
		t.settle(delivery, workflow.Now(ctx))
	}
	t.changed(ctx)
}

// greet waits until the silent host answers, or the operator gives up on it.
func (t *tracker) greet(ctx workflow.Context) {
	options := patiently(HostQueue(t.queue, t.Host), Silence)
	err := t.step(ctx, options, GreetActivity, t.Claim(), nil, func() bool { return t.Unreachable })
	if err == nil {
		t.Unreachable = false
		t.changed(ctx)
	}
}

func (t *tracker) clean(ctx workflow.Context) {
	claim := t.Claim()
	options := patiently(HostQueue(t.queue, t.Host), shortTaskTimeout)
	claim.Clean = t.Plan.Clean
	options.RetryPolicy.BackoffCoefficient = 2
	err := t.step(ctx, options, CleanActivity, claim, nil, func() bool { return true })
	if err == nil {
		t.CleanDue = false
		t.Cleaned = claim.Clean == model.RemoveAll
		t.changed(ctx)
	}
}

func (t *tracker) change(ctx workflow.Context, c Command) (Record, error) {
	inDoubt := t.Status == model.Attention || t.Status == model.Running && c.AtWork
	if c.Verb == Acknowledge && c.Run == t.ID && inDoubt && !t.Unreachable {
		err := t.acknowledge(ctx, c)
		return t.Record, err
	}
	t.apply(c, workflow.Now(ctx))
	t.changed(ctx)
	return t.Record, nil
}

// acknowledge has the host record the operator's word, since only it can see whether a process is alive.
func (t *tracker) acknowledge(ctx workflow.Context, c Command) error {
	claim := t.Claim()
	claim.UseAnswer = c.UseAnswer
	claim.AtWork = t.Status == model.Running
	onHost := workflow.WithActivityOptions(ctx, t.onHost(shortTaskTimeout))
	err := workflow.ExecuteActivity(onHost, AcknowledgeActivity, claim).Get(ctx, nil)
	if refusal, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return errors.New(refusal.Message())
	}
	if t.ID != claim.Run || t.Entry != claim.Entry || t.Status != model.Attention {
		return nil
	}
	defer t.changed(ctx)
	if err != nil {
		t.Unreachable = true
		const advice = "start the worker there, or acknowledge again to begin anew on another host"
		return fmt.Errorf("its host %s is unreachable; %s", t.Host, advice)
	}
	t.Acknowledge()
	t.awaitCall()
	return nil
}
