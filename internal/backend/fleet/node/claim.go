package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drover-cli/drover/internal/backend/fleet/cluster"
	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/ledger"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// watchEvery paces a claim's look at its record while no activity waits for it.
const watchEvery = time.Second

type claimID struct {
	run   string
	entry int
}

// claim is a run at work on this host. It lasts until the target's record has
// moved on, however many activities come and go meanwhile.
type claim struct {
	workflows.Claim
	job job.Job
	// waiters counts the activities that wait for it.
	waiters atomic.Int32
	// done is closed when delivery is final.
	done     chan struct{}
	delivery workflows.Delivery
	// fellShort is the kind of cap that kept the run from beginning, if one did.
	fellShort *ledger.Kind

	mu sync.Mutex
	// cancelled is kept in memory too, so that clearing an earlier claim's cancel cannot undo it.
	cancelled, over bool
}

func (c *claim) cancel() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cancelled || c.over {
		return nil
	}
	err := c.job.Cancel()
	c.cancelled = err == nil
	return err
}

func (c *claim) uncancel() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cancelled {
		return nil
	}
	return c.job.Scope().Uncancel()
}

// finish marks the end of the run's processes, after which a cancel would hit the next claim.
func (c *claim) finish() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.over = true
}

func (n *node) claimPath(c workflows.Claim) string {
	return filepath.Join(job.Claims(n.State), fmt.Sprintf("%s.%d.json", c.Run, c.Entry))
}

// adopt takes up the claims that an earlier worker left, before any new one.
func (n *node) adopt() error {
	if err := durable.MkdirAll(job.Claims(n.State)); err != nil {
		return err
	}
	files, err := os.ReadDir(job.Claims(n.State))
	if err != nil {
		return fmt.Errorf("list the claims of an earlier worker: %w", err)
	}
	var left []workflows.Claim
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".json" {
			continue
		}
		c, _, err := durable.ReadJSON[workflows.Claim](filepath.Join(job.Claims(n.State), file.Name()))
		if err != nil {
			return err
		}
		// Those that are alive take their slots first.
		if job.At(n.State, c.Run).Alive() {
			left = slices.Insert(left, 0, c)
		} else {
			left = append(left, c)
		}
	}
	for _, c := range left {
		n.take(c)
	}
	return nil
}

// take returns a claim, which it starts to carry out if it is new to this worker.
func (n *node) take(given workflows.Claim) *claim {
	n.mu.Lock()
	defer n.mu.Unlock()
	id := claimID{given.Run, given.Entry}
	if c := n.claims[id]; c != nil {
		return c
	}
	c := &claim{Claim: given, job: job.At(n.State, given.Run), done: make(chan struct{})}
	n.claims[id] = c
	awaitSlot := func() bool { return true }
	if !n.slots.seize(c.Run, c.job.Alive()) {
		leave := n.slots.queue()
		awaitSlot = func() bool {
			defer leave()
			return n.slots.occupy(n.life, c.Run)
		}
	}
	go func() {
		if !awaitSlot() {
			return
		}
		go n.watch(c)
		if err := n.carryOut(n.life, c); err != nil {
			n.fail(err)
			return
		}
		close(c.done)
	}()
	return c
}

// watch ends the workers of a run that was cancelled or replaced while the host
// was silent, and forgets the claim once the record has moved on.
func (n *node) watch(c *claim) {
	for sleep(n.life, watchEvery) {
		if c.waiters.Load() > 0 {
			continue
		}
		record, err := n.checkRecord(n.life, c)
		if err != nil || record.Holds(c.Claim) {
			continue
		}
		select {
		case <-c.done:
		default:
			continue
		}
		if c.delivery.Tree != "" && replaced(record, c) && (record.Last == nil || record.Last.Run != c.Run) {
			// A ref that stays behind is in nobody's way.
			_ = n.Origin.Withdraw(n.life, c.Run)
		}
		// A file that stays has the next worker find the claim over.
		_ = os.Remove(n.claimPath(c.Claim) + job.ClaimedOrderSuffix)
		_ = os.Remove(n.claimPath(c.Claim))
		n.mu.Lock()
		delete(n.claims, claimID{c.Run, c.Entry})
		n.mu.Unlock()
		return
	}
}

// replaced is false for a record that the server has lost, since nothing then stands in for the run.
func replaced(record workflows.Record, c *claim) bool { return record.ID != "" && record.ID != c.Run }

// checkRecord reads the claim's record, and cancels the run if that is what it calls for.
func (n *node) checkRecord(ctx context.Context, c *claim) (workflows.Record, error) {
	record, err := n.Cluster.Record(ctx, c.Key)
	if errors.Is(err, cluster.ErrUnknown) {
		return workflows.Record{}, nil
	}
	if err != nil {
		return record, err
	}
	begunAndReplaced := replaced(record, c) && durable.Exists(string(c.job))
	if begunAndReplaced || record.Holds(c.Claim) && record.Cancelling {
		return record, c.cancel()
	}
	return record, nil
}
