package result

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"

	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace"
)

// ErrUnrecoverable means that Git no longer has a result whole.
var ErrUnrecoverable = errors.New("the repository no longer has the result whole")

// Committed says where a run's result has been.
type Committed struct {
	Run  string
	Path string
	// Commit held it, if that is known.
	Commit string
}

// Recover makes dir the publication of a result that was once committed, if Git still has it whole.
func Recover(ctx context.Context, ws workspace.Workspace, was Committed, dir string) error {
	if was.Commit != "" {
		err := recoverFrom(ctx, ws, was, was.Commit, dir)
		if !errors.Is(err, ErrUnrecoverable) {
			return err
		}
	}
	file := path.Join(was.Path, ProvenanceFile)
	versions, err := ws.Git().Versions(ctx, git.AnyHistory, "", file)
	if err != nil {
		return err
	}
	for _, commit := range slices.Compact(versions[file]) {
		err := recoverFrom(ctx, ws, was, commit, dir)
		if !errors.Is(err, ErrUnrecoverable) {
			return err
		}
	}
	return ErrUnrecoverable
}

func recoverFrom(ctx context.Context, ws workspace.Workspace, was Committed, commit, dir string) error {
	reader, err := OpenReaderAt(ctx, ws, commit, path.Dir(was.Path))
	if err != nil {
		return err
	}
	defer reader.Close()
	slug := path.Base(was.Path)
	p, found, err := reader.Lookup(slug)
	if errors.Is(err, ErrLocked) {
		return err
	}
	if !found || err != nil || p.Run != was.Run {
		return ErrUnrecoverable
	}
	files, err := reader.Files(slug)
	if err != nil {
		return err
	}
	if files[ProvenanceFile], err = reader.File(slug, ProvenanceFile); err != nil {
		return err
	}
	draft := dir + ".recovered"
	defer func() { _ = os.RemoveAll(draft) }()
	err = unpackAndCheck(draft, files)
	if errors.Is(err, ErrDamaged) {
		return ErrUnrecoverable
	}
	if err != nil {
		return fmt.Errorf("unpack %s: %w", was.Path, err)
	}
	if err := durable.SyncTree(draft); err != nil {
		return err
	}
	if err := os.RemoveAll(dir); err != nil {
		return fmt.Errorf("remove the earlier publication: %w", err)
	}
	return durable.Rename(draft, dir)
}

func unpackAndCheck(dir string, files map[string]string) error {
	if err := Unpack(dir, files); err != nil {
		return err
	}
	_, _, err := Read(dir)
	return err
}
