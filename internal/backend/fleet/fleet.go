// Package fleet runs a workspace's targets on many hosts. Temporal places the
// work, origin carries the results, and each host runs them as drover does.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/fleet/cluster"
	"github.com/drover-cli/drover/internal/backend/fleet/evidence"
	"github.com/drover-cli/drover/internal/backend/fleet/node"
	"github.com/drover-cli/drover/internal/backend/fleet/origin"
	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/state"
	"github.com/drover-cli/drover/internal/workspace"
)

// Fleet is a fleet as one clone sees it, for one command. It implements app.Fleet.
type Fleet struct {
	options app.Options
	state   state.Dir
	origin  origin.Remote

	// connecting guards the fields below it, which connect sets.
	connecting sync.Mutex
	cluster    *cluster.Client
	evidence   *evidence.Client
	clone      string
	// founded says that origin had a fleet when this clone connected.
	founded bool

	mu sync.Mutex
	// records are the newest known, by key.
	records map[string]workflows.Record
	// version counts the changes to records.
	version int64
	// staleAt is when those who poll list the records again.
	staleAt time.Time
	// refused has the integrations that this command has tried in vain, and
	// integrated those that it has made, by run.
	refused    map[string]string
	integrated map[string]bool
	// scratch is the temporary folder of fetched publications, if there is one.
	scratch string
}

// Open is the app.Opener of a fleet. It reaches neither origin nor the server yet.
func Open(ctx context.Context, options app.Options) (app.Fleet, error) {
	ws, err := workspace.Open(ctx, options.Dir)
	if err != nil {
		return nil, err
	}
	dir, err := state.For(ws.Root, ws.GitDir)
	if err != nil {
		return nil, err
	}
	return &Fleet{
		options: options,
		// A folder of its own keeps the fleet's ledger apart from that of a drover in the same clone.
		state:      dir + "-fleet",
		origin:     origin.Remote{Workspace: ws},
		records:    map[string]workflows.Record{},
		refused:    map[string]string{},
		integrated: map[string]bool{},
	}, nil
}

// Workspace implements app.Backend.
func (f *Fleet) Workspace() workspace.Workspace { return f.origin.Workspace }

// State implements app.Backend.
func (f *Fleet) State() state.Dir { return f.state }

// Close disconnects, and removes what was fetched for reading.
func (f *Fleet) Close() error {
	if f.cluster != nil {
		f.evidence.Close()
		f.cluster.Close()
	}
	if f.scratch == "" {
		return nil
	}
	return durable.RemoveAll(f.scratch)
}

// connect reaches the server. With found it founds the fleet if origin has none yet.
func (f *Fleet) connect(ctx context.Context, found bool) error {
	f.connecting.Lock()
	defer f.connecting.Unlock()
	if f.founded {
		return nil
	}
	id, err := f.origin.Fleet(ctx, found)
	if err != nil {
		return err
	}
	if f.cluster != nil && id == "" {
		return nil
	}
	f.clone, err = f.origin.Clone(ctx)
	if err != nil {
		return err
	}
	// A fleet that is not founded has no targets, but a wrong address is still an error.
	client, err := cluster.Dial(ctx, f.options.Server, id.Name(), found, func(text string) { f.note("%s", text) })
	if err != nil {
		return err
	}
	if f.cluster != nil {
		f.cluster.Close()
	}
	f.cluster = client
	f.evidence = &evidence.Client{Secret: evidence.Secret(id), Transport: client.AskHost}
	f.founded = id != ""
	return nil
}

// Work implements app.Fleet.
func (f *Fleet) Work(ctx context.Context, drain <-chan struct{}, host app.HostOptions) error {
	if err := f.connect(ctx, true); err != nil {
		return err
	}
	// Runs inherit this environment, and an agent has no business with the server's key.
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "TEMPORAL_") {
			_ = os.Unsetenv(name)
		}
	}
	return node.Run(ctx, drain, node.Config{
		Cluster:     f.cluster,
		Origin:      f.origin,
		State:       f.state,
		Secret:      f.evidence.Secret,
		HostOptions: host,
		Observe:     f.options.Observe,
	})
}

func (f *Fleet) note(format string, args ...any) {
	f.options.Observe(app.Event{Note: fmt.Sprintf(format, args...)})
}

// finishIntegration pushes the branch if asked to, and removes the refs that origin then no longer needs.
func (f *Fleet) finishIntegration(ctx context.Context, branch string, push bool) error {
	if push && branch == "" {
		return errors.New("--push needs a branch, and HEAD is detached")
	}
	if push {
		if err := f.origin.Git().PushBranch(ctx, branch); err != nil {
			return fmt.Errorf("%w\nthe results are committed here; run `git pull`, then `git push`", err)
		}
	}
	if branch == "" {
		return nil
	}
	if err := f.origin.DropArchive(ctx, f.clone, branch); err != nil {
		f.note("note: refs under refs/drover/ stay on origin until the next command: %v", err)
	}
	return nil
}
