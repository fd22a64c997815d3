// Package mailbox carries a worker's delegations to its session's driver and the
// replies back. A mailbox is a folder that belongs to one launch, so a worker can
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

// Variable names the mailbox in a worker's environment. Workers know it by this older word.
const Variable = "DROVER_DESK"

// MaxTask is the size limit of a task.
const MaxTask = 32 << 20

const (
	callSuffix  = ".call"
	replySuffix = ".reply"
	// The FIFOs keep the names under which released versions listen.
	fifoSuffix = ".bell"
	agentsFile = "agents.json"
	driverFIFO = "bell"
	keeperFIFO = "keeper"
)

// checkEvery paces a waiting call's check of whether anyone can still answer it.
const checkEvery = 500 * time.Millisecond

// ErrUnattended ends a call that nobody will answer.
var ErrUnattended = errors.New("drover has lost track of this turn, so nobody can answer a delegation; end the turn")

// Keep shows callers, until the listener is closed, that the launch has its keeper.
// While it has, a call is worth waiting for, since a driver that dies is replaced.
func Keep(dir string) (*wakeup.Listener, error) { return wakeup.Listen(filepath.Join(dir, keeperFIFO)) }

// unattended reports whether the mailbox has neither a keeper nor a driver.
func unattended(dir string) bool {
	return !wakeup.HasListener(filepath.Join(dir, keeperFIFO)) && !wakeup.HasListener(filepath.Join(dir, driverFIFO))
}

// Call is one delegation.
type Call struct {
	Agent string `json:"agent"`
	Task  string `json:"task"`
	// Wait makes the delegation synchronous.
	Wait bool `json:"wait"`
	// Origin names the tool call, for a worker that remembers its calls from one launch to the next.
	// It is part of Key, so a new call with the words of an old one is not taken for its repetition.
	Origin string `json:"origin,omitempty"`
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

// Open makes a mailbox for a worker that may call the given agents.
func Open(dir string, agents []string) error {
	list, err := json.Marshal(agents)
	if err != nil {
		return fmt.Errorf("encode the agents: %w", err)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("make the mailbox: %w", err)
	}
	if err := os.WriteFile(filepath.Join(dir, agentsFile), list, 0o600); err != nil {
		return fmt.Errorf("list the agents in the mailbox: %w", err)
	}
	return nil
}

// Agents lists the agents that the worker of this mailbox may call.
func Agents(dir string) ([]string, error) {
	agents, found, err := durable.ReadJSON[[]string](filepath.Join(dir, agentsFile))
	if err != nil {
		return nil, fmt.Errorf("read the agents in the mailbox: %w", err)
	}
	if !found {
		return nil, fmt.Errorf("%s is not the mailbox of a running turn", dir)
	}
	return agents, nil
}

// Send leaves a call in the mailbox and waits for its reply, or for the mailbox to be unattended.
func Send(ctx context.Context, dir string, call Call) (Reply, error) {
	if len(call.Task) > MaxTask {
		return Reply{}, fmt.Errorf("the task is over the limit of %d MiB; shorten it", MaxTask>>20)
	}
	// A call that was left now would start a child at the next replay, for a worker that is gone.
	if unattended(dir) {
		return Reply{}, ErrUnattended
	}
	base, err := leave(dir, call)
	if err != nil {
		return Reply{}, fmt.Errorf("delegate: %w", err)
	}
	replied, err := wakeup.Listen(base + fifoSuffix)
	if err != nil {
		return Reply{}, fmt.Errorf("listen for the reply to a delegation: %w", err)
	}
	defer replied.Close()
	wakeup.Signal(filepath.Join(dir, driverFIFO))
	for {
		// Asked first, so that a driver's last reply is not missed.
		nobodyLeft := unattended(dir)
		reply, found, err := durable.ReadJSON[Reply](base + replySuffix)
		if err != nil {
			return Reply{}, fmt.Errorf("read the reply to a delegation: %w", err)
		}
		if found {
			return reply, nil
		}
		if nobodyLeft {
			return Reply{}, ErrUnattended
		}
		select {
		case <-replied.Signals:
		case <-time.After(checkEvery):
		case <-ctx.Done():
			return Reply{}, context.Cause(ctx)
		}
	}
}

// leave stores the call under its digest and the first free number.
func leave(dir string, call Call) (base string, err error) {
	data, err := json.Marshal(call)
	if err != nil {
		return "", fmt.Errorf("encode the call: %w", err)
	}
	draft, err := os.CreateTemp(dir, "draft")
	if err != nil {
		return "", fmt.Errorf("create the call: %w", err)
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	defer draft.Close()
	if _, err := draft.Write(data); err != nil {
		return "", fmt.Errorf("write the call: %w", err)
	}
	if err := draft.Sync(); err != nil {
		return "", fmt.Errorf("sync the call: %w", err)
	}
	digest := sha256.Sum256(data)
	for number := 1; ; number++ {
		base = filepath.Join(dir, fmt.Sprintf("%x-%d", digest[:12], number))
		err := os.Link(draft.Name(), base+callSuffix)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err != nil {
			return "", fmt.Errorf("name the call: %w", err)
		}
		return base, nil
	}
}
