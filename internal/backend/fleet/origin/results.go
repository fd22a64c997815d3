package origin

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// Destination is where a publication belongs.
type Destination struct {
	Branch, Path string
	// Commit stands in for a branch that origin lacks.
	Commit string
}

// Publish pushes a run's publication and returns its tree. The ref is the run's
// own, so no host can write over another's result.
func (r Remote) Publish(ctx context.Context, run, dir string, to Destination) (tree string, err error) {
	p, files, err := result.Read(dir)
	if err != nil {
		return "", err
	}
	if err := r.CheckFilters(ctx, to, result.Layout{to.Path: p.Names()}); err != nil {
		return "", err
	}
	provenance, err := os.ReadFile(filepath.Join(dir, result.ProvenanceFile))
	if err != nil {
		return "", fmt.Errorf("read the provenance of run %s: %w", run, err)
	}
	files[result.ProvenanceFile] = string(provenance)
	commit, tree, err := r.Git().Parcel(ctx, files, "Publish run "+run)
	if err != nil {
		return "", err
	}
	return tree, r.Git().PushRefs(ctx, "+"+commit+":"+ResultRef(run))
}

// CheckFilters fails if the files must not reach origin unfiltered.
// It asks origin's branch as it is now, since a filter may have come after intake.
func (r Remote) CheckFilters(ctx context.Context, to Destination, layout result.Layout) error {
	branch := git.BranchRef(to.Branch)
	if err := r.fetch(ctx, branch); err != nil {
		return err
	}
	reader, err := r.Git().OpenReader(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	tip, err := reader.Resolve(copyOf(branch))
	if err != nil {
		return err
	}
	tip = cmp.Or(tip, to.Commit)
	filters, err := r.Git().FilterNamesAt(ctx, reader, r.GitDir, tip, layout.Folders(), layout.Paths())
	if err != nil {
		return fmt.Errorf("read the attributes of %s: %w", to.Path, err)
	}
	return result.CheckPushable(filters)
}

// Withdraw removes the publication of a run that no longer counts.
func (r Remote) Withdraw(ctx context.Context, run string) error {
	return r.Git().PushRefs(ctx, ":"+ResultRef(run))
}

// Read calls each with the files of every tree that origin has, fetching as little as it can.
func (r Remote) Read(ctx context.Context, trees []string, each func(tree string, files map[string]string) error) error {
	for _, prefixes := range [][]string{nil, {resultRefs}, {archiveRefs, "refs/heads/"}} {
		if len(prefixes) > 0 {
			if err := r.fetch(ctx, prefixes...); err != nil {
				return err
			}
		}
		absent, err := r.readPresent(ctx, trees, each)
		if err != nil || len(absent) == 0 {
			return err
		}
		trees = absent
	}
	return ErrMissing
}

func (r Remote) readPresent(
	ctx context.Context, trees []string, each func(string, map[string]string) error,
) (absent []string, err error) {
	repo := r.Git()
	repo.Env = append(repo.Env, "GIT_NO_LAZY_FETCH=1")
	reader, err := repo.OpenReader(ctx)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	for _, tree := range trees {
		// Another process's fetch may be half done, which the next fetch waits out.
		if files, err := readTree(reader, tree); err != nil || len(files) == 0 {
			absent = append(absent, tree)
		} else if err := each(tree, files); err != nil {
			return nil, err
		}
	}
	return absent, nil
}

func readTree(reader *git.Reader, tree string) (map[string]string, error) {
	folder, err := reader.Folder(tree)
	files := make(map[string]string, len(folder))
	for name, blob := range folder {
		if err == nil && blob.Regular() {
			var data []byte
			data, err = reader.Content(blob.OID)
			files[name] = string(data)
		}
	}
	return files, err
}
