package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/git"
)

const maxLinkBytes = 4096

// repository is a place on this disk to read a commit from.
type repository struct {
	gitDir string
	// checkout is the root of its working files, if it has any.
	checkout string
	// folder is the part of a commit that is wanted; empty means all.
	folder string
}

// repositoryAt finds the repository whose root is dir.
func repositoryAt(dir string) (repository, bool) {
	if isCheckoutRoot(dir) {
		return repository{gitDir: filepath.Join(dir, ".git"), checkout: dir}, true
	}
	return repository{gitDir: dir}, isBare(dir)
}

// onDisk finds the target's repository if it can be read in place, which
// costs a fraction of a clone.
func onDisk(t target.Target) (repo repository, found bool, err error) {
	if t.Kind == target.Repository {
		if address, err := url.Parse(t.Locator); err == nil && address.Scheme == "file" {
			repo, found = repositoryAt(address.Path)
		}
		return repo, found, nil
	}
	if repo, found = repositoryAt(t.Locator); found {
		return repo, true, nil
	}
	root := checkoutAround(t.Locator)
	if root == "" {
		return repo, false, unavailable("%s is not in a Git repository, so it has no revision %q", t.Locator, t.Revision)
	}
	repo, _ = repositoryAt(root)
	if repo.folder, err = filepath.Rel(root, t.Locator); err != nil {
		return repo, false, fmt.Errorf("find the folder in its repository: %w", err)
	}
	return repo, true, nil
}

// open starts reading the repository at a revision. The caller closes the reader.
func (r repository) open(ctx context.Context, revision string) (*git.Reader, string, error) {
	reader, err := git.OpenSource(ctx, r.gitDir)
	if err != nil {
		return nil, "", err
	}
	commit, err := reader.Commit(revision)
	if commit == "" && err == nil {
		err = noSuchRevision(revision)
	}
	if err != nil {
		reader.Close()
		return nil, "", explain(err)
	}
	return reader, commit, nil
}

func (r repository) commit(ctx context.Context, revision string) (string, error) {
	reader, commit, err := r.open(ctx, revision)
	if err == nil {
		reader.Close()
	}
	return commit, err
}

// export writes a commit's files under prefix, and returns its submodules.
func (r repository) export(
	ctx context.Context, revision string, into *tree, prefix string,
) (commit string, modules []git.TreeEntry, err error) {
	reader, commit, err := r.open(ctx, revision)
	if err != nil {
		return "", nil, err
	}
	defer reader.Close()
	if prefix == "" && into.Subdir != "" {
		into.PartDigest, err = r.digestPart(reader, commit, into.Part)
		if err != nil {
			return "", nil, err
		}
	}
	wanted := func(e git.TreeEntry) bool { return inPart(into.Part, path.Join(prefix, e.Path), holdsMore(e)) }
	err = reader.ExportSome(commit, r.folder, wanted, func(e git.TreeEntry, content io.Reader) error {
		name := path.Join(prefix, e.Path)
		switch e.Mode {
		case git.ModeSubmodule:
			modules = append(modules, e)
			return nil
		case git.ModeSymlink:
			destination, err := io.ReadAll(io.LimitReader(content, maxLinkBytes))
			if err != nil {
				return fmt.Errorf("read the link %q: %w", name, err)
			}
			into.addLink(name, string(destination))
			return nil
		}
		return into.addFile(name, e.Mode, content)
	})
	return commit, modules, explain(err)
}

func (p policy) headCommit(ctx context.Context, t target.Target) (string, error) {
	repo, found, err := onDisk(t)
	switch {
	case err != nil:
		return "", err
	case found:
		return repo.commit(ctx, t.Revision)
	}
	return p.remote(t).resolve(ctx, t.Revision, filepath.Join(os.TempDir(), "drover-head"))
}

func (p policy) freezeCommit(ctx context.Context, t target.Target, into *tree) (err error) {
	into.Revision, err = p.take(ctx, t, into, "", 0)
	return err
}

// take writes the target's commit and its submodules under prefix.
func (p policy) take(ctx context.Context, t target.Target, into *tree, prefix string, depth int) (string, error) {
	repo, revision, release, err := p.obtain(ctx, t, into.root+".git")
	if err != nil {
		return "", err
	}
	commit, modules, err := repo.export(ctx, revision, into, prefix)
	if err == nil && repo.folder == "" {
		err = p.copyHistory(ctx, repo, commit, into)
	}
	release()
	p.historyFor = "" // that of a submodule is not shown
	if err != nil || len(modules) == 0 || into.root == "" {
		return commit, err
	}
	return commit, p.takeSubmodules(ctx, parent{t, repo.checkout, repo.folder, prefix, depth}, modules, into)
}

// obtain returns a repository on this disk that has the target's revision, under the name that it has there.
// It fetches into scratch if it must. The caller calls release when it has read the repository.
func (p policy) obtain(
	ctx context.Context, t target.Target, scratch string,
) (repo repository, revision string, release func(), err error) {
	repo, found, err := onDisk(t)
	if err != nil || found {
		return repo, t.Revision, func() {}, err
	}
	crash.Point("before fetch source")
	server := p.remote(t)
	if t.Subdir != "" {
		revision, err = server.resolve(ctx, t.Revision, scratch)
		if err != nil {
			return repo, "", nil, err
		}
		repo, release, err = server.mirror(ctx, revision)
	} else {
		repo = repository{gitDir: scratch}
		release = func() { _ = durable.RemoveAll(scratch) } // or the next try does
		revision, err = server.fetch(ctx, t.Revision, scratch)
	}
	if err != nil {
		_ = durable.RemoveAll(scratch) // or the next try does
		return repo, "", nil, err
	}
	crash.Point("after fetch source")
	return repo, revision, release, nil
}

func noSuchRevision(revision string) error {
	if revision == "" {
		return unavailable("the repository is empty or has no default branch: push to it, or give a revision")
	}
	return unavailable("the repository has no branch, tag or unique commit %q", revision)
}

// explain makes an ordinary stop of git's failure, unless our own disk is at fault.
func explain(err error) error {
	failure, ok := errors.AsType[*git.Error](err)
	if !ok || model.IsDiskFault(err) {
		return err
	}
	return unavailable("%s", oneLine(strings.ReplaceAll(failure.Stderr, "fatal: ", "")))
}
