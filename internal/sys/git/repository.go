package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Layout is where the parts of a repository are, as absolute real paths.
type Layout struct{ Root, GitDir, CommonDir string }

// Locate finds the repository around Dir.
func (r Repo) Locate(ctx context.Context) (Layout, error) {
	out, err := r.line(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
	if err != nil {
		return Layout{}, err
	}
	paths := strings.Split(out, "\n")
	if len(paths) != 3 {
		const needs = "git 2.31 or later and a path without line breaks"
		return Layout{}, fmt.Errorf("git rev-parse: drover needs %s, got %q", needs, out)
	}
	return Layout{Root: paths[0], GitDir: paths[1], CommonDir: paths[2]}, nil
}

// withObjectsIn makes git write new objects to dir. It still reads the repository's.
func (r Repo) withObjectsIn(dir, commonDir string) (Repo, error) {
	for _, folder := range []string{dir, filepath.Join(dir, "info")} {
		if err := mkdirShared(folder); err != nil {
			return Repo{}, fmt.Errorf("make a folder for new objects: %w", err)
		}
	}
	alternates := filepath.Join(commonDir, "objects") + "\n"
	if err := os.WriteFile(filepath.Join(dir, "info", "alternates"), []byte(alternates), 0o666); err != nil {
		return Repo{}, fmt.Errorf("make a folder for new objects: %w", err)
	}
	r.Env = slices.Concat(r.Env, []string{"GIT_OBJECT_DIRECTORY=" + dir})
	return r, nil
}

// CreateRepository makes Dir a repository whose first commit will be on branch.
func (r Repo) CreateRepository(ctx context.Context, branch string) error {
	_, err := r.run(ctx, nil, "init", "--quiet", "--initial-branch="+branch)
	return err
}

// TracksFiles reports whether the index has anything under Dir.
func (r Repo) TracksFiles(ctx context.Context) (bool, error) {
	out, err := r.run(ctx, nil, "ls-files", "-z")
	return len(out) > 0, err
}

// CurrentBranch is the short name of the branch that is checked out, or "" if HEAD is detached.
func (r Repo) CurrentBranch(ctx context.Context) (string, error) {
	// --short would answer heads/NAME where a tag has the same name.
	ref, err := r.line(ctx, "symbolic-ref", "--quiet", "HEAD")
	if ExitCode(err) == 1 {
		return "", nil
	}
	return strings.TrimPrefix(ref, "refs/heads/"), err
}

// Authorship is a commit's author and committer, each as "Name <email>".
type Authorship struct{ Author, Committer string }

// Authorship asks who git would commit as.
func (r Repo) Authorship(ctx context.Context) (Authorship, error) {
	var who [2]string
	for i, variable := range []string{"GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"} {
		ident, err := r.line(ctx, "var", variable)
		if err != nil {
			return Authorship{}, err
		}
		who[i] = ident[:strings.LastIndexByte(ident, '>')+1] // without the time
	}
	return Authorship{who[0], who[1]}, nil
}

// CheckIdentity fails if git has no author or no committer for a commit.
func (r Repo) CheckIdentity(ctx context.Context) error {
	_, err := r.Authorship(ctx)
	return err
}

// The identity of commits that no person made.
const (
	droverName  = "drover"
	droverEmail = "drover@localhost"
)

// ConfigureAsDrover makes drover the identity of a repository that is its own.
func (r Repo) ConfigureAsDrover(ctx context.Context) error {
	// No key signs for that identity.
	settings := [][2]string{{"user.name", droverName}, {"user.email", droverEmail}, {"commit.gpgSign", "false"}}
	for _, setting := range settings {
		if _, err := r.run(ctx, nil, "config", setting[0], setting[1]); err != nil {
			return err
		}
	}
	return nil
}

// AsDrover is the repository with drover as the author and committer of new commits.
func (r Repo) AsDrover() Repo {
	r.Env = slices.Concat(r.Env, []string{
		"GIT_AUTHOR_NAME=" + droverName, "GIT_AUTHOR_EMAIL=" + droverEmail,
		"GIT_COMMITTER_NAME=" + droverName, "GIT_COMMITTER_EMAIL=" + droverEmail,
	})
	return r
}

// CommitOnly commits the working copy of these files, if any has changed, and
// nothing else that is staged. No hook runs, since one could add to the commit.
func (r Repo) CommitOnly(ctx context.Context, message string, files []string) error {
	if len(files) == 0 {
		return nil
	}
	on := func(args ...string) error {
		_, err := r.run(ctx, nil, slices.Concat(args, []string{"--"}, files)...)
		return err
	}
	if err := on("add", "--force"); err != nil {
		return err
	}
	if err := on("diff", "--cached", "--quiet"); ExitCode(err) != 1 {
		return err
	}
	return on("-c", "core.hooksPath=/dev/null", "commit", "--quiet", "--only", "--message", message)
}

// Unstage gives these files the index entries that HEAD has.
func (r Repo) Unstage(ctx context.Context, files []string) error {
	_, err := r.run(ctx, nil, append(unattended("reset", "--quiet", "--"), files...)...)
	return err
}

// Divergence counts the commits that only ours has and those that only theirs has.
func (r Repo) Divergence(ctx context.Context, ours, theirs string) (ahead, behind int, err error) {
	out, err := r.line(ctx, "rev-list", "--left-right", "--count", ours+"..."+theirs, "--")
	if err != nil {
		return 0, 0, err
	}
	if _, err := fmt.Sscan(out, &ahead, &behind); err != nil {
		return 0, 0, fmt.Errorf("git rev-list answered %q: %w", out, err)
	}
	return ahead, behind, nil
}
