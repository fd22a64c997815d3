package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/sys/state"
)

// Digest is the content digest of a frozen tree: the paths, contents and
// executable bits of its files, and its links.
func Digest(dir string) (string, error) {
	w := walker{tree: &tree{}, top: dir}
	if err := w.walk(context.Background(), "", nil); err != nil {
		return "", err
	}
	return w.digest(), nil
}

// walker copies a folder on disk into a tree. Names are relative to top.
type walker struct {
	*tree
	top string
	// source is set for a user's folder, as opposed to a frozen tree. Then
	// Git's own files and the folders in avoid are left out.
	source bool
	avoid  []fs.FileInfo
	// enter, if set, takes over each folder that is a repository of its own.
	enter func(ctx context.Context, name string) error
	// admit, if set, may refuse the whole walk at the sight of a file's size.
	admit func(size int64) error
}

// sourceWalker avoids drover's state and the tree being written, either of
// which may lie inside top.
func sourceWalker(top string, into *tree) walker {
	w := walker{tree: into, top: top, source: true}
	stateRoot, _ := state.Root() // if there is none, there is none to avoid
	for _, dir := range []string{into.root, stateRoot} {
		if info, err := os.Stat(dir); err == nil {
			w.avoid = append(w.avoid, info)
		}
	}
	return w
}

// walk takes what is under folder; if only is not nil, just the names in it.
func (w *walker) walk(ctx context.Context, folder string, only map[string]bool) error {
	children, err := os.ReadDir(filepath.Join(w.top, folder))
	if err != nil {
		if folder == "" {
			return fmt.Errorf("list the files: %w", err)
		}
		return w.skipUnreadable(folder, err)
	}
	for _, child := range children {
		name := path.Join(folder, child.Name())
		switch {
		case ctx.Err() != nil:
			err = context.Cause(ctx)
		case w.source && child.Name() == ".git", only != nil && !only[name]:
		case !inPart(w.Part, name, child.IsDir()):
		case child.IsDir():
			err = w.descend(ctx, name, child, only)
		case child.Type().IsRegular():
			err = w.copyFile(ctx, name, filepath.Join(w.top, name))
		case child.Type() == fs.ModeSymlink:
			err = w.copyLink(name)
		default:
			w.noteSpecial(name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) descend(ctx context.Context, name string, folder fs.DirEntry, only map[string]bool) error {
	info, err := folder.Info()
	switch {
	case err != nil:
		return w.skipUnreadable(name, err)
	case slices.ContainsFunc(w.avoid, func(avoided fs.FileInfo) bool { return os.SameFile(avoided, info) }):
		return nil
	case w.enter != nil && isCheckoutRoot(filepath.Join(w.top, name)):
		return w.enter(ctx, name)
	}
	return w.walk(ctx, name, only)
}

func (w *walker) copyFile(ctx context.Context, name, from string) error {
	// The flags matter if a pipe or a link has just taken the file's place.
	file, err := os.OpenFile(from, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return w.skipUnreadable(name, err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return fmt.Errorf("read a file: %w", err)
	}
	if !info.Mode().IsRegular() {
		w.noteSpecial(name)
		return nil
	}
	if w.admit != nil {
		if err := w.admit(info.Size()); err != nil {
			return err
		}
	}
	mode := git.ModeFile
	if info.Mode()&0o100 != 0 {
		mode = git.ModeExecutable
	}
	return w.addFile(name, mode, cancellable{ctx, io.LimitReader(file, info.Size())})
}

func (w *walker) copyLink(name string) error {
	destination, err := os.Readlink(filepath.Join(w.top, name))
	if err != nil {
		return fmt.Errorf("read a link: %w", err)
	}
	w.addLink(name, destination)
	return nil
}

func (w *walker) noteSpecial(name string) {
	w.note("%q was left out: it is a pipe, a socket or a device.", name)
}

func (w *walker) skipUnreadable(name string, err error) error {
	if w.source && (errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist)) {
		w.note("%q was left out: it could not be read (%v).", name, errors.Unwrap(err))
		return nil
	}
	return err
}

type cancellable struct {
	ctx    context.Context
	reader io.Reader
}

func (c cancellable) Read(data []byte) (int, error) {
	if c.ctx.Err() != nil {
		return 0, context.Cause(c.ctx)
	}
	return c.reader.Read(data) //nolint:wrapcheck // io.EOF must pass as it is
}
