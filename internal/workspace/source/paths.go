package source

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/sys/durable"
)

// Paths are patterns for the parts of a source that are wanted; none means all of it. Each starts at the
// source's root, and takes all below a folder that it matches. "**" stands for any number of folders.
type Paths []string

// selects reports whether a file is wanted.
func (p Paths) selects(name string) bool { return p.match(name, false) }

// reach reports whether a file, or anything that a folder of that name may hold, is wanted.
func (p Paths) reach(name string) bool { return p.match(name, true) }

func (p Paths) match(name string, orBelow bool) bool {
	return len(p) == 0 || slices.ContainsFunc(p, func(pattern string) bool {
		return matchParts(strings.Split(pattern, "/"), strings.Split(name, "/"), orBelow)
	})
}

func matchParts(pattern, name []string, orBelow bool) bool {
	switch {
	case len(pattern) == 0:
		return true
	case len(name) == 0:
		return orBelow
	case pattern[0] == "**":
		return matchParts(pattern[1:], name, orBelow) || matchParts(pattern, name[1:], orBelow)
	}
	matches, _ := path.Match(pattern[0], name[0]) // the settings' check has refused a malformed pattern
	return matches && matchParts(pattern[1:], name[1:], orBelow)
}

// wanted are the method's paths. For one folder of a repository each also starts at that folder,
// so that one method serves both whole repositories and the services of a monorepo.
func (s Source) wanted() Paths {
	if s.Subdir == "" {
		return s.Paths
	}
	wanted := slices.Clone(s.Paths)
	for _, pattern := range s.Paths {
		wanted = append(wanted, escapeGlob(s.Subdir)+"/"+pattern)
	}
	return wanted
}

// narrow removes what the tree's paths leave out, and what is said of it. It follows the freezing, which
// needs every file for the revision and for the submodules, and comes before any link is made.
func (t *tree) narrow() error {
	if len(t.Paths) == 0 {
		return nil
	}
	// Empty folders go too, since their names would tell of what is left out.
	needed := map[string]bool{}
	wanted := t.wanted()
	t.entries = slices.DeleteFunc(t.entries, func(e entry) bool { return !wanted.selects(e.path) })
	for _, e := range t.entries {
		for name := e.path; name != "."; name = path.Dir(name) {
			needed[name] = true
		}
	}
	t.Documents = slices.DeleteFunc(t.Documents, func(d Document) bool { return !needed[d.Path] })
	t.LFSNotFetched = slices.DeleteFunc(t.LFSNotFetched, func(name string) bool { return !needed[name] })
	t.Submodules = slices.DeleteFunc(t.Submodules, func(module Submodule) bool { return !wanted.reach(module.Path) })
	hasFile := slices.ContainsFunc(t.entries, t.isOwnFile)
	if !hasFile {
		reason := fmt.Sprintf("no file of the source matches the method's paths %q, which start at the source's root: "+
			"correct them in drover.toml, or leave this target out", t.Paths)
		return unavailable("%s", strings.Join(append([]string{reason}, t.Gaps()...), ". "))
	}
	t.folders = nil
	return t.keepOnly(needed, ".")
}

func (t *tree) keepOnly(needed map[string]bool, folder string) error {
	entries, err := os.ReadDir(filepath.Join(t.root, folder))
	if err != nil {
		return fmt.Errorf("apply the method's paths: %w", err)
	}
	for _, found := range entries {
		name := path.Join(folder, found.Name())
		switch {
		case !needed[name]:
			err = durable.RemoveAll(filepath.Join(t.root, name))
		case found.IsDir():
			err = t.keepOnly(needed, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
