package workspace

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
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
	dir, err := makeFolder(dir)
	if err != nil {
		return Workspace{}, fmt.Errorf("make the workspace: %w", err)
	}
	w, err := locate(ctx, dir)
	if errors.Is(err, ErrNotFound) {
		return create(ctx, dir)
	}
	if err != nil {
		return Workspace{}, err
	}
	if w.Root == dir {
		return w, nil
	}
	tracked, err := git.Repo{Dir: dir}.TracksFiles(ctx)
	if err != nil {
		return Workspace{}, fmt.Errorf("see whether %s is part of the repository around it: %w", dir, err)
	}
	if tracked {
		return w, w.refuseStraySettings(dir)
	}
	return create(ctx, dir)
}

// makeFolder makes dir if need be, and returns its absolute path without links.
func makeFolder(dir string) (string, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", fmt.Errorf("find %s: %w", dir, err)
	}
	if err := os.MkdirAll(absolute, 0o777); err != nil {
		return "", fmt.Errorf("create its folder: %w", err)
	}
	resolved, err := filepath.EvalSymlinks(absolute)
	if err != nil {
		return "", fmt.Errorf("follow the links in its path: %w", err)
	}
	return resolved, nil
}

func create(ctx context.Context, dir string) (Workspace, error) {
	slog.Debug("creating a repository for the workspace", "dir", dir)
	if err := (git.Repo{Dir: dir}).CreateRepository(ctx, "main"); err != nil {
		return Workspace{}, fmt.Errorf("create a repository in %s: %w", dir, err)
	}
	return Open(ctx, dir)
}
