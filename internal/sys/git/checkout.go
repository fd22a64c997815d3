package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/drover-cli/drover/internal/sys/durable"
)

// Checkout is one of a repository's working copies. Its Dir is the root.
type Checkout struct {
	Repo
	GitDir, CommonDir string
	// Branch is empty if HEAD is detached.
	Branch string

	// reftableMarkers are the refs that mark an unfinished operation, where refs are not files.
	reftableMarkers []string
}

// Checkouts lists the working copies of the repository that has one at here.
// It reads their files, where `git worktree list` would cost a process, omit
// their Git folders and mistake the root of a submodule.
func (r Repo) Checkouts(ctx context.Context, here Layout) ([]Checkout, error) {
	roots := map[string]string{here.GitDir: here.Root}
	if here.GitDir != here.CommonDir {
		if root := r.mainRoot(ctx, here.CommonDir); root != "" {
			roots[here.CommonDir] = root
		}
	}
	linked, err := os.ReadDir(filepath.Join(here.CommonDir, "worktrees"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list the worktrees: %w", err)
	}
	for _, entry := range linked {
		gitDir := filepath.Join(here.CommonDir, "worktrees", entry.Name())
		if link := readTrimmed(gitDir, "gitdir"); link != "" && gitDir != here.GitDir {
			if !filepath.IsAbs(link) {
				link = filepath.Join(gitDir, link)
			}
			roots[gitDir] = filepath.Dir(link)
		}
	}
	var checkouts []Checkout
	for _, gitDir := range slices.Sorted(maps.Keys(roots)) {
		c := Checkout{Repo: r, GitDir: gitDir, CommonDir: here.CommonDir}
		c.Dir = roots[gitDir]
		if branch, attached := strings.CutPrefix(readTrimmed(gitDir, "HEAD"), "ref: refs/heads/"); attached {
			c.Branch = branch
		}
		if c.Branch == ".invalid" { // what HEAD says where refs are in a reftable
			if err := c.readReftable(ctx); err != nil {
				return nil, err
			}
		}
		checkouts = append(checkouts, c)
	}
	return checkouts, nil
}

func (c *Checkout) readReftable(ctx context.Context) (err error) {
	repo := Repo{Dir: c.GitDir, Env: slices.Concat(c.Env, []string{"GIT_DIR=" + c.GitDir})}
	if c.Branch, err = repo.CurrentBranch(ctx); err != nil {
		return err
	}
	markers := []string{"CHERRY_PICK_HEAD", "REVERT_HEAD"}
	commits, err := repo.ResolveCommits(ctx, markers...)
	for i, commit := range commits {
		if commit != "" {
			c.reftableMarkers = append(c.reftableMarkers, markers[i])
		}
	}
	return err
}

// mainRoot is the root of the main working copy, or "" if the repository is bare.
func (r Repo) mainRoot(ctx context.Context, commonDir string) string {
	if filepath.Base(commonDir) == ".git" && durable.Exists(filepath.Join(commonDir, "index")) {
		return filepath.Dir(commonDir)
	}
	r.Dir = commonDir
	root, _ := r.line(ctx, "rev-parse", "--show-toplevel")
	return root
}

// readTrimmed is the content of one of git's small files, or "" if it is absent.
func readTrimmed(elem ...string) string {
	data, _ := os.ReadFile(filepath.Join(elem...))
	return strings.TrimSpace(string(data))
}

// Present reports whether the working copy is where the repository expects it.
func (c Checkout) Present() bool { return durable.Exists(filepath.Join(c.Dir, ".git")) }

// operationMarkers are what git keeps in its folder during an operation, the most specific first.
var operationMarkers = []struct{ name, operation string }{
	{"rebase-apply/applying", "am"},
	{"rebase-apply", "rebase"},
	{"rebase-merge", "rebase"},
	{"MERGE_HEAD", "merge"},
	{"CHERRY_PICK_HEAD", "cherry-pick"},
	{"REVERT_HEAD", "revert"},
	{"sequencer", "cherry-pick or revert"},
	{"BISECT_LOG", "bisect"},
}

// Unfinished names the operation under way here that concerns branch, or "".
// A rebase or bisect detaches HEAD, but comes back to the branch.
func (c Checkout) Unfinished(branch string) string {
	ref := BranchRef(branch)
	switch {
	case readTrimmed(c.GitDir, "rebase-merge/head-name") == ref, readTrimmed(c.GitDir, "rebase-apply/head-name") == ref,
		slices.Contains(strings.Fields(readTrimmed(c.GitDir, "rebase-merge/update-refs")), ref):
		return "rebase"
	case readTrimmed(c.GitDir, "BISECT_START") == branch && branch != "":
		return "bisect"
	case c.Branch != branch:
		return ""
	}
	for _, marker := range operationMarkers {
		if durable.Exists(filepath.Join(c.GitDir, marker.name)) || slices.Contains(c.reftableMarkers, marker.name) {
			return marker.operation
		}
	}
	return ""
}

// Obstacle returns a *NotFolderError if a link, a file or another repository
// stands at folder or above it.
func (c Checkout) Obstacle(folder string) error {
	for dir := folder; dir != "."; dir = path.Dir(dir) {
		info, err := os.Lstat(filepath.Join(c.Dir, dir))
		switch {
		case isAbsent(err):
		case err != nil:
			return fmt.Errorf("look at the working copy: %w", err)
		case !info.IsDir() || durable.Exists(filepath.Join(c.Dir, dir, ".git")):
			return &NotFolderError{dir}
		}
	}
	return nil
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Holds reports whether the working file is one of blobs, perhaps with the line
// ends or filters of a checkout applied. A folder counts as no file.
func (c Checkout) Holds(ctx context.Context, name string, blobs ...Blob) (bool, error) {
	file := filepath.Join(c.Dir, name)
	info, err := os.Lstat(file)
	switch {
	case isAbsent(err), err == nil && info.IsDir():
		return slices.Contains(blobs, Blob{}), nil
	case err != nil:
		return false, fmt.Errorf("look at the working copy: %w", err)
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(file)
		isLink := func(b Blob) bool { return b.Mode == ModeSymlink && b.Has([]byte(target)) }
		return slices.ContainsFunc(blobs, isLink), err
	case !info.Mode().IsRegular() || !slices.ContainsFunc(blobs, Blob.Regular):
		return false, nil
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return false, fmt.Errorf("look at the working copy: %w", err)
	}
	lf := bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	if slices.ContainsFunc(blobs, func(b Blob) bool { return b.Regular() && (b.Has(data) || b.Has(lf)) }) {
		return true, nil
	}
	out, err := c.filtered(ctx, Filter{}, nil, "hash-object", "--", name)
	cleaned := strings.TrimSpace(string(out))
	return slices.ContainsFunc(blobs, func(b Blob) bool { return b.Regular() && b.OID == cleaned }), err
}

// Changes lists the paths below folder at which the index or the working copy
// differs from committed, and from each of expected. Untracked and ignored files
// are included. It looks at nothing outside folder.
func (c Checkout) Changes(
	ctx context.Context, folder string, committed Folder, index Index, expected ...Folder,
) ([]string, error) {
	expected = append([]Folder{committed}, expected...)
	staged := index.Under(folder)
	names := map[string]bool{}
	for name := range committed {
		names[name] = true
	}
	for name := range staged {
		names[name] = true
	}
	root := filepath.Join(c.Dir, folder)
	err := filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && file != root {
			names[file[len(root)+1:]] = true
		}
		if isAbsent(err) {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("look at the working copy: %w", err)
	}
	var changed []string
	for _, name := range slices.Sorted(maps.Keys(names)) {
		entry := staged[name]
		var versions []Blob
		for _, version := range expected {
			versions = append(versions, version[name])
		}
		same := !entry.Conflicted && slices.Contains(versions, entry.Blob)
		if same && (!entry.Hidden || durable.Exists(filepath.Join(root, name))) {
			if same, err = c.Holds(ctx, folder+"/"+name, versions...); err != nil {
				return nil, err
			}
		}
		if !same {
			changed = append(changed, name)
		}
	}
	return changed, nil
}

// Cone lists the folders of a sparse checkout. It is nil for any other
// checkout, and for one that is sparse by patterns.
type Cone []string

// Cone reads the checkout's cone.
func (c Checkout) Cone(ctx context.Context) (Cone, error) {
	if !durable.Exists(filepath.Join(c.GitDir, "info", "sparse-checkout")) {
		return nil, nil
	}
	settings, err := c.line(ctx, "config", "--type=bool", "--get-regexp", `^core\.sparsecheckout(cone)?$`)
	if err != nil && ExitCode(err) != 1 {
		return nil, err
	}
	on := map[string]bool{}
	for setting := range strings.SplitSeq(settings, "\n") {
		key, value, _ := strings.Cut(setting, " ")
		on[key] = value == "true"
	}
	if !on["core.sparsecheckout"] || !on["core.sparsecheckoutcone"] {
		return nil, nil
	}
	folders, err := c.line(ctx, "-c", "core.quotePath=false", "sparse-checkout", "list")
	return strings.Split(folders, "\n"), err
}

// Excludes reports whether all of folder is left out of the working copy.
func (c Cone) Excludes(folder string) bool {
	return c != nil && !slices.ContainsFunc(c, func(kept string) bool { return Overlap(kept, folder) })
}

// Overlap reports whether two folders are the same, or one is in the other.
func Overlap(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	return strings.HasPrefix(b, a) && (len(a) == len(b) || b[len(a)] == '/')
}
