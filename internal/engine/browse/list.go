package browse

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// The names on a page.
const (
	usualNames = 300
	mostNames  = 2000
)

// entry is what a folder holds under one name.
type entry struct {
	name string
	kind fs.FileMode
}

// label marks a folder with a slash.
func (e entry) label(name string) string {
	if e.kind.IsDir() {
		return display(name) + "/"
	}
	return display(name)
}

// entries are sorted by name. They are read in batches, since each carries far more than is kept.
func entries(root *os.Root, name string) ([]entry, error) {
	folder, err := root.Open(name)
	if err != nil {
		return nil, fmt.Errorf("open a folder: %w", err)
	}
	defer folder.Close()
	var all []entry
	for {
		batch, err := folder.ReadDir(256)
		if errors.Is(err, io.EOF) {
			slices.SortFunc(all, func(a, b entry) int { return strings.Compare(a.name, b.name) })
			return all, nil
		}
		if err != nil {
			return nil, fmt.Errorf("list a folder: %w", err)
		}
		for _, found := range batch {
			all = append(all, entry{found.Name(), found.Type()})
		}
	}
}

// visitor is given an entry, the folder that holds it and its path from the root. It may return fs.SkipAll.
type visitor func(folder *os.Root, found entry, name string) error

// walk visits all that is below the folder name, in order. It follows no link on its way down.
func walk(ctx context.Context, root *os.Root, name string, visit visitor) error {
	err := descend(ctx, root, name, name, visit)
	if errors.Is(err, fs.SkipAll) {
		return nil
	}
	return err
}

func descend(ctx context.Context, parent *os.Root, base, name string, visit visitor) error {
	folder, err := parent.OpenRoot(base)
	if err != nil {
		return fmt.Errorf("open a folder: %w", err)
	}
	defer folder.Close()
	all, err := entries(folder, ".")
	if err != nil {
		return err
	}
	for _, found := range all {
		if err := ctx.Err(); err != nil {
			return err
		}
		below := path.Join(name, found.name)
		if err := visit(folder, found, below); err != nil {
			return err
		}
		if !found.kind.IsDir() {
			continue
		}
		if err := descend(ctx, folder, found.name, below, visit); err != nil {
			return err
		}
	}
	return nil
}

func list(ctx context.Context, root *os.Root, name string, request Request) (Page, error) {
	names := newPager(request, usualNames, mostNames)
	if request.Glob != "" {
		return find(ctx, root, name, request.Glob, names)
	}
	all, err := entries(root, name)
	if err != nil {
		return Page{}, err
	}
	for _, found := range all {
		names.add(found.label(path.Join(name, found.name)) + "\n")
		if names.full {
			break
		}
	}
	return names.page("entries"), nil
}

func find(ctx context.Context, root *os.Root, top, glob string, names *pager) (Page, error) {
	selects, valid := selector(glob, top)
	if !valid {
		return refuseGlob(glob), nil
	}
	err := walk(ctx, root, top, func(_ *os.Root, found entry, name string) error {
		if selects(name) {
			names.add(found.label(name) + "\n")
		}
		if names.full {
			return fs.SkipAll
		}
		return nil
	})
	return names.page("matching names"), err
}
