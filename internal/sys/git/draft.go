package git

import (
	"context"
	"path/filepath"
	"strings"
)

// Draft builds a commit from working files without touching the user's index or branches.
type Draft struct {
	// Repo can read the draft's objects.
	Repo    Repo
	parent  string
	scratch string
}

// NewDraft starts a draft at parent, which is "" before the first commit. The
// caller removes the scratch folder afterwards.
func (r Repo) NewDraft(ctx context.Context, parent, scratch string) (Draft, error) {
	r = r.AsDrover()
	// With fixed dates, the same files on the same parent are the same commit.
	r.Env = append(r.Env, "GIT_INDEX_FILE="+filepath.Join(scratch, "index"),
		"GIT_AUTHOR_DATE=@0 +0000", "GIT_COMMITTER_DATE=@0 +0000")
	d := Draft{Repo: r, parent: parent, scratch: scratch}
	if parent == "" {
		return d, nil
	}
	_, err := d.git(ctx, "", "read-tree", parent)
	return d, err
}

// Ephemeral makes the draft write its objects to its scratch folder instead of the repository.
func (d Draft) Ephemeral(commonDir string) (Draft, error) {
	repo, err := d.Repo.withObjectsIn(filepath.Join(d.scratch, "objects"), commonDir)
	if err != nil {
		return Draft{}, err
	}
	d.Repo = repo
	return d, nil
}

// Take adds, updates or removes these paths as the working copy has them, and returns the draft's tree.
func (d Draft) Take(ctx context.Context, paths []string) (string, error) {
	if len(paths) > 0 {
		list := strings.Join(paths, "\x00") + "\x00"
		if _, err := d.git(ctx, list, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
			return "", err
		}
	}
	return d.git(ctx, "", "write-tree")
}

// Commit makes the commit of a tree that Take returned.
func (d Draft) Commit(ctx context.Context, tree, message string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", tree}
	if d.parent != "" {
		args = append(args, "-p", d.parent)
	}
	return d.git(ctx, message+"\n", args...)
}

// Keep points ref at commit, so that garbage collection spares it.
func (d Draft) Keep(ctx context.Context, ref, commit string) error {
	_, err := d.git(ctx, "", "-c", "core.filesRefLockTimeout=30000", "update-ref", ref, commit)
	return err
}

// git turns off the settings that would carry the draft's index over to the
// repository, or the repository's sparseness over to the draft.
func (d Draft) git(ctx context.Context, stdin string, args ...string) (string, error) {
	out, err := d.Repo.run(ctx, strings.NewReader(stdin), append([]string{
		"-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false",
		"-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null",
	}, args...)...)
	return strings.TrimSpace(string(out)), err
}
