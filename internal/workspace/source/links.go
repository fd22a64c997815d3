package source

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/drover-cli/drover/internal/sys/git"
)

// seal makes the tree's links, and replaces each that leads outside with a
// file holding its destination, as Git does where there are no links.
func (t *tree) seal() error {
	slices.Sort(t.LFSNotFetched)
	links, err := t.makeLinks()
	if err != nil || len(links) == 0 {
		return err
	}
	root, err := os.OpenRoot(t.root)
	if err != nil {
		return fmt.Errorf("check the links: %w", err)
	}
	defer root.Close()
	// All are judged before any is replaced: one may lead out by way of another.
	for _, link := range slices.DeleteFunc(links, func(link entry) bool { return staysInside(root, link) }) {
		if err := root.Remove(link.path); err != nil {
			return fmt.Errorf("replace a link: %w", err)
		}
		if err := root.WriteFile(link.path, []byte(link.content), 0o644); err != nil {
			return fmt.Errorf("replace a link: %w", err)
		}
		t.note("Link %q does not resolve inside the source, so it is a plain file that holds its destination.", link.path)
	}
	return nil
}

func (t *tree) makeLinks() ([]entry, error) {
	var links []entry
	// Every folder exists before the first link, so no link can stand in for one.
	for _, e := range t.entries {
		if e.mode != git.ModeSymlink {
			continue
		}
		if err := t.makeFolder(path.Dir(e.path)); err == nil {
			links = append(links, e)
		} else if err := t.skipUnnameable(e.path, err); err != nil {
			return nil, err
		}
	}
	var made []entry
	for _, link := range links {
		if link.content == "" || strings.ContainsRune(link.content, 0) {
			t.note("Link %q was left out: it has no valid destination.", link.path)
		} else if err := os.Symlink(link.content, filepath.Join(t.root, link.path)); err == nil {
			made = append(made, link)
		} else if err := t.skipUnnameable(link.path, err); err != nil {
			return nil, err
		}
	}
	return made, nil
}

func staysInside(root *os.Root, link entry) bool {
	_, err := root.Stat(link.path)
	dangling := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
	return err == nil || dangling && filepath.IsLocal(path.Join(path.Dir(link.path), link.content))
}
