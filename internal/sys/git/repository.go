package git

import (
	"context"
	"fmt"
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
		return Layout{}, fmt.Errorf("git rev-parse: drover needs git 2.31 or later and a path without line breaks, got %q", out)
	}
	return Layout{Root: paths[0], GitDir: paths[1], CommonDir: paths[2]}, nil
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

// CheckIdentity fails if git has no author or no committer for a commit.
func (r Repo) CheckIdentity(ctx context.Context) error {
	for _, role := range []string{"GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"} {
		if _, err := r.run(ctx, nil, "var", role); err != nil {
			return err
		}
	}
	return nil
}

// The identity of commits that no person made.
const (
	droverName  = "drover"
	droverEmail = "drover@localhost"
)

// ConfigureAsDrover makes drover the identity of a repository that is its own.
func (r Repo) ConfigureAsDrover(ctx context.Context) error {
	_, err := r.run(ctx, nil, "config", "user.name", droverName)
	if err == nil {
		_, err = r.run(ctx, nil, "config", "user.email", droverEmail)
	}
	// No key signs for that identity.
	if err == nil {
		_, err = r.run(ctx, nil, "config", "commit.gpgSign", "false")
	}
	return err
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

// Divergence counts the commits that only ours has and those that only theirs has.
func (r Repo) Divergence(ctx context.Context, ours, theirs string) (ahead, behind int, err error) {
	out, err := r.line(ctx, "rev-list", "--left-right", "--count", ours+"..."+theirs, "--")
	if err == nil {
		_, err = fmt.Sscan(out, &ahead, &behind)
	}
	return ahead, behind, err
}
