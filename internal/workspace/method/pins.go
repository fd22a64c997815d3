package method

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace/config"
)

// role is why a file is in a snapshot. A file has the highest role that applies.
type role int

const (
	// incidental files lie at the root. Nothing names them, so none is a reason to refuse.
	incidental role = iota + 1
	// supporting files are context: pinned, but in no digest.
	supporting
	// program files are those that the method runs, and their neighbours, which they may load.
	program
	// content is the method itself.
	content
)

// pins collects the files of a snapshot.
type pins struct {
	tree             *tree
	results, context []string
	roles            map[string]role
	// wanted are the files and folders that were asked for, found or not.
	wanted map[string]role
	// followed are the links whose whole target is pinned.
	followed map[string]role
}

func newPins(t *tree) pins {
	return pins{tree: t, roles: map[string]role{}, wanted: map[string]role{}, followed: map[string]role{}}
}

func within(name string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return config.Within(name, folder) })
}

func (p *pins) want(name string, r role) { p.wanted[name] = max(p.wanted[name], r) }

// roleOf is the role that a path has, or would have if it were committed.
func (p *pins) roleOf(name string) (r role) {
	for at := strings.TrimSuffix(name, "/"); at != "."; at = path.Dir(at) {
		if !p.hiddenResult(name, at) {
			r = max(r, p.wanted[at])
		}
	}
	return r
}

// hiddenResult reports whether name is a result that merely lies under the listed folder.
func (p *pins) hiddenResult(name, listed string) bool {
	return within(name, p.results) && !within(listed, p.results)
}

// pin adds a file or folder, and whatever its links lead to.
func (p *pins) pin(name string, r role) error {
	p.want(name, r)
	resolved, links, err := p.tree.resolve(name)
	for _, link := range links {
		p.want(link.Path, r)
		p.roles[link.Path] = max(p.roles[link.Path], r)
	}
	if err != nil {
		return err
	}
	described := name
	if len(links) > 0 {
		described = fmt.Sprintf("%s, a link to %s,", name, resolved)
		if within(resolved, p.context) {
			r = min(r, supporting)
		} else if p.hiddenResult(resolved, name) && p.roleOf(resolved) == 0 {
			return fmt.Errorf("%s leads to results: list that path under context", described)
		}
		p.want(resolved, r)
	}
	entries := p.tree.at(resolved)
	if len(entries) == 0 {
		return fmt.Errorf("%s is not in the commit: commit it, or correct the path "+
			"(paths start at the workspace's root, and have no wildcards)", described)
	}
	for _, entry := range entries {
		switch {
		case p.followed[entry.Path] >= r || p.hiddenResult(entry.Path, resolved):
		case !fs.ValidPath(entry.Path):
			return fmt.Errorf("%q is not a plain UTF-8 path: rename it", entry.Path)
		case isRegular(entry):
			p.roles[entry.Path] = max(p.roles[entry.Path], r)
		default:
			p.followed[entry.Path] = r
			if err := p.pin(entry.Path, r); err != nil {
				return err
			}
		}
	}
	return nil
}

// pinFile adds content that must be one file.
func (p *pins) pinFile(name string) error {
	if err := p.pin(name, content); err != nil {
		return err
	}
	resolved, _, err := p.tree.resolve(name)
	if err != nil {
		return err
	}
	if _, isFile := p.tree.search(resolved); !isFile {
		return fmt.Errorf("%s is a folder, and must be a file", name)
	}
	return nil
}

// pinRootFiles adds the files in which installers look for manifests and locks.
func (p *pins) pinRootFiles() {
	p.want(config.FileName, supporting)
	for _, entry := range p.tree.entries {
		if !strings.Contains(entry.Path, "/") && isRegular(entry) && fs.ValidPath(entry.Path) {
			p.roles[entry.Path] = max(p.roles[entry.Path], incidental)
		}
	}
}

// files are the pinned entries, in order.
func (p *pins) files() []git.TreeEntry {
	return slices.DeleteFunc(slices.Clone(p.tree.entries), func(e git.TreeEntry) bool { return p.roles[e.Path] == 0 })
}

func isRegular(entry git.TreeEntry) bool {
	return entry.Mode != git.ModeSymlink && entry.Mode != git.ModeSubmodule
}
