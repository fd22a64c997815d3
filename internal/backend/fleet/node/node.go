// Package node is a fleet's worker: it takes targets while its host has room,
// and runs them with the same code as the local controller.
package node

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/fleet/cluster"
	"github.com/drover-cli/drover/internal/backend/fleet/evidence"
	"github.com/drover-cli/drover/internal/backend/fleet/origin"
	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/lease"
	"github.com/drover-cli/drover/internal/sys/state"
)

// heartbeatEvery paces the heartbeats of an activity that waits.
const heartbeatEvery = 2 * time.Second

// Config is what a worker needs.
type Config struct {
	app.HostOptions
	Cluster *cluster.Client
	Origin  origin.Remote
	State   state.Dir
	// Secret protects the evidence that this host sends to other clones.
	Secret  evidence.Secret
	Observe func(app.Event)
}

type node struct {
	Config
	name    string
	program string
	slots   *slots
	peer    *peer
	methods methods
	// life bounds the claims, which outlast the activities that wait for them.
	life context.Context
	fail context.CancelCauseFunc

	mu     sync.Mutex
	claims map[claimID]*claim
}

// Run works until drain is closed and its runs are delivered. If ctx ends first
// it leaves them going, for the next worker in this clone to adopt.
func Run(ctx context.Context, drain <-chan struct{}, config Config) error {
	program, err := exec.LookPath("drover")
	if err != nil {
		return errors.New("a worker runs targets with drover, which is not on PATH; install it on this host")
	}
	if err := config.State.Create(); err != nil {
		return err
	}
	lock, err := lease.Try(config.State.Path("worker.lock"))
	if errors.Is(err, lease.ErrHeld) {
		return errors.New("another worker is running in this clone; raise its --jobs instead, or use another clone")
	} else if err != nil {
		return err
	}
	defer lock.Leave()
	n := &node{Config: config, program: program, slots: newSlots(config.Jobs), claims: map[claimID]*claim{}}
	n.name, err = name(config.State)
	if err != nil {
		return err
	}
	n.peer = newPeer(n.name, n.Cluster, n.State, n.slots)
	defer n.peer.close()
	n.life, n.fail = context.WithCancelCause(ctx)
	defer n.fail(nil)
	err = n.serve(drain)
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// name belongs to the state folder: a machine that has lost its records is
// another host, and must not be handed the old one's runs.
func name(dir state.Dir) (string, error) {
	known, found, err := durable.ReadJSON[string](dir.Path("host.json"))
	if found || err != nil {
		return known, err
	}
	machine, err := os.Hostname()
	if err != nil {
		return "", fmt.Errorf("name this host: %w", err)
	}
	name := fmt.Sprintf("%.40s-%.6s", machine, strings.ToLower(rand.Text()))
	return name, durable.WriteJSON(dir.Path("host.json"), name)
}

func (n *node) serve(drain <-chan struct{}) error {
	if err := n.Cluster.Serve(); err != nil {
		return err
	}
	if err := n.adopt(); err != nil {
		return err
	}
	stopAnswering, err := n.Cluster.ServeHost(n.life, n.name, evidence.Host{State: n.State, Secret: n.Secret}.Answer)
	if err != nil {
		return err
	}
	defer stopAnswering()
	own := worker.New(n.Cluster.Client, workflows.HostQueue(n.Cluster.Queue, n.name), worker.Options{
		DisableWorkflowWorker:        true,
		Identity:                     n.name,
		OnFatalError:                 n.fail,
		MaxHeartbeatThrottleInterval: heartbeatEvery,
		// Slots bound the runs. An activity only waits, and must never keep another from being heard.
		MaxConcurrentActivityExecutionSize: 1 << 20,
	})
	for name, fn := range map[string]any{
		workflows.PlaceActivity:       n.place,
		workflows.WorkActivity:        n.work,
		workflows.GreetActivity:       n.greet,
		workflows.CancelActivity:      n.cancel,
		workflows.AcknowledgeActivity: n.acknowledge,
		workflows.CleanActivity:       n.clean,
	} {
		own.RegisterActivityWithOptions(fn, activity.RegisterOptions{Name: name})
	}
	if err := own.Start(); err != nil {
		return fmt.Errorf("serve this host's task queue: %w", err)
	}
	defer own.Stop()
	n.note("host %s takes up to %d runs at once for %s", n.name, n.Jobs, n.Cluster.Queue)

	taking, stopTaking := context.WithCancel(n.life)
	defer stopTaking()
	go n.takeOffers(taking)
	tick := time.Tick(syncEvery)
	for taking.Err() == nil || !n.idle() {
		select {
		case <-n.life.Done():
			return context.Cause(n.life)
		case <-drain:
			drain = nil
			n.slots.close()
			stopTaking()
		case <-tick:
			go n.keepUp()
		}
	}
	return context.Cause(n.life)
}

// keepUp syncs the ledger with the fleet. A failure ends the worker, since it could no longer keep to the caps.
func (n *node) keepUp() {
	if err := n.peer.keepUp(n.life); err != nil {
		n.fail(err)
	}
}

func (n *node) idle() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.claims) == 0 && n.slots.taken() == 0
}

func (n *node) note(format string, args ...any) {
	n.Observe(app.Event{Note: fmt.Sprintf(format, args...)})
}

// heartbeat shows the host alive until the returned function is called.
func heartbeat(ctx context.Context) (stop func()) {
	beating, stop := context.WithCancel(ctx)
	go func() {
		tick := time.Tick(heartbeatEvery / 2)
		for {
			select {
			case <-tick:
				activity.RecordHeartbeat(ctx)
			case <-beating.Done():
				return
			}
		}
	}()
	return stop
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
