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
		return err
	}
	err := Sync(dir)
	crash.Point("after write " + name)
	return err
}

// WriteJSON is WriteFile for a record.
func WriteJSON(path string, record any) error {
	data, err := json.MarshalIndent(record, "", "  ")
	if err != nil {
		return err
	}
	return WriteFile(path, append(data, '\n'))
}

// CacheJSON replaces a record atomically but does not sync it. It is for what
// can be made again: after a power cut, read an unreadable one as absent.
func CacheJSON(path string, record any) error {
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	crash.Point("before cache " + filepath.Base(path))
	if err = os.WriteFile(path+".new", data, 0o600); err == nil {
		err = os.Rename(path+".new", path)
	}
	crash.Point("after cache " + filepath.Base(path))
	return err
}

// ReadJSON reads a record; found is false if there is none.
func ReadJSON[T any](path string) (record T, found bool, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return record, false, nil
	}
	if err != nil {
		return record, false, err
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
		return err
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
		if err = MkdirAll(filepath.Dir(dir)); err == nil {
			err = os.Mkdir(dir, 0o700)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return Sync(filepath.Dir(dir))
}

// Rename moves a file or folder and syncs its new name.
func Rename(from, to string) error {
	dir, name := filepath.Split(to)
	crash.Point("before rename " + name)
	if err := os.Rename(from, to); err != nil {
		return err
	}
	err := Sync(dir)
	crash.Point("after rename " + name)
	return err
}

// Sync flushes one file or folder.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// SyncTree flushes a folder with every file and folder in it. It follows no link.
func SyncTree(root string) error {
	var paths []string
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.IsDir() || entry.Type().IsRegular()) {
			paths = append(paths, path)
		}
		return err
	})
	return errors.Join(err, SyncAll(paths))
}

// SyncAll flushes those of paths that exist. It overlaps the waits for the disk,
// but so few that another's sync, such as a claim's, does not queue behind them.
func SyncAll(paths []string) error {
	const mostAtOnce, pathsForEach = 4, 4
	var next atomic.Int64
	errs := make([]error, len(paths))
	flush := func() {
		for i := next.Add(1) - 1; i < int64(len(paths)); i = next.Add(1) - 1 {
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
	return os.RemoveAll(root)
}
