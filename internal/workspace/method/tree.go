package method

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"testing/fstest"

	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace/config"
)

// The files that decide what a method does by being in its folder.
const (
	workflowFile = "workflow.star"
	promptFile   = "prompt.md"
	schemaFile   = "schema.json"
)

// maxLinks is how many links one path may pass through, as on Linux.
const maxLinks = 40

// tree is the listing of a commit. It lives for one call of Select.
type tree struct {
	// entries are in git's order, which is that of their paths' bytes.
	entries []git.TreeEntry
	// read streams the content of some entries, in their order.
	read func(entries []git.TreeEntry, each func(git.TreeEntry, git.Object) error) error
	// links gives the text of every symbolic link, by path. It reads them once.
	links func() (map[string]string, error)
}

func listTree(ctx context.Context, repo git.Repo, name string) (*tree, error) {
	entries, err := repo.ListTree(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("list the files of %s: %w", name, err)
	}
	t := &tree{entries: entries}
	t.read = func(entries []git.TreeEntry, each func(git.TreeEntry, git.Object) error) error {
		oids := make([]string, len(entries))
		for i, entry := range entries {
			oids[i] = entry.OID
		}
		return repo.ReadObjects(ctx, oids, func(i int, object git.Object) error {
			if object.Missing {
				return fmt.Errorf("this clone lacks the content of %s: "+
					"check out the commit once, so that git fetches it", entries[i].Path)
			}
			return each(entries[i], object)
		})
	}
	t.links = sync.OnceValues(func() (map[string]string, error) {
		notLink := func(e git.TreeEntry) bool { return e.Mode != git.ModeSymlink }
		return t.texts(slices.DeleteFunc(slices.Clone(entries), notLink))
	})
	return t, nil
}

// texts reads small files, by path.
func (t *tree) texts(entries []git.TreeEntry) (map[string]string, error) {
	texts := map[string]string{}
	err := t.read(entries, func(entry git.TreeEntry, object git.Object) error {
		data, err := io.ReadAll(object.Content)
		if err != nil {
			return fmt.Errorf("read %s from the commit: %w", entry.Path, err)
		}
		texts[entry.Path] = string(data)
		return nil
	})
	return texts, err
}

func (t *tree) search(name string) (int, bool) {
	byPath := func(e git.TreeEntry, name string) int { return strings.Compare(e.Path, name) }
	return slices.BinarySearchFunc(t.entries, name, byPath)
}

// at gives the entry with this path, or else all the entries under it.
func (t *tree) at(name string) []git.TreeEntry {
	if i, found := t.search(name); found {
		return t.entries[i : i+1]
	}
	first, _ := t.search(name + "/")
	end, _ := t.search(name + "0") // '0' follows '/'
	return t.entries[first:end]
}

// resolve follows the links in a path. It returns where the path leads, which
// need not exist, and the links on the way.
func (t *tree) resolve(name string) (resolved string, links []git.TreeEntry, err error) {
	for rest := name; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		resolved = path.Join(resolved, part)
		i, found := t.search(resolved)
		if !found {
			continue
		}
		switch entry := t.entries[i]; entry.Mode {
		case git.ModeSubmodule:
			return "", links, fmt.Errorf("%s is a submodule, whose files drover cannot pin: "+
				"commit them in the workspace itself (`git subtree` can keep them up to date)", entry.Path)
		case git.ModeSymlink:
			links = append(links, entry)
			if len(links) > maxLinks {
				return "", links, fmt.Errorf("the link %s goes in a circle", entry.Path)
			}
			target, err := t.target(entry.Path)
			if err != nil {
				return "", links, err
			}
			// Start again from the root, along the link's target.
			resolved = ""
			rest = path.Join(target, rest)
		}
	}
	return resolved, links, nil
}

// target is the path from the root that a link holds.
func (t *tree) target(link string) (string, error) {
	links, err := t.links()
	if err != nil {
		return "", err
	}
	text := links[link]
	target := path.Join(path.Dir(link), text)
	// Past a name, ".." may step out of a link, or out of a folder that a worktree lacks.
	steps := strings.Split(text, "/")
	for len(steps) > 0 && (steps[0] == ".." || steps[0] == ".") {
		steps = steps[1:]
	}
	if path.IsAbs(text) || target == "." || config.Within(target, "..") || slices.Contains(steps, "..") {
		return "", fmt.Errorf("the link %s -> %s does not lead straight to a file or folder in the workspace: "+
			"replace it with a copy, or with a plain relative link", link, text)
	}
	return target, nil
}

// Open opens a file of the commit, following links.
func (t *tree) Open(name string) (fs.File, error) {
	resolved, _, err := t.resolve(name)
	if err != nil {
		return nil, err
	}
	i, found := t.search(resolved)
	if !found {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	texts, err := t.texts(t.entries[i : i+1])
	if err != nil {
		return nil, err
	}
	file, err := fstest.MapFS{name: {Data: []byte(texts[resolved])}}.Open(name)
	if err != nil {
		return nil, fmt.Errorf("read from the commit: %w", err)
	}
	return file, nil
}

// methods are the names of the folders that are methods, or that are links or
// submodules and so may be.
func (t *tree) methods() ([]string, error) {
	folder, _, err := t.resolve(config.MethodsFolder)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range t.at(folder) {
		name, file, _ := strings.Cut(strings.TrimPrefix(entry.Path, folder+"/"), "/")
		opaque := entry.Mode == git.ModeSymlink || entry.Mode == git.ModeSubmodule
		if file == workflowFile || file == promptFile || (file == "" && opaque) {
			names = append(names, name)
		}
	}
	return slices.Compact(names), nil
}
