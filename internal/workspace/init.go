package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/git"
)

// Init makes dir a workspace, or adds to the repository that it is part of. It
// calls write with the workspace's root and commits exactly the files that
// write names (relative to that root), which it also returns.
func Init(ctx context.Context, dir string, write func(dir string) ([]string, error)) (Workspace, []string, error) {
	w, err := openOrCreate(ctx, dir)
	if err != nil {
		return Workspace{}, nil, err
	}
	files, err := write(w.Root)
	if err != nil {
		return Workspace{}, nil, err
	}
	repo := w.Git()
	if w.CheckIdentity(ctx) != nil {
		repo = repo.AsDrover()
	}
	crash.Point("before commit starter files")
	if err := repo.CommitOnly(ctx, "Add drover's starter files", files); err != nil {
		return Workspace{}, nil, fmt.Errorf("the files are written, but commit them yourself: %w", err)
	}
	crash.Point("after commit starter files")
	return w, files, nil
}

// openOrCreate gives dir a repository of its own unless it is part of one. Merely
// lying below one, such as a home folder kept in Git, does not make it a part.
func openOrCreate(ctx context.Context, dir string) (Workspace, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Workspace{}, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return Workspace{}, err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return Workspace{}, err
	}
	here := git.Repo{Dir: dir}
	switch w, err := locate(ctx, dir); {
	case errors.Is(err, ErrNotFound):
	case err != nil || w.Root == dir:
		return w, err
	default:
		if tracked, err := here.TracksFiles(ctx); tracked || err != nil {
			return w, cmp.Or(err, w.refuseStraySettings(dir))
		}
	}
	if err := here.CreateRepository(ctx, "main"); err != nil {
		return Workspace{}, err
	}
	return Open(ctx, dir)
}
