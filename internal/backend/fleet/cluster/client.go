// Package cluster reads and changes a fleet's state on the Temporal server. Its
// calls outlast a server that is down: they wait until their context ends.
package cluster

import (
	"context"
	"errors"
	"fmt"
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
	// controlKey names the control workflow, as a record's key names a target's.
	controlKey = "control"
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
	outages   atomic.Int64
	// namespaceExists is set once the server has answered a call in the namespace.
	namespaceExists atomic.Bool

	mu      sync.Mutex
	serving worker.Worker
	closed  bool
}

// Serve has this process run the fleet's workflows, which start no launch, until Close.
func (c *Client) Serve() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.serving != nil || c.closed {
		return nil
	}
	c.serving = worker.New(c.Client, c.Queue, workflowWorkerOptions(4))
	workflows.Register(c.serving)
	if err := c.serving.Start(); err != nil {
		return fmt.Errorf("run the fleet's workflows: %w", err)
	}
	return nil
}

// workflowWorkerOptions are for a worker that takes no activities.
func workflowWorkerOptions(pollers int) worker.Options {
	return worker.Options{
		LocalActivityWorkerOnly:          true,
		MaxConcurrentWorkflowTaskPollers: pollers,
		StickyScheduleToStartTimeout:     time.Second,
		DeadlockDetectionTimeout:         workflows.Silence,
		WorkerStopTimeout:                time.Second,
	}
}

// Close disconnects.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	if c.serving != nil {
		c.serving.Stop()
	}
	c.Client.Close()
}

// Outages counts the times that this client has found the server away.
func (c *Client) Outages() int64 { return c.outages.Load() }

// temporaryCodes are those of a server that is away or busy.
var temporaryCodes = []codes.Code{
	codes.Unavailable, codes.DeadlineExceeded, codes.ResourceExhausted,
	codes.Internal, codes.Canceled, codes.Aborted, codes.Unknown,
}

// temporary reports whether an error says that the server is away or busy.
func temporary(err error) bool {
	_, unanswered := errors.AsType[*client.WorkflowUpdateServiceTimeoutOrCanceledError](err)
	_, notReady := errors.AsType[*serviceerror.WorkflowNotReady](err)
	if unanswered || notReady || errors.Is(err, context.DeadlineExceeded) {
		return true
	}
	if typed, ok := errors.AsType[serviceerror.ServiceError](err); ok {
		return slices.Contains(temporaryCodes, typed.Status().Code())
	}
	answer, fromServer := status.FromError(err)
	return fromServer && slices.Contains(temporaryCodes, answer.Code())
}

// retry repeats a call for as long as its error is temporary.
func (c *Client) retry(ctx context.Context, call func() error) error {
	for {
		err := call()
		if ctx.Err() != nil && err != nil {
			return context.Cause(ctx)
		}
		if err == nil || notFound(err) {
			c.namespaceExists.Store(true)
		}
		if !temporary(err) && !c.namespaceMislaid(err) {
			wasAway := c.away.Swap(false)
			if wasAway {
				c.note("Temporal answers again")
			}
			return err
		}
		wasAway := c.away.Swap(true)
		if !wasAway {
			c.outages.Add(1)
			c.note("waiting for Temporal: " + err.Error())
		}
		select {
		case <-time.After(retryEvery):
		case <-ctx.Done():
		}
	}
}

// namespaceMislaid reports whether the server denies a namespace in which it has answered before.
// An overloaded server can do that for a moment.
func (c *Client) namespaceMislaid(err error) bool {
	_, denied := errors.AsType[*serviceerror.NamespaceNotFound](err)
	return denied && c.namespaceExists.Load()
}

// retrying is retry for a call that has a result.
func retrying[T any](ctx context.Context, c *Client, call func() (T, error)) (T, error) {
	var result T
	err := c.retry(ctx, func() error {
		var err error
		result, err = call()
		return err
	})
	return result, err
}

func notFound(err error) bool {
	_, ok := errors.AsType[*serviceerror.NotFound](err)
	return ok
}

func (c *Client) id(key string) string { return c.Queue + "/" + key }
