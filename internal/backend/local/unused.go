package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local/store"
	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/session"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/state"
	"github.com/drover-cli/drover/internal/workspace/method"
	"github.com/drover-cli/drover/internal/workspace/source"
)

// intakeTimeout is how long CleanUnused waits for intakes, which may be asking many sources.
const intakeTimeout = 10 * time.Second

// CleanUnused removes the snapshots, pinned binaries and trial refs that no run or session needs,
// and the mirrors that none is reading.
func (q *Queue) CleanUnused(ctx context.Context) (done app.Unused, err error) {
	if !durable.Exists(string(q.State)) {
		return done, nil
	}
	source.RemoveMirrors(q.State.Root())
	waiting, cancel := context.WithTimeout(ctx, intakeTimeout)
	defer cancel()
	exclusive, err := q.State.ExcludePinning(waiting)
	if errors.Is(err, context.DeadlineExceeded) {
		done.Skipped = "unused snapshots, binaries and try refs stay, since another drover is recording new work"
		return done, nil
	}
	if err != nil {
		return done, fmt.Errorf("wait for intakes: %w", err)
	}
	defer exclusive.Release()

	var needed needs
	if err := needed.read(ctx, q.State); err != nil {
		return done, err
	}
	if done.Snapshots, err = method.RemoveSnapshots(q.State.Snapshots(), needed.snapshots); err != nil {
		return done, err
	}
	// All workspaces share the binaries, and the worktrees of one repository its refs.
	if err := needed.readOthers(ctx, q.State); err != nil {
		done.Skipped = fmt.Sprint("pinned binaries and try refs stay, since another workspace may need them: ", err)
		return done, nil
	}
	if done.Binaries, err = q.State.RemoveBinaries(needed.binaries); err != nil {
		return done, err
	}
	done.TryRefs, err = method.RemoveTrialRefs(ctx, q.Workspace.Git(), needed.commits)
	return done, err
}

// needs is what runs and sessions have pinned and may still use.
type needs struct {
	binaries, snapshots, commits []string
	seen                         map[string]bool
}

func (n *needs) add(list *[]string, item string) {
	if n.seen == nil {
		n.seen = map[string]bool{}
	}
	if !n.seen[item] {
		n.seen[item] = true
		*list = append(*list, item)
	}
}

func (n *needs) addFiles(binary, snapshot string) {
	n.add(&n.binaries, binary)
	n.add(&n.snapshots, snapshot)
}

func (n *needs) readOthers(ctx context.Context, own state.Dir) error {
	dirs, err := own.Workspaces()
	if err != nil {
		return err
	}
	for _, dir := range dirs {
		if dir == own {
			continue
		}
		if err := n.read(ctx, dir); err != nil {
			return err
		}
	}
	return nil
}

func (n *needs) read(ctx context.Context, dir state.Dir) error {
	queued, err := n.readQueue(ctx, dir)
	if err != nil {
		return fmt.Errorf("read what the queue needs: %w", err)
	}
	if err := n.readFleetOrders(dir, queued); err != nil {
		return fmt.Errorf("read what the fleet's runs need: %w", err)
	}
	if err := session.EachPinned(ctx, dir, n.addFiles); err != nil {
		return fmt.Errorf("read what the sessions need: %w", err)
	}
	return nil
}

// readQueue returns the IDs of all the queue's runs.
func (n *needs) readQueue(ctx context.Context, dir state.Dir) (map[string]bool, error) {
	queued := map[string]bool{}
	if !durable.Exists(dir.Path(databaseName)) {
		return queued, nil
	}
	return queued, store.EachPinned(ctx, dir.Path(databaseName), func(run store.Pinned) {
		queued[run.Run] = true
		// Evidence is read by its pinned binary, so even a finished run needs that until it is cleaned.
		inUse := !run.Cleaned && (run.Latest && !run.Status.Finished() || job.At(dir, run.Run).Allocated())
		if inUse {
			n.addFiles(run.Binary, run.Snapshot)
		}
		// A committed provenance names the commit.
		if inUse || run.Integration == model.Committed {
			n.add(&n.commits, run.Commit)
		}
	})
}

// readFleetOrders covers the runs of a fleet's host, whose records are elsewhere.
func (n *needs) readFleetOrders(dir state.Dir, queued map[string]bool) error {
	// Claims are read first: one is removed only after its run's folder has the order.
	err := n.readOrders(job.Claims(dir), func(name string) (string, bool) {
		return filepath.Join(job.Claims(dir), name), strings.HasSuffix(name, job.ClaimedOrderSuffix)
	})
	if err != nil {
		return err
	}
	return n.readOrders(dir.Runs(), func(name string) (string, bool) {
		return job.At(dir, name).OrderPath(), !queued[name]
	})
}

func (n *needs) readOrders(folder string, orderOf func(name string) (path string, wanted bool)) error {
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("list the orders: %w", err)
	}
	for _, entry := range entries {
		path, wanted := orderOf(entry.Name())
		if !wanted {
			continue
		}
		// A host that cannot read a run's order pins anew.
		if order, found, _ := durable.ReadJSON[model.Order](path); found {
			n.addFiles(order.Plan.Drover.Path, order.Plan.Method.Snapshot)
		}
	}
	return nil
}
