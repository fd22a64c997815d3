package looks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/drover-cli/drover/internal/engine/browse"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// Past these bounds a tool may cut a read short, and then tells of the rest of the file.
const (
	maxPartBytes  = 16 << 10
	maxPartLines  = 1000
	maxPartedFile = 256 << 10
)

// notByLines are the extensions of the files that a tool does not read as lines.
var notByLines = []string{".gif", ".ipynb", ".jpeg", ".jpg", ".pdf", ".png", ".webp"}

// respelled matches a name of which, if it is missing, a tool tries other spellings.
var respelled = regexp.MustCompile(`(?i)[^ -~]|'| [AP]M\.`)

// describe writes what the look depends on. If that takes a walk, it returns the scan that writes the rest.
func (l Look) describe(ctx context.Context, roots Roots, to io.Writer) (*scan, error) {
	top := map[Root]string{Source: roots.Source, Worktree: roots.Worktree}[l.Root]
	if top == "" || !filepath.IsLocal(l.Path) {
		return nil, errDoubt
	}
	if l.Kind == Page {
		return nil, l.describePage(ctx, top, to)
	}
	root, err := filepath.EvalSymlinks(top)
	if err != nil {
		return nil, fmt.Errorf("find the root: %w", err)
	}
	named := filepath.Join(root, l.Path)
	if l.Kind == Exists {
		_, statErr := os.Stat(named)
		_, lstatErr := os.Lstat(named)
		fmt.Fprintln(to, statErr == nil, lstatErr == nil)
		return nil, nil
	}
	info, err := os.Stat(named)
	if isMissing(err) {
		fmt.Fprintln(to, "missing", errors.Is(err, syscall.ENOTDIR))
		return nil, l.describeMissing(named, to)
	}
	if err != nil {
		return nil, errors.Join(errDoubt, err)
	}
	path, err := filepath.EvalSymlinks(named)
	if err != nil {
		return nil, errors.Join(errDoubt, err)
	}
	name, err := filepath.Rel(root, path)
	if err != nil || !filepath.IsLocal(name) || !info.IsDir() && !info.Mode().IsRegular() {
		return nil, errDoubt
	}
	fmt.Fprintf(to, "%q %t\n", name, info.IsDir())
	switch {
	case l.walks() && path != named:
		return nil, errDoubt // globs and ignore rules could apply to either name
	case l.walks():
		return newScan(l, root, info.IsDir(), to), nil
	case l.Kind == Read && !info.IsDir():
		return nil, l.describeFile(path, info.Size(), to)
	case l.Kind == List && info.IsDir():
		return nil, describeFolder(path, to)
	case l.Kind == Read || l.Kind == List:
		return nil, nil // the tool refuses
	}
	return nil, errDoubt
}

func (l Look) describePage(ctx context.Context, root string, to io.Writer) error {
	page, err := browse.Show(ctx, root, l.Path, l.Request)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		return errors.Join(errDoubt, err)
	}
	fmt.Fprintln(to, "page", page.Failed, page.Text)
	return nil
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// describeMissing covers Claude Code's "Did you mean", which names a neighbour with another extension.
func (l Look) describeMissing(path string, to io.Writer) error {
	if respelled.MatchString(l.Path) {
		return errDoubt
	}
	entries, err := os.ReadDir(filepath.Dir(path))
	if err != nil && !isMissing(err) {
		return errors.Join(errDoubt, err)
	}
	for _, entry := range entries {
		if strings.EqualFold(stem(entry.Name()), stem(filepath.Base(path))) {
			fmt.Fprintf(to, "%q\n", entry.Name())
		}
	}
	return nil
}

// stem is a name up to the first dot that does not lead it.
func stem(name string) string {
	before, _, _ := strings.Cut(strings.TrimLeft(name, "."), ".")
	return before
}

func describeFolder(path string, to io.Writer) error {
	entries, err := os.ReadDir(path)
	if err != nil {
		return fmt.Errorf("list the folder: %w", err)
	}
	for _, entry := range entries {
		kind := entry.Type()
		if kind&fs.ModeSymlink != 0 {
			// A listing shows a link as what it leads to, and leaves out one that leads nowhere.
			if info, err := os.Stat(filepath.Join(path, entry.Name())); err == nil {
				kind = info.Mode().Type()
			}
		}
		fmt.Fprintf(to, "%q %d\n", entry.Name(), kind)
	}
	return nil
}

func (l Look) describeFile(path string, size int64, to io.Writer) error {
	byLines := !slices.ContainsFunc(notByLines, func(extension string) bool {
		return strings.EqualFold(filepath.Ext(l.Path), extension) || strings.EqualFold(filepath.Ext(path), extension)
	})
	if byLines && size <= maxPartedFile {
		content, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("read the file: %w", err)
		}
		if part, ok := l.Lines.of(content); ok {
			fmt.Fprintln(to, "lines", part)
			return nil
		}
	}
	digest, err := digestFile(path)
	fmt.Fprintln(to, digest)
	return err
}

// of describes the lines of a file, unless a read of them may depend on all of it.
func (l Lines) of(content []byte) (description string, ok bool) {
	// Pi knows an image by its first bytes, and those of a GIF are text.
	isText := utf8.Valid(content) && !bytes.Contains(content, []byte{0}) && !bytes.HasPrefix(content, []byte("GIF"))
	if !isText || l.First < 0 || l.Count <= 0 || l.Count > maxPartLines {
		return "", false
	}
	lines := bytes.SplitAfter(content, []byte("\n"))
	start := min(max(l.First-1, 0), len(lines))
	end := min(start+l.Count, len(lines))
	part := bytes.Join(lines[start:end], nil)
	total := 0
	if l.Total || end == len(lines) {
		total = len(lines)
	}
	return fmt.Sprintf("%d %q", total, part), len(part) <= maxPartBytes
}

func digestFile(path string) (string, error) {
	sum, err := durable.Digest(path)
	if err != nil {
		return "", err
	}
	return "file " + sum, nil
}
