package state

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/host"
	"github.com/drover-cli/drover/internal/sys/lease"
)

// pinsLock is shared by everyone who has pinned a method or a binary and not yet
// recorded it. It spans all workspaces, as the binaries do.
func (d Dir) pinsLock() string { return filepath.Join(d.Root(), "pins.lock") }

// HoldPins keeps whatever the caller pins from being removed as unused, until release.
func (d Dir) HoldPins(ctx context.Context) (release func()) {
	// This fails before a user's very first intake, when there is nothing to clean yet. The
	// folder is not made here, since a refused intake must leave nothing behind. Where it
	// fails otherwise nothing can be pinned either, and that step explains why.
	held, err := lease.Share(ctx, d.pinsLock())
	if err != nil {
		return func() {}
	}
	return held.Release
}

// ExcludePinning waits until nobody holds pins, and keeps it so until the lease is released.
func (d Dir) ExcludePinning(ctx context.Context) (*lease.Lease, error) {
	return lease.Wait(ctx, d.pinsLock())
}

// Workspaces lists the state folders that share d's binaries, with d's own.
func (d Dir) Workspaces() ([]Dir, error) {
	parent := filepath.Dir(string(d))
	entries, err := os.ReadDir(parent)
	if err != nil {
		return nil, fmt.Errorf("list the workspaces' state folders: %w", err)
	}
	var dirs []Dir
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			dirs = append(dirs, Dir(filepath.Join(parent, entry.Name())))
		}
	}
	return dirs, nil
}

// RemoveBinaries removes the pinned binaries, except for the running program's
// and those at the needed paths. The caller has excluded pinning.
func (d Dir) RemoveBinaries(needed []string) (removed int, err error) {
	self, err := host.Executable()
	if err != nil {
		return 0, err
	}
	own, err := durable.Digest(self)
	if err != nil {
		return 0, fmt.Errorf("read the running program: %w", err)
	}
	// Folders are told apart by name, since a recorded path may spell the root in another way.
	keep := map[string]bool{own[:binaryNameLength]: true}
	for _, path := range needed {
		keep[filepath.Base(filepath.Dir(path))] = true
	}
	entries, err := os.ReadDir(d.Binaries())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, fmt.Errorf("list the pinned binaries: %w", err)
	}
	for _, entry := range entries {
		name := entry.Name()
		path := filepath.Join(d.Binaries(), name)
		if !entry.IsDir() {
			memo, _, _ := durable.ReadJSON[model.Binary](path)
			name = filepath.Base(filepath.Dir(memo.Path))
		}
		if keep[name] {
			continue
		}
		slog.Debug("removing a pinned binary", "path", path)
		crash.Point("before remove binary")
		if err := durable.RemoveAll(path); err != nil {
			return removed, fmt.Errorf("remove a pinned binary: %w", err)
		}
		if entry.IsDir() {
			removed++
		}
	}
	return removed, nil
}
