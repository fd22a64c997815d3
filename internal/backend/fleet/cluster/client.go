// Package cluster reads and changes a fleet's state on the Temporal server. Its
// calls outlast a server that is down: they wait until their context ends.
package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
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

// Client is one fleet on one server. It is safe for concurrent use.
type Client struct {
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
func (b *Client) Serve() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.serving != nil || b.closed {
		return nil
	}
	b.serving = worker.New(b.Client, b.Queue, worker.Options{
		LocalActivityWorkerOnly: true, MaxConcurrentWorkflowTaskPollers: 4,
		StickyScheduleToStartTimeout: time.Second, DeadlockDetectionTimeout: workflows.Silence, WorkerStopTimeout: time.Second,
	})
	workflows.Register(b.serving)
	return b.serving.Start()
}

// Close hangs up.
func (b *Client) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed = true; b.serving != nil {
		b.serving.Stop()
	}
	b.Client.Close()
}

// passing reports whether an error says that the server is away or busy.
func passing(err error) bool {
	if _, unanswered := errors.AsType[*client.WorkflowUpdateServiceTimeoutOrCanceledError](err); unanswered || errors.Is(err, context.DeadlineExceeded) {
		return true
	}
	if _, notReady := errors.AsType[*serviceerror.WorkflowNotReady](err); notReady {
		return true
	}
	answer, fromServer := status.FromError(err)
	if typed, ok := errors.AsType[serviceerror.ServiceError](err); ok {
		answer, fromServer = typed.Status(), true
	}
	return fromServer && slices.Contains([]codes.Code{
		codes.Unavailable, codes.DeadlineExceeded, codes.ResourceExhausted, codes.Internal, codes.Canceled, codes.Aborted, codes.Unknown,
	}, answer.Code())
}

func (b *Client) persist(ctx context.Context, call func() error) error {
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

func (b *Client) id(key string) string { return b.Queue + "/" + key }

const controlKey = "control"
