package overlay

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/lease"
)

// Copy puts a copy of the source in the output folder, once, around what the
// agent has written. Links would not do: searches skip symbolic ones, and
// writes go through hard ones.
func (o Overlay) Copy() error {
	// A CLI may run several tools at once.
	lock, err := lease.Wait(context.Background(), filepath.Join(o.State, "lock"))
	if err != nil {
		return err
	}
	defer lock.Release()
	if durable.Exists(o.copiedMark()) {
		return nil
	}
	err = walk(o.Source, func(name string, entry fs.DirEntry) error {
		if o.blocksOutput(name, entry) {
			return skip(entry)
		}
		if entry.Type() == fs.ModeSymlink && slices.Contains([]string{".agents", ".aws", ".codex"}, name) {
			return o.spreadLink(name)
		}
		return o.copyEntry(name, entry)
	})
	if err != nil {
		return fmt.Errorf("copy the source: %w", err)
	}
	if err := os.WriteFile(o.copiedMark(), nil, 0o600); err != nil {
		return fmt.Errorf("mark the source as copied: %w", err)
	}
	return nil
}

// blocksOutput is true of an entry that stands where an output goes. Even a plain
// file is left out: an append or an edit would make the source's text the answer.
func (o Overlay) blocksOutput(name string, entry fs.DirEntry) bool {
	return slices.ContainsFunc(o.Outputs, func(output string) bool {
		return output == name || strings.HasPrefix(output, name+"/") && !entry.IsDir()
	})
}

func (o Overlay) copyEntry(name string, entry fs.DirEntry) error {
	from, to := filepath.Join(o.Source, name), filepath.Join(o.Output, name)
	if written, err := os.Lstat(to); err == nil {
		if written.IsDir() {
			return nil
		}
		return skip(entry)
	}
	if entry.IsDir() {
		return makeDir(to)
	}
	create := copyFile
	if entry.Type() == fs.ModeSymlink {
		create = copyLink
	}
	if err := create(from, to); err != nil {
		return err
	}
	return o.markAsCopy(name)
}

// spreadLink stands a folder of links in for a link to a folder. Codex guards
// a few names, and its sandbox runs no command at all if one of them is a link.
func (o Overlay) spreadLink(name string) error {
	entries, _ := os.ReadDir(filepath.Join(o.Source, name)) // any other link is left out
	if len(entries) == 0 || durable.Exists(filepath.Join(o.Output, name)) {
		return nil
	}
	if err := makeDir(filepath.Join(o.Output, name)); err != nil {
		return err
	}
	for _, entry := range entries {
		inner := filepath.Join(name, entry.Name())
		if err := os.Symlink(filepath.Join(o.Source, inner), filepath.Join(o.Output, inner)); err != nil {
			return fmt.Errorf("link to an entry of %s: %w", name, err)
		}
		if err := o.markAsCopy(inner); err != nil {
			return err
		}
	}
	return nil
}

func (o Overlay) markAsCopy(name string) error {
	at := unix.NsecToTimeval(stamp(name).UnixNano())
	if err := unix.Lutimes(filepath.Join(o.Output, name), []unix.Timeval{at, at}); err != nil {
		return fmt.Errorf("set the time of %s: %w", name, err)
	}
	return nil
}

func makeDir(path string) error {
	if err := os.Mkdir(path, 0o755); err != nil {
		return fmt.Errorf("make a folder: %w", err)
	}
	return nil
}

func copyLink(from, to string) error {
	destination, err := os.Readlink(from)
	if err != nil {
		return fmt.Errorf("read a link: %w", err)
	}
	if err := os.Symlink(destination, to); err != nil {
		return fmt.Errorf("make a link: %w", err)
	}
	return nil
}

func copyFile(from, to string) error {
	original, err := os.Open(from)
	if err != nil {
		return fmt.Errorf("read the original: %w", err)
	}
	defer original.Close()
	info, err := original.Stat()
	if err != nil {
		return fmt.Errorf("read the original: %w", err)
	}
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return fmt.Errorf("write the copy: %w", err)
	}
	_, err = io.Copy(file, original)
	if err = errors.Join(err, file.Close()); err != nil {
		// Half a file would pass for one that the agent wrote.
		_ = os.Remove(to)
		return fmt.Errorf("write the copy: %w", err)
	}
	return nil
}

// stamp is the modification time that marks an untouched copy, so that no list
// of them is needed. It depends on the name: a copy that was moved is the agent's.
func stamp(name string) time.Time {
	const year2000, spread = 946_684_800, 1 << 26
	return time.Unix(year2000+int64(crc32.ChecksumIEEE([]byte(name))%spread), 0)
}

// RemoveCopies leaves in an output folder only what its worker wrote or changed.
func RemoveCopies(output string) error {
	emptied := map[string]bool{}
	err := walk(output, func(name string, entry fs.DirEntry) error {
		path := filepath.Join(output, name)
		if entry.IsDir() {
			return os.Chmod(path, 0o700)
		}
		info, err := entry.Info()
		if err != nil {
			return fmt.Errorf("tell whether %s is a copy: %w", name, err)
		}
		if !info.ModTime().Equal(stamp(name)) {
			return nil
		}
		emptied[filepath.Dir(name)] = true
		return os.Remove(path)
	})
	for name := range emptied {
		for ; name != "."; name = filepath.Dir(name) {
			if err := os.Remove(filepath.Join(output, name)); err != nil {
				break // it holds more
			}
		}
	}
	return err
}

// walk visits all below root by relative name. Unlike fs.WalkDir, it takes names that are not UTF-8.
func walk(root string, visit func(name string, entry fs.DirEntry) error) error {
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		return visit(strings.TrimPrefix(path, root+"/"), entry)
	})
	if err != nil {
		return fmt.Errorf("go through %s: %w", root, err)
	}
	return nil
}

func skip(entry fs.DirEntry) error {
	if entry.IsDir() {
		return fs.SkipDir
	}
	return nil
}
