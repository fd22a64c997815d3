package depot

import (
	"context"
	"os"
	"path/filepath"

	"github.com/drover-cli/drover/internal/git"
	"github.com/drover-cli/drover/internal/result"
)

// Publish pushes a run's publication and returns its tree. The ref is the run's
// own, so no host can write over another's result.
func (d Depot) Publish(ctx context.Context, run, dir string) (tree string, err error) {
	_, files, err := result.Read(dir)
	if err != nil {
		return "", err
	}
	provenance, err := os.ReadFile(filepath.Join(dir, result.ProvenanceFile))
	if err != nil {
		return "", err
	}
	files[result.ProvenanceFile] = string(provenance)
	commit, tree, err := d.Git().Parcel(ctx, files, "Publish run "+run)
	if err != nil {
		return "", err
	}
	return tree, d.Git().PushRefs(ctx, "+"+commit+":"+ResultRef(run))
}

// Withdraw removes the publication of a run that no longer counts.
func (d Depot) Withdraw(ctx context.Context, run string) error {
	return d.Git().PushRefs(ctx, ":"+ResultRef(run))
}

// Read calls each with the files of every tree that origin has, fetching as little as it can.
func (d Depot) Read(ctx context.Context, trees []string, each func(tree string, files map[string]string) error) (err error) {
	for _, prefixes := range [][]string{nil, {resultRefs}, {shelfRefs, "refs/heads/"}} {
		if len(prefixes) > 0 {
			err = d.fetch(ctx, prefixes...)
		}
		if err == nil {
			trees, err = d.readPresent(ctx, trees, each)
		}
		if err != nil || len(trees) == 0 {
			return err
		}
	}
	return ErrMissing
}

func (d Depot) readPresent(ctx context.Context, trees []string, each func(string, map[string]string) error) (absent []string, err error) {
	repo := d.Git()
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
