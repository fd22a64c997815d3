package git

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/sys/crash"
)

// exchangeTimeout ends an exchange with origin that hangs.
const exchangeTimeout = 10 * time.Minute

// exchange talks to origin with the clone's own settings and logins.
func (r Repo) exchange(ctx context.Context, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, exchangeTimeout, ErrStalled)
	defer cancel()
	r.Env = append(slices.Clip(r.Env), "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never")
	return r.run(ctx, nil, args...)
}

// OriginRef is the object that a ref names on origin, or "" if there is no such ref.
func (r Repo) OriginRef(ctx context.Context, ref string) (string, error) {
	out, err := r.exchange(ctx, "ls-remote", "origin", ref)
	for line := range strings.Lines(string(out)) {
		if oid, name, _ := strings.Cut(strings.TrimSpace(line), "\t"); name == ref {
			return oid, err
		}
	}
	return "", err
}

// Mirror makes local refs match origin's by these refspecs, and touches no other ref.
func (r Repo) Mirror(ctx context.Context, refspecs ...string) error {
	args := []string{
		"-c", "fetch.pruneTags=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false",
		"fetch", "--quiet", "--prune", "--no-tags", "--refmap=", "--no-write-fetch-head", "--no-recurse-submodules", "origin",
	}
	_, err := r.exchange(ctx, unattended(append(args, refspecs...)...)...)
	return err
}

// PushRefs updates refs of drover's own on origin. No hook of the clone runs.
func (r Repo) PushRefs(ctx context.Context, refspecs ...string) error {
	crash.Point("before push refs")
	defer crash.Point("after push refs")
	args := []string{"push", "--quiet", "--no-follow-tags", "--no-signed", "--recurse-submodules=no", "origin"}
	_, err := r.exchange(ctx, unattended(append(args, refspecs...)...)...)
	return err
}

// PushBranch pushes a branch as its user would: with hooks, and never by force.
func (r Repo) PushBranch(ctx context.Context, branch string) error {
	_, err := r.exchange(ctx, "push", "--quiet", "origin", BranchRef(branch)+":"+BranchRef(branch))
	return err
}

// Parcel stores files as a commit that has no parent and that no ref names. The
// same files and message make the same commit.
func (r Repo) Parcel(ctx context.Context, files map[string]string, message string) (commit, tree string, err error) {
	var script bytes.Buffer
	fmt.Fprintf(&script, "commit %s\nmark :1\ncommitter %s <%s> 0 +0000\n", importRef, droverName, droverEmail)
	writeData(&script, message)
	writeFiles(&script, "", files)
	fmt.Fprintf(&script, "\nget-mark :1\nls :1 \"\"\nreset %s\n\ndone\n", importRef)
	out, err := r.run(ctx, &script, "fast-import", "--quiet", "--done")
	if err != nil {
		return "", "", err
	}
	answer := strings.Fields(string(out)) // COMMIT 040000 tree TREE
	if len(answer) < 4 {
		return "", "", fmt.Errorf("git fast-import answered %q", out)
	}
	return answer[0], answer[3], nil
}

// Append makes a commit that holds these trees, by name, on top of a ref of drover's own,
// which need not exist, and moves the ref there. It does nothing if the ref has just those already.
func (r Repo) Append(ctx context.Context, ref string, trees map[string]string, message string) error {
	var listing bytes.Buffer
	for name, tree := range trees {
		fmt.Fprintf(&listing, "040000 tree %s\t%s\x00", tree, name)
	}
	out, err := r.run(ctx, &listing, "mktree", "-z")
	if err != nil {
		return err
	}
	tree := strings.TrimSpace(string(out))
	args := []string{"commit-tree", "--no-gpg-sign", "-m", message, tree}
	last, err := r.line(ctx, "rev-parse", "--quiet", "--verify", ref+"^{tree}")
	if last == tree {
		return nil
	}
	if err == nil {
		args = append(args, "-p", ref)
	}
	commit, err := r.AsDrover().line(ctx, args...)
	if err != nil {
		return err
	}
	_, err = r.run(ctx, nil, unattended("update-ref", ref, commit)...)
	return err
}

// RefsUnder lists the local refs below a prefix.
func (r Repo) RefsUnder(ctx context.Context, prefix string) ([]string, error) {
	out, err := r.run(ctx, nil, "for-each-ref", "--format=%(refname)", prefix)
	return strings.Fields(string(out)), err
}

// DeleteRefs removes local refs.
func (r Repo) DeleteRefs(ctx context.Context, refs []string) error {
	var script bytes.Buffer
	for _, ref := range refs {
		fmt.Fprintf(&script, "delete %s\n", ref)
	}
	_, err := r.run(ctx, &script, unattended("update-ref", "--stdin")...)
	return err
}

// NewestShared is commit itself if one of the refs that match glob contains it,
// else the newest such ancestor, else "".
func (r Repo) NewestShared(ctx context.Context, commit, glob string) (string, error) {
	out, err := r.run(ctx, nil, "rev-list", "--boundary", "--date-order", commit, "--not", "--glob="+glob, "--")
	if err != nil {
		return "", err
	}
	if len(out) == 0 {
		return commit, nil
	}
	for line := range strings.FieldsSeq(string(out)) {
		if shared, ok := strings.CutPrefix(line, "-"); ok {
			return shared, nil
		}
	}
	return "", nil
}
