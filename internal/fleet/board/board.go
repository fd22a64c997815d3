// Package board reads and changes a fleet's state on the Temporal server. Its
// calls outlast a server that is down: they wait until their context ends.
package board

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"

	"github.com/drover-cli/drover/internal/fleet/flow"
)

const (
	retryEvery = 500 * time.Millisecond
	// helpAfter is how long a change waits for a host before this process runs the workflow itself.
	helpAfter = 2 * time.Second
	// taskTimeout is how long a workflow is held up by a worker that dies while running it.
	taskTimeout = 5 * time.Second
	// pageSize keeps a page of the largest records under gRPC's limit on a message in the SDK.
	pageSize = 1000
)

// ErrUnknown means that the server has no record of a target.
var ErrUnknown = errors.New("the fleet has no such target")

// Board is one fleet on one server. It is safe for concurrent use.
type Board struct {
	Client client.Client
	// Queue is the fleet's task queue, and the start of its workflows' ids.
	Queue string

	namespace string
	note      func(string)
	away      atomic.Bool

	mu      sync.Mutex
	serving worker.Worker
	closed  bool
}

// Serve has this process run the fleet's workflows, which start no launch, until Close.
func (b *Board) Serve() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.serving != nil || b.closed {
		return nil
	}
	b.serving = worker.New(b.Client, b.Queue, worker.Options{
		LocalActivityWorkerOnly: true, MaxConcurrentWorkflowTaskPollers: 4,
		StickyScheduleToStartTimeout: time.Second, DeadlockDetectionTimeout: flow.Silence, WorkerStopTimeout: time.Second,
	})
	flow.Register(b.serving)
	return b.serving.Start()
}

// Close hangs up.
func (b *Board) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed = true; b.serving != nil {
		b.serving.Stop()
	}
	b.Client.Close()
}

// passing reports whether an error says that the server is away or busy.
func passing(err error) bool {
	var (
		unavailable *serviceerror.Unavailable
		late        *serviceerror.DeadlineExceeded
		busy        *serviceerror.ResourceExhausted
		internal    *serviceerror.Internal
		cancelled   *serviceerror.Canceled
		notReady    *serviceerror.WorkflowNotReady
		unanswered  *client.WorkflowUpdateServiceTimeoutOrCanceledError
	)
	return errors.As(err, &unavailable) || errors.As(err, &late) || errors.As(err, &busy) || errors.As(err, &internal) ||
		errors.As(err, &cancelled) || errors.As(err, &notReady) || errors.As(err, &unanswered) || errors.Is(err, context.DeadlineExceeded)
}

func (b *Board) persist(ctx context.Context, call func() error) error {
	for {
		err := call()
		if ctx.Err() != nil && err != nil {
			return context.Cause(ctx)
		}
		if !passing(err) {
			if b.away.CompareAndSwap(true, false) {
				b.note("Temporal answers again")
			}
			return err
		}
		if b.away.CompareAndSwap(false, true) {
			b.note("waiting for Temporal: " + err.Error())
		}
		select {
		case <-time.After(retryEvery):
		case <-ctx.Done():
		}
	}
}

func notFound(err error) bool {
	_, ok := errors.AsType[*serviceerror.NotFound](err)
	return ok
}

func (b *Board) id(key string) string { return b.Queue + "/" + key }

const controlKey = "control"

func decode(memo *common.Memo, state any) error {
	return converter.GetDefaultDataConverter().FromPayload(memo.GetFields()[flow.Memo], state)
}

// read also returns how long the workflow has had news that no worker has taken in.
func (b *Board) read(ctx context.Context, key string, state any) (behind time.Duration, err error) {
	err = b.persist(ctx, func() error {
		described, err := b.Client.DescribeWorkflowExecution(ctx, b.id(key), "")
		info := described.GetWorkflowExecutionInfo()
		switch {
		case notFound(err):
			return ErrUnknown
		case err != nil:
			return err
		case info.GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_RUNNING && info.GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW:
			return ErrUnknown
		}
		if task := described.GetPendingWorkflowTask(); task != nil {
			behind = time.Since(task.GetScheduledTime().AsTime())
		}
		return decode(info.GetMemo(), state)
	})
	return behind, err
}

// Record reads a target's record as it is now.
func (b *Board) Record(ctx context.Context, key string) (record flow.Record, err error) {
	_, err = b.read(ctx, key, &record)
	return record, err
}

// Settled is Record for an operator. With every host down no one has told the
// workflow that its host is silent, so this process runs it for a moment.
func (b *Board) Settled(ctx context.Context, key string) (flow.Record, error) {
	for began, helping := time.Now(), false; ; time.Sleep(retryEvery / 5) {
		var record flow.Record
		behind, err := b.read(ctx, key, &record)
		if err != nil || behind == 0 || !helping && behind < helpAfter || time.Since(began) > taskTimeout {
			return record, err
		}
		if helping = true; b.Serve() != nil {
			return record, nil
		}
	}
}

// Control reads the fleet-wide state as it is now. A new fleet's is empty.
func (b *Board) Control(ctx context.Context) (control flow.Control, err error) {
	if _, err = b.read(ctx, controlKey, &control); errors.Is(err, ErrUnknown) {
		err = nil
	}
	return control, err
}

