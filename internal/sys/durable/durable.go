// Package durable writes files that survive a power cut, whole or not at all.
package durable

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/google/renameio/v2"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/crash"
)

// WriteFile replaces path with data and returns once both the bytes and the
// name are on disk.
func WriteFile(path string, data []byte) error {
	dir, name := filepath.Split(path)
	crash.Point("before write " + name)
	if err := renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(dir)); err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	err := Sync(dir)
	crash.Point("after write " + name)
	return err
}

// WriteJSON is WriteFile for a record.
func WriteJSON(path string, record any) error {
	data, err := json.MarshalIndent(record, "", "  ")
	if err != nil {
		return fmt.Errorf("encode %s: %w", path, err)
	}
	return WriteFile(path, append(data, '\n'))
}

// CacheJSON replaces a record atomically but does not sync it. It is for what
// can be made again: after a power cut, read an unreadable one as absent.
func CacheJSON(path string, record any) error {
	data, err := json.Marshal(record)
	if err != nil {
		return fmt.Errorf("encode %s: %w", path, err)
	}
	name := filepath.Base(path)
	crash.Point("before cache " + name)
	defer crash.Point("after cache " + name)
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return fmt.Errorf("cache %s: %w", name, err)
	}
	if err := os.Rename(path+".new", path); err != nil {
		return fmt.Errorf("cache %s: %w", name, err)
	}
	return nil
}

// ReadJSON reads a record; found is false if there is none.
func ReadJSON[T any](path string) (record T, found bool, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return record, false, nil
	}
	if err != nil {
		return record, false, fmt.Errorf("read a record: %w", err)
	}
	if err := json.Unmarshal(data, &record); err != nil {
		return record, false, fmt.Errorf("read %s: %w", path, err)
	}
	return record, true, nil
}

// Mark creates an empty file whose existence is the record.
func Mark(path string) error {
	dir, name := filepath.Split(path)
	crash.Point("before mark " + name)
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return fmt.Errorf("mark %s: %w", name, err)
	}
	err := Sync(dir)
	crash.Point("after mark " + name)
	return err
}

// Exists reports whether path exists. An error other than absence counts as
// existence: markers guard against repeating work, so doubt must not erase one.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// MkdirAll makes a private folder and its missing parents, each synced into
// its own parent, so that a record written inside cannot vanish with them.
func MkdirAll(dir string) error {
	err := os.Mkdir(dir, 0o700)
	if errors.Is(err, fs.ErrNotExist) {
		if err := MkdirAll(filepath.Dir(dir)); err != nil {
			return err
		}
		err = os.Mkdir(dir, 0o700)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("make a folder: %w", err)
	}
	return Sync(filepath.Dir(dir))
}

// Rename moves a file or folder and syncs its new name.
func Rename(from, to string) error {
	dir, name := filepath.Split(to)
	crash.Point("before rename " + name)
	if err := os.Rename(from, to); err != nil {
		return fmt.Errorf("put %s in place: %w", name, err)
	}
	err := Sync(dir)
	crash.Point("after rename " + name)
	return err
}

// Sync flushes one file or folder.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("flush to disk: %w", err)
	}
	if err := file.Sync(); err != nil {
		_ = file.Close()
		return fmt.Errorf("flush to disk: %w", err)
	}
	if err := file.Close(); err != nil {
		return fmt.Errorf("flush to disk: %w", err)
	}
	return nil
}

// SyncTree flushes a folder with every file and folder in it. It follows no link.
func SyncTree(root string) error {
	var paths []string
	walkErr := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("list what to flush to disk: %w", err)
		}
		if entry.IsDir() || entry.Type().IsRegular() {
			paths = append(paths, path)
		}
		return nil
	})
	// What was found is flushed even if the walk broke off.
	syncErr := SyncAll(paths)
	return errors.Join(walkErr, syncErr)
}

// SyncAll flushes those of paths that exist. It overlaps the waits for the disk,
// but so few that another's sync, such as a claim's, does not queue behind them.
func SyncAll(paths []string) error {
	const mostAtOnce, pathsForEach = 4, 4
	var next atomic.Int64
	errs := make([]error, len(paths))
	flush := func() {
		for {
			i := int(next.Add(1)) - 1
			if i >= len(paths) {
				return
			}
			if err := Sync(paths[i]); !errors.Is(err, fs.ErrNotExist) {
				errs[i] = err
			}
		}
	}
	var helpers sync.WaitGroup
	for range min(len(paths)/pathsForEach, mostAtOnce-1) {
		helpers.Go(flush)
	}
	flush()
	helpers.Wait()
	// One failure may be a file's permissions and another the disk's, which matters more.
	if i := slices.IndexFunc(errs, model.IsDiskFault); i >= 0 {
		return errs[i]
	}
	return cmp.Or(errs...)
}

// RemoveAll is os.RemoveAll that also gets past read-only folders, which
// package managers leave behind.
func RemoveAll(root string) error {
	if os.RemoveAll(root) == nil {
		return nil
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	if err := os.RemoveAll(root); err != nil {
		return fmt.Errorf("remove %s: %w", filepath.Base(root), err)
	}
	return nil
}
