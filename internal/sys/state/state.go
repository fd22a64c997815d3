// Package state lays out the private folder in which drover keeps everything
// about a workspace that is not a committed result. It lies outside the
// workspace because agent CLIs load instructions and hooks from parent folders.
package state

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/host"
	"github.com/drover-cli/drover/internal/sys/lease"
)

// Below these amounts no new run is claimed, so that the running ones can finish.
const (
	lowBytes  = 256 << 20
	lowInodes = 5000
)

// Dir is one workspace's state folder.
type Dir string

// Root is the folder of all state: $DROVER_STATE, or drover under $XDG_STATE_HOME.
func Root() (string, error) {
	root := os.Getenv("DROVER_STATE")
	if base := os.Getenv("XDG_STATE_HOME"); root == "" && filepath.IsAbs(base) {
		root = filepath.Join(base, "drover")
	}
	if root == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("%w; set DROVER_STATE to a folder for drover's records", err)
		}
		root = filepath.Join(home, ".local", "state", "drover")
	}
	root, err := filepath.Abs(root)
	if err != nil {
		return "", fmt.Errorf("find the state folder: %w", err)
	}
	return resolve(root), nil
}

// resolve follows the links in as much of path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil || filepath.Dir(path) == path {
		return resolved
	}
	return filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
}

// Path joins names onto the folder.
func (d Dir) Path(names ...string) string {
	return filepath.Join(append([]string{string(d)}, names...)...)
}

// Snapshots holds the pinned files of methods.
func (d Dir) Snapshots() string { return d.Path("methods") }

// Assumptions holds what is assumed of outcomes that an older drover made.
func (d Dir) Assumptions() string { return d.Path("programs") }

// Runs holds a folder for each run.
func (d Dir) Runs() string { return d.Path("runs") }

// Create makes the folder, unless its file system cannot be trusted with locks.
func (d Dir) Create() error {
	if durable.Exists(d.Runs()) {
		return nil
	}
	if err := durable.MkdirAll(string(d)); err != nil {
		return fmt.Errorf("make the state folder: %w; set DROVER_STATE to a folder that you can write", err)
	}
	if err := d.CheckLocking(); err != nil {
		return err
	}
	return durable.MkdirAll(d.Runs())
}

// CheckLocking refuses a file system on which a lock does not exclude.
func (d Dir) CheckLocking() error {
	const advice = "set DROVER_STATE to a folder on a local disk"
	if name := host.SharedFileSystem(string(d)); name != "" {
		return fmt.Errorf("the state folder %s is on %s, whose locks cannot be relied on; %s", d, name, advice)
	}
	if err := probeLock(d.Path(fmt.Sprintf("probe-%d.lock", os.Getpid()))); err != nil {
		return fmt.Errorf("locks do not work in the state folder %s: %w; %s", d, err, advice)
	}
	return nil
}

// probeLock takes a lock in a temporary file at path, and checks that it keeps others out.
func probeLock(path string) error {
	defer func() { _ = os.Remove(path) }()
	probe, err := lease.Try(path)
	if err != nil {
		return err
	}
	defer probe.Release()
	if !lease.Held(path) {
		return errors.New("a second holder got the same lock")
	}
	return nil
}

// CheckRoom reports a disk that is low on space or inodes.
func CheckRoom(path string) error {
	room, err := host.RoomAt(path)
	switch {
	case err != nil:
		return err
	case room.Bytes < lowBytes:
		return fmt.Errorf("low disk space: %d MiB left at %s", room.Bytes>>20, path)
	case room.Inodes < lowInodes:
		return fmt.Errorf("low on inodes: %d left on the disk at %s", room.Inodes, path)
	}
	return nil
}

// Root is the folder of all state that d lies in.
func (d Dir) Root() string { return filepath.Dir(filepath.Dir(string(d))) }
