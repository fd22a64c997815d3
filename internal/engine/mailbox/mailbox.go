// Package mailbox carries a worker's delegations to its session's driver and the
// replies back. A desk is a folder that belongs to one launch, so a worker can
// only ever speak as its own session; and it is plain files, so a call made
// while the driver is dead is still there when the next one starts.
package mailbox

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/wakeup"
)

// Variable names the desk in a worker's environment.
const Variable = "DROVER_DESK"

// MaxTask is the size limit of a task.
const MaxTask = 32 << 20

const (
	callSuffix  = ".call"
	replySuffix = ".reply"
	bellSuffix  = ".bell"
	agentsFile  = "agents.json"
	driverBell  = "bell"
	keeperBell  = "keeper"
)

// lookEvery paces a waiting call's look at whether anyone can still answer it.
const lookEvery = 500 * time.Millisecond

// ErrDeserted ends a call that nobody will answer.
var ErrDeserted = errors.New("drover has lost track of this turn, so nobody can answer a delegation; end the turn")

// Keep shows callers, until the bell is closed, that the launch has its keeper.
// For so long a call is worth waiting on, since a dead driver gets a successor.
func Keep(dir string) (*wakeup.Listener, error) { return wakeup.Listen(filepath.Join(dir, keeperBell)) }

// deserted reports whether the desk has neither a keeper nor a driver.
func deserted(dir string) bool {
	return !wakeup.HasListener(filepath.Join(dir, keeperBell)) && !wakeup.HasListener(filepath.Join(dir, driverBell))
}

// Call is one delegation.
type Call struct {
	Agent string `json:"agent"`
	Task  string `json:"task"`
	// Wait makes the delegation synchronous.
	Wait bool `json:"wait"`
	// Key is the same when a relaunched turn repeats the call, and differs
	// between identical calls of one launch.
	Key string `json:"-"`
}

// Reply answers a Call.
type Reply struct {
	// ID names an asynchronous delegation.
	ID     string `json:"id,omitempty"`
	Result string `json:"result,omitempty"`
	// Error is a refusal, or the failure of a synchronous child.
	Error string `json:"error,omitempty"`
}

// Open makes a desk for a worker that may call the given agents.
func Open(dir string, agents []string) error {
	list, err := json.Marshal(agents)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, agentsFile), list, 0o600)
}

// Agents lists the agents that the worker at this desk may call.
func Agents(dir string) ([]string, error) {
	agents, found, err := durable.ReadJSON[[]string](filepath.Join(dir, agentsFile))
	if err == nil && !found {
		err = fmt.Errorf("%s is not the desk of a running turn", dir)
	}
	return agents, err
}

// Send leaves a call at the desk and waits for its reply, or for the desk to be deserted.
func Send(ctx context.Context, dir string, call Call) (Reply, error) {
	if len(call.Task) > MaxTask {
		return Reply{}, fmt.Errorf("the task is over the limit of %d MiB; shorten it", MaxTask>>20)
	}
	// A call that was left now would start a child at the next replay, for a worker that is gone.
	if deserted(dir) {
		return Reply{}, ErrDeserted
	}
	base, err := leave(dir, call)
	if err != nil {
		return Reply{}, fmt.Errorf("delegate: %w", err)
	}
	replied, err := wakeup.Listen(base + bellSuffix)
	if err != nil {
		return Reply{}, err
	}
	defer replied.Close()
	wakeup.Signal(filepath.Join(dir, driverBell))
	for {
		// Asked first, so that a driver's last reply is not missed.
		hopeless := deserted(dir)
		if reply, found, err := durable.ReadJSON[Reply](base + replySuffix); found || err != nil {
			return reply, err
		}
		if hopeless {
			return Reply{}, ErrDeserted
		}
		select {
		case <-replied.Signals:
		case <-time.After(lookEvery):
		case <-ctx.Done():
			return Reply{}, context.Cause(ctx)
		}
	}
}

// leave files the call under its digest and the first free number.
func leave(dir string, call Call) (base string, err error) {
	data, err := json.Marshal(call)
	if err != nil {
		return "", err
	}
	draft, err := os.CreateTemp(dir, "draft")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.Write(data)
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return "", err
	}
	digest := sha256.Sum256(data)
	for number := 1; ; number++ {
		base = filepath.Join(dir, fmt.Sprintf("%x-%d", digest[:12], number))
		if err := os.Link(draft.Name(), base+callSuffix); !errors.Is(err, fs.ErrExist) {
			return base, err
		}
	}
}