// List calls each for every record. It reads the server's index, which lags a little.
func (b *Board) List(ctx context.Context, each func(flow.Record)) error {
	request := &workflowservice.ListWorkflowExecutionsRequest{
		PageSize: pageSize,
		Query:    fmt.Sprintf("WorkflowType = '%s' AND TaskQueue = '%s' AND ExecutionStatus = 'Running'", flow.TargetWorkflow, b.Queue),
	}
	for {
		var page *workflowservice.ListWorkflowExecutionsResponse
		err := b.persist(ctx, func() (err error) {
			page, err = b.Client.ListWorkflow(ctx, request)
			return err
		})
		if err != nil {
			return fmt.Errorf("list the fleet's targets: %w", err)
		}
		for _, execution := range page.GetExecutions() {
			var record flow.Record
			if err := decode(execution.GetMemo(), &record); err != nil {
				return err
			}
			each(record)
		}
		if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 {
			return nil
		}
	}
}

// start reports false if the workflow is there already.
func (b *Board) start(ctx context.Context, key, workflow string, state any) (started bool, err error) {
	err = b.persist(ctx, func() error {
		_, err := b.Client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
			ID: b.id(key), TaskQueue: b.Queue, Memo: map[string]any{flow.Memo: state},
			WorkflowExecutionErrorWhenAlreadyStarted: true, WorkflowTaskTimeout: taskTimeout,
		}, workflow, state)
		return err
	})
	if temporal.IsWorkflowExecutionAlreadyStartedError(err) {
		return false, nil
	}
	return err == nil, err
}

// update is applied once for an id, within one run of the workflow.
func (b *Board) update(ctx context.Context, key, id string, change, state any) error {
	// With every host down, someone still has to run the workflow. If this fails, a host will.
	defer time.AfterFunc(helpAfter, func() { _ = b.Serve() }).Stop()
	err := b.persist(ctx, func() error {
		handle, err := b.Client.UpdateWorkflow(ctx, client.UpdateWorkflowOptions{
			WorkflowID: b.id(key), UpdateID: id, UpdateName: flow.Update, Args: []any{change}, WaitForStage: client.WorkflowUpdateStageCompleted,
		})
		if err != nil {
			return err
		}
		return handle.Get(ctx, state)
	})
	if refusal, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return errors.New(refusal.Message())
	}
	return err
}

// Submit records a target, or offers a new run to the workflow that it has already.
func (b *Board) Submit(ctx context.Context, fresh flow.Record) (flow.Record, error) {
	if started, err := b.start(ctx, fresh.Key(), flow.TargetWorkflow, fresh); started || err != nil {
		return fresh, err
	}
	return b.Change(ctx, fresh.Key(), flow.Command{Verb: flow.Submit, Fresh: &fresh})
}

// Change returns a target's record after a command.
func (b *Board) Change(ctx context.Context, key string, command flow.Command) (record flow.Record, err error) {
	err = b.update(ctx, key, rand.Text(), command, &record)
	return record, err
}

// Tell returns the fleet-wide state after news.
func (b *Board) Tell(ctx context.Context, news flow.News) (control flow.Control, err error) {
	id := rand.Text()
	if err = b.update(ctx, controlKey, id, news, &control); notFound(err) {
		if _, err = b.start(ctx, controlKey, flow.ControlWorkflow, flow.Control{}); err == nil {
			err = b.update(ctx, controlKey, id, news, &control)
		}
	}
	return control, err
}

// Offer is a target that waits for any host. Unless it is answered, it is offered again.
type Offer struct {
	flow.Claim
	token []byte
}

// NextOffer waits up to a minute for an offer. The SDK's worker would take
// offers ahead of time, where a host must take one only when it has room.
func (b *Board) NextOffer(ctx context.Context, host string) (offer Offer, found bool, err error) {
	err = b.persist(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, 70*time.Second)
		defer cancel()
		task, err := b.Client.WorkflowService().PollActivityTaskQueue(ctx, &workflowservice.PollActivityTaskQueueRequest{
			Namespace: b.namespace, Identity: host, TaskQueue: &taskqueue.TaskQueue{Name: b.Queue, Kind: enums.TASK_QUEUE_KIND_NORMAL},
		})
		if offer.token = task.GetTaskToken(); len(offer.token) == 0 {
			return err
		}
		found = true
		return converter.GetDefaultDataConverter().FromPayloads(task.GetInput(), &offer.Claim)
	})
	return offer, found && err == nil, err
}

// Answer gives an offer its placement.
func (b *Board) Answer(ctx context.Context, offer Offer, placement flow.Placement) error {
	return b.Client.CompleteActivity(ctx, offer.token, placement, nil)
}

// Decline has an offer made again, to any host.
func (b *Board) Decline(ctx context.Context, offer Offer) error {
	return b.Client.CompleteActivity(ctx, offer.token, nil, errors.New("the host has no room now"))
}

// HasHosts reports whether any host has lately asked for an offer.
func (b *Board) HasHosts(ctx context.Context) (bool, error) {
	described, err := b.Client.DescribeTaskQueue(ctx, b.Queue, enums.TASK_QUEUE_TYPE_ACTIVITY)
	return len(described.GetPollers()) > 0, err
}
