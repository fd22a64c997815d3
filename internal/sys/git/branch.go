package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// BranchRef is a branch's full name.
func BranchRef(branch string) string { return "refs/heads/" + branch }

// MoveBranch moves a branch from one commit to another, and fails if it is
// not at from. SyncBranch makes the move durable.
func (r Repo) MoveBranch(ctx context.Context, branch, from, to, reason string) error {
	crash.Point("before move branch")
	args := unattended("-c", "core.filesRefLockTimeout=1000", "update-ref", "-m", reason, BranchRef(branch), to, from)
	_, err := r.run(ctx, nil, args...)
	crash.Point("after move branch")
	return err
}

// SyncBranch flushes the name of a branch's file; git has flushed its content.
func SyncBranch(commonDir, branch string) error {
	if tables := filepath.Join(commonDir, "reftable"); durable.Exists(tables) {
		return durable.Sync(tables)
	}
	for dir := filepath.Dir(BranchRef(branch)); dir != "refs"; dir = filepath.Dir(dir) {
		// The folder is gone if the refs have been packed since.
		if err := durable.Sync(filepath.Join(commonDir, dir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("sync the branch %s: %w", branch, err)
		}
	}
	return nil
}

// Trailer is a commit and the value of one of its trailers, which may be empty.
type Trailer struct{ Commit, Value string }

// Trailers lists the commits that tip has, newest first, each with its trailer named key.
func (r Repo) Trailers(ctx context.Context, key, tip string) ([]Trailer, error) {
	format := "--format=%H %(trailers:key=" + key + ",valueonly,separator=%x20)"
	out, err := r.run(ctx, nil, "log", "-z", "--no-show-signature", format, tip, "--")
	if err != nil {
		return nil, err
	}
	var trailers []Trailer
	for _, record := range records(out) {
		commit, value, _ := strings.Cut(record, " ")
		trailers = append(trailers, Trailer{commit, value})
	}
	return trailers, nil
}

// LastChange finds the commit that last changed path, or "".
func (r Repo) LastChange(ctx context.Context, tip, path string) (string, error) {
	return r.line(ctx, "rev-list", "-1", tip, "--", path)
}
