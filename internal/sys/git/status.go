package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// DirtyPath is a path that is not as HEAD has it. It ends in "/" for a folder
// that git does not look into: an ignored one, or another repository.
type DirtyPath struct {
	Path string
	// Staged means that the index differs from HEAD, Unstaged that the file differs from the index.
	Staged, Unstaged   bool
	Untracked, Ignored bool
}

// DirtyPaths lists the changed, untracked and ignored paths outside the folders in skip.
func (r Repo) DirtyPaths(ctx context.Context, skip []string) ([]DirtyPath, error) {
	r, pathspecs := r.excluding(skip)
	out, err := r.run(ctx, nil, append([]string{
		"status", "--porcelain", "-z", "--no-renames",
		"--untracked-files=all", "--ignored=matching", "--ignore-submodules=dirty",
	}, pathspecs...)...)
	if err != nil {
		return nil, err
	}
	var paths []DirtyPath
	for _, line := range records(out) {
		dirty := DirtyPath{Path: line[3:], Untracked: line[0] == '?', Ignored: line[0] == '!'}
		if !dirty.Untracked && !dirty.Ignored {
			dirty.Staged, dirty.Unstaged = line[0] != ' ', line[1] != ' '
		}
		paths = append(paths, dirty)
	}
	return paths, nil
}

// DeletedFiles lists the files under folder that HEAD has and the working copy or the index lacks.
func (r Repo) DeletedFiles(ctx context.Context, folder string) ([]string, error) {
	out, err := r.run(ctx, nil, "diff-index", "-z", "--name-only", "--diff-filter=D", "HEAD", "--", folder)
	if err != nil {
		return nil, fmt.Errorf("look for deleted files in %s: %w", folder, err)
	}
	return records(out), nil
}

// UnwatchedEdits lists the edited files that status passes over because they
// are marked assume-unchanged or skip-worktree.
func (r Repo) UnwatchedEdits(ctx context.Context) ([]string, error) {
	out, err := r.run(ctx, nil, "ls-files", "-z", "-v", "--stage")
	if err != nil {
		return nil, err
	}
	var paths, staged, edited []string
	for _, line := range records(out) {
		if line[0] == 'H' || line[0] == 'M' {
			continue
		}
		meta, path, _ := strings.Cut(line, "\t")
		// A sparse checkout marks the files that it leaves out.
		if info, err := os.Lstat(filepath.Join(r.Dir, path)); err == nil && info.Mode().IsRegular() {
			paths = append(paths, path)
			staged = append(staged, strings.Fields(meta)[2])
		}
	}
	for batch := range slices.Chunk(paths, 500) {
		out, err := r.run(ctx, nil, append([]string{"hash-object", "--"}, batch...)...)
		if err != nil {
			return nil, err
		}
		for i, oid := range strings.Fields(string(out)) {
			if oid != staged[i] {
				edited = append(edited, batch[i])
			}
		}
		staged = staged[len(batch):]
	}
	return edited, nil
}

// SameOutside reports whether both revisions are commits here, with the same files outside the folders in skip.
func (r Repo) SameOutside(ctx context.Context, one, other string, skip []string) bool {
	r, pathspecs := r.excluding(skip)
	args := append([]string{"diff-tree", "-r", "--quiet", "--end-of-options", one, other}, pathspecs...)
	_, err := r.run(ctx, nil, args...)
	return err == nil
}

// StagedAgainst lists the paths, outside the folders in skip, at which the index differs from commit.
func (r Repo) StagedAgainst(ctx context.Context, commit string, skip []string) ([]string, error) {
	r, pathspecs := r.excluding(skip)
	out, err := r.run(ctx, nil, append([]string{"diff-index", "--cached", "--name-only", "-z", commit}, pathspecs...)...)
	return records(out), err
}

// excluding prepares the last arguments of a command that is to leave out some folders.
func (r Repo) excluding(folders []string) (Repo, []string) {
	r.Env = slices.Concat(r.Env, []string{"GIT_LITERAL_PATHSPECS=0"})
	pathspecs := []string{"--"}
	for _, folder := range folders {
		pathspecs = append(pathspecs, ":(exclude,literal)"+folder)
	}
	return r, pathspecs
}
