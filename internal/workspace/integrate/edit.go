package integrate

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

	"github.com/google/renameio/v2"

	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace"
)

// Edit is a commit that a person has asked for.
type Edit struct {
	Message string
	// Files are by their paths in the workspace.
	Files map[string]Rewrite
}

// Rewrite is a file's content as it is committed and as it is to be. No content is no file.
type Rewrite struct{ Before, After []byte }

// CommitFiles commits an edit where the workspace is checked out, and nothing else. No round of integration moves
// the branch between the call of plan and the commit. It returns the commit, or "" if the edit has no files.
func CommitFiles(ctx context.Context, ws workspace.Workspace, plan func() (Edit, error)) (string, error) {
	lock, err := lockIntegration(ctx, ws)
	if err != nil {
		return "", err
	}
	defer lock.Release()
	edit, err := plan()
	if err != nil || len(edit.Files) == 0 {
		return "", err
	}
	repo := ws.Git()
	repo.Hold = []*os.File{lock.File()}
	names := slices.Sorted(maps.Keys(edit.Files))
	if err := edit.check(ctx, ws, names); err != nil {
		return "", err
	}
	if err := edit.commit(ctx, repo, names); err != nil {
		for _, name := range names {
			err = errors.Join(err, putFile(filepath.Join(ws.Root, name), edit.Files[name].Before))
		}
		_ = repo.Unstage(context.WithoutCancel(ctx), names) // whatever stops this has also stopped the staging
		return "", fmt.Errorf("nothing was committed: %w", err)
	}
	commits, err := repo.ResolveCommits(ctx, "HEAD")
	return commits[0], err
}

func (e Edit) commit(ctx context.Context, repo git.Repo, names []string) error {
	for _, name := range names {
		if err := putFile(filepath.Join(repo.Dir, name), e.Files[name].After); err != nil {
			return err
		}
	}
	return repo.CommitOnly(ctx, e.Message, names)
}

func (e Edit) check(ctx context.Context, ws workspace.Workspace, names []string) error {
	branch, err := ws.Git().CurrentBranch(ctx)
	if err != nil {
		return err
	}
	if branch == "" {
		return errors.New("HEAD is detached, so the commit would be on no branch: run `git switch BRANCH`")
	}
	checkouts, err := ws.Git().Checkouts(ctx, git.Layout(ws))
	if err != nil {
		return err
	}
	checkout, err := checkoutOf(checkouts, branch)
	if err != nil {
		return err
	}
	committed, err := ws.Git().ListTree(ctx, "HEAD", names...)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := checkout.Obstacle(path.Dir(name)); err != nil {
			return explainObstacle(err, "in "+checkout.Dir)
		}
		data, err := os.ReadFile(filepath.Join(ws.Root, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("read %s: %w", name, err)
		}
		// An interrupted call may have written it already.
		if bytes.Equal(data, e.Files[name].Before) || bytes.Equal(data, e.Files[name].After) {
			continue
		}
		var blob git.Blob
		if i := slices.IndexFunc(committed, func(entry git.TreeEntry) bool { return entry.Path == name }); i >= 0 {
			blob = git.Blob{Mode: committed[i].Mode, OID: committed[i].OID}
		}
		clean, err := checkout.Holds(ctx, name, blob)
		if err != nil {
			return err
		}
		if !clean {
			return fmt.Errorf("%s has uncommitted changes: commit or undo them", name)
		}
	}
	return nil
}

func putFile(name string, content []byte) error {
	if len(content) == 0 {
		return durable.RemoveAll(name)
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return fmt.Errorf("make a folder in the workspace: %w", err)
	}
	if err := renameio.WriteFile(name, content, 0o666); err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	return nil
}
