package git

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

// maxExportEntries stops a small repository whose trees repeat each other from filling the disk.
const maxExportEntries = 2_000_000

// OpenSource starts a Reader of someone else's repository, whose Git folder is gitDir.
func OpenSource(ctx context.Context, gitDir string) (*Reader, error) {
	// A partial clone must not reach for the network by its own configuration.
	env := []string{"GIT_DIR=" + gitDir, "GIT_NO_REPLACE_OBJECTS=1", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none"}
	return Repo{Env: env, Disposable: true}.OpenReader(ctx)
}

// Commit gives the commit of a branch, a tag or a commit id, in that order of
// preference, or of HEAD for "". It gives "" if there is none.
func (r *Reader) Commit(revision string) (string, error) {
	names := []string{"refs/heads/" + revision, "refs/tags/" + revision, revision}
	if revision == "" {
		names = []string{"HEAD"}
	}
	for _, name := range names {
		commit, err := r.Resolve(name + "^{commit}")
		if commit != "" || err != nil {
			return commit, err
		}
	}
	return "", nil
}

// Export calls visit for every file, link and submodule under a folder of a
// commit, with paths relative to that folder. A submodule has no content.
// Nothing is checked out, so no hook, filter or attribute has a say in the bytes.
func (r *Reader) Export(commit, folder string, visit func(TreeEntry, io.Reader) error) error {
	return r.ExportSome(commit, folder, func(TreeEntry) bool { return true }, visit)
}

// ExportSome is Export for the entries that are wanted. Nothing is read of a folder that is not.
func (r *Reader) ExportSome(
	commit, folder string, wanted func(TreeEntry) bool, visit func(TreeEntry, io.Reader) error,
) error {
	level := []TreeEntry{{Mode: modeTree, OID: commit + ":" + folder}}
	total := 0
	// One request asks for all that is at one depth.
	for len(level) > 0 {
		names := make([]string, len(level))
		for i, entry := range level {
			names[i] = entry.OID
		}
		var next []TreeEntry
		err := r.Each(names, func(i int, object Object) error {
			entry := level[i]
			if entry.Mode != modeTree && object.Type == "blob" {
				return visit(entry, object.Content)
			}
			if entry.Mode != modeTree || object.Type != "tree" {
				name := path.Join(folder, entry.Path)
				return r.failure(fmt.Sprintf("%q is not to be found in commit %s", name, commit))
			}
			children, err := r.children(object, entry.Path)
			if err != nil {
				return err
			}
			total += len(children)
			if total > maxExportEntries {
				return r.failure(fmt.Sprintf("the commit has more than %d files and folders", maxExportEntries))
			}
			for _, child := range children {
				if !wanted(child) {
					continue
				}
				if child.Mode != ModeSubmodule {
					next = append(next, child)
				} else if err := visit(child, nil); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		level = next
	}
	return nil
}

// children lists the tree that is at folder. It refuses the names that a
// checkout would refuse, which only a crafted repository has.
func (r *Reader) children(tree Object, folder string) ([]TreeEntry, error) {
	data, err := tree.Bytes()
	if err != nil {
		return nil, err
	}
	entries, err := parseTree(HashOf(tree.OID), data)
	if err != nil {
		return nil, r.failure(fmt.Sprintf("the commit has an invalid path in %q: %v", folder+"/", err))
	}
	for i, entry := range entries {
		name := entry.Path
		if slices.Contains([]string{"", ".", "..", ".git"}, strings.ToLower(name)) || strings.Contains(name, "/") {
			return nil, r.failure(fmt.Sprintf("the commit has an invalid path: %q in %q", name, folder+"/"))
		}
		entries[i].Path = path.Join(folder, name)
	}
	return entries, nil
}
