package looks

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// maxSearched is the size of a file above which a search depends on all of it, so that memory stays bounded.
const maxSearched = 32 << 20

// scan is a find or a search under way.
type scan struct {
	// root and top are absolute, and have no links. top is where the look starts.
	root, top string
	selects   matcher
	// searcher is nil for a find.
	searcher *searcher
	to       io.Writer

	lock sync.Mutex
	// hits has what the look depends on in each path that it may report.
	hits map[string]string
}

func newScan(look Look, root string, inFolder bool, to io.Writer) *scan {
	s := &scan{root: root, top: filepath.Join(root, look.Path), selects: everything, to: to, hits: map[string]string{}}
	// A file that is named is searched whatever the glob says.
	if inFolder {
		s.selects = filter(look.Glob)
	}
	if look.Kind == Search {
		s.searcher = newSearcher(look.Query)
	}
	return s
}

func (s *scan) hit(path, description string) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.hits[path] = description
}

func (s *scan) finish() error {
	paths := slices.Sorted(maps.Keys(s.hits))
	for _, path := range paths {
		fmt.Fprintf(s.to, "%q %q\n", strings.TrimPrefix(path, s.root), s.hits[path])
	}
	// A malformed rule above the start can fail a search that finds nothing.
	return describeIgnores(s.root, append(paths, s.top), s.to)
}

// within reports whether path is folder or lies below it.
func within(path, folder string) bool {
	rest, ok := strings.CutPrefix(path, folder)
	return ok && (rest == "" || rest[0] == filepath.Separator)
}

// entry is a file, folder or link that a walk came upon.
type entry struct {
	path string
	kind fs.FileMode
}

// runScans walks what the scans cover, reads each file at most once, and finishes them.
func runScans(ctx context.Context, scans []*scan) error {
	if len(scans) == 0 {
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	entries := make(chan entry, 1024)
	group.Go(func() error {
		defer close(entries)
		return walk(ctx, scans, entries)
	})
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() error {
			var buffer bytes.Buffer
			for e := range entries {
				if err := visit(e, scans, &buffer); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("repeat a search: %w", err)
	}
	for _, s := range scans {
		if err := s.finish(); err != nil {
			return err
		}
	}
	return nil
}

// walk follows no link, like the tools.
func walk(ctx context.Context, scans []*scan, entries chan<- entry) error {
	tops := map[string]bool{}
	for _, s := range scans {
		inAnother := func(other *scan) bool { return other.top != s.top && within(s.top, other.top) }
		if !slices.ContainsFunc(scans, inAnother) {
			tops[s.top] = true
		}
	}
	for top := range tops {
		err := filepath.WalkDir(top, func(path string, found fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			select {
			case entries <- entry{path, found.Type()}:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		if err != nil {
			return fmt.Errorf("list the files: %w", err)
		}
	}
	return nil
}

func visit(e entry, scans []*scan, buffer *bytes.Buffer) error {
	var searches []*scan
	for _, s := range scans {
		switch {
		case !within(e.path, s.top) || !s.selects(e.path):
		case s.searcher == nil:
			s.hit(e.path, e.kind.String())
		case e.kind.IsRegular():
			searches = append(searches, s)
		}
	}
	if len(searches) == 0 {
		return nil
	}
	if err := readStart(e.path, buffer); err != nil {
		return err
	}
	if buffer.Len() > maxSearched {
		digest, err := digestFile(e.path)
		for _, s := range searches {
			s.hit(e.path, digest)
		}
		return err
	}
	for _, s := range searches {
		if description := s.searcher.describe(buffer.Bytes()); description != "" {
			s.hit(e.path, description)
		}
	}
	return nil
}

// readStart reads one byte more than is searched, at most.
func readStart(path string, buffer *bytes.Buffer) error {
	// With O_NONBLOCK set already, the runtime spares four system calls a file.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return fmt.Errorf("open a file: %w", err)
	}
	defer file.Close()
	buffer.Reset()
	if _, err := buffer.ReadFrom(io.LimitReader(file, maxSearched+1)); err != nil {
		return fmt.Errorf("read a file: %w", err)
	}
	return nil
}
