package integrate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/git"
)

// stagingFolder holds files until they are whole. It is in the working copy,
// since the Git folder may be on another file system, and it ignores itself.
const stagingFolder = ".drover-staging"

// move changes one working file. content is not called if to is nothing.
type move struct {
	path     string
	from, to git.Blob
	content  func() ([]byte, error)
	// filtered says that content is not the bytes of to.
	filtered bool
	// written is set by moveFiles, unless the file is filtered.
	written fs.FileInfo
}

// moveFiles makes the moves durably, each whole or not at all, and returns
// git.ErrMoved rather than overwrite a file that someone has changed.
func moveFiles(ctx context.Context, c git.Checkout, moves []move) error {
	staging := filepath.Join(c.Dir, stagingFolder)
	if err := os.RemoveAll(staging); err != nil {
		return fmt.Errorf("stage the results: %w", err)
	}
	if len(moves) == 0 {
		return nil
	}
	defer func() { _ = os.RemoveAll(staging) }()
	if err := os.Mkdir(staging, 0o777); err != nil {
		return fmt.Errorf("stage the results: %w", err)
	}
	if err := os.WriteFile(filepath.Join(staging, ".gitignore"), []byte("*\n"), 0o666); err != nil {
		return fmt.Errorf("stage the results: %w", err)
	}
	staged := func(i int) string { return filepath.Join(staging, strconv.Itoa(i)) }
	var written []string
	for i, m := range moves {
		if m.to == (git.Blob{}) {
			continue
		}
		if err := m.stage(staged(i)); err != nil {
			return err
		}
		if !m.filtered {
			info, err := os.Lstat(staged(i))
			if err != nil {
				return fmt.Errorf("stage %s: %w", m.path, err)
			}
			moves[i].written = info
		}
		if m.to.Regular() {
			written = append(written, staged(i))
		}
	}
	if err := durable.SyncAll(written); err != nil {
		return err
	}

	crash.Point("before place result files")
	touched := map[string]bool{}
	// Removals go first, since a file may take the place of a folder.
	for _, removals := range []bool{true, false} {
		for i, m := range moves {
			if removals != (m.to == git.Blob{}) {
				continue
			}
			if err := m.place(ctx, c, staged(i)); err != nil {
				return err
			}
			for dir := m.path; dir != "."; {
				dir = path.Dir(dir)
				touched[filepath.Join(c.Dir, dir)] = true
			}
			crash.Point("after place a result file")
		}
	}
	err := durable.SyncAll(slices.Collect(maps.Keys(touched)))
	crash.Point("after place result files")
	return err
}

func (m move) stage(file string) error {
	data, err := m.content()
	if err != nil {
		return err
	}
	if m.to.Mode == git.ModeSymlink {
		if err := os.Symlink(string(data), file); err != nil {
			return fmt.Errorf("stage %s: %w", m.path, err)
		}
		return nil
	}
	mode := fs.FileMode(0o666)
	if m.to.Mode == git.ModeExecutable {
		mode = 0o777
	}
	if err := os.WriteFile(file, data, mode); err != nil {
		return fmt.Errorf("stage %s: %w", m.path, err)
	}
	// Git distrusts a file as new as the index, and would read it again through the user's filters.
	if err := os.Chtimes(file, time.Time{}, time.Now().Add(-time.Second-100*time.Millisecond)); err != nil {
		return fmt.Errorf("stage %s: %w", m.path, err)
	}
	return nil
}

func (m move) place(ctx context.Context, c git.Checkout, staged string) error {
	file := filepath.Join(c.Dir, m.path)
	info, err := os.Lstat(file)
	isFile := err == nil && !info.IsDir()
	switch {
	case isFile:
		// The new file may be there already, from an earlier round.
		same, err := c.Holds(ctx, m.path, m.from, m.to)
		if err != nil {
			return err
		}
		if !same {
			return git.ErrMoved
		}
	case m.to == (git.Blob{}):
		return nil
	case err == nil:
		if err := os.Remove(file); err != nil { // only an empty folder
			return fmt.Errorf("make room for %s: %w", m.path, err)
		}
	}
	if m.to != (git.Blob{}) {
		if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
			return fmt.Errorf("make room for %s: %w", m.path, err)
		}
		if err := os.Rename(staged, file); err != nil {
			return fmt.Errorf("put %s in place: %w", m.path, err)
		}
		return nil
	}
	if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("update the working copy: %w", err)
	}
	// Like git, leave no empty folder.
	for dir := path.Dir(m.path); dir != "."; dir = path.Dir(dir) {
		if err := os.Remove(filepath.Join(c.Dir, dir)); err != nil {
			break
		}
	}
	return nil
}
