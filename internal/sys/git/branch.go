package git

import (
	"context"
	"errors"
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
	_, err := r.run(ctx, nil, unattended("-c", "core.filesRefLockTimeout=1000", "update-ref", "-m", reason, BranchRef(branch), to, from)...)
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
			return err
		}
	}
	return nil
}

// Stamp is a commit and the value of one of its trailers.
type Stamp struct{ Commit, Value string }

// Stamps lists the commits that tip has, newest first.
func (r Repo) Stamps(ctx context.Context, trailer, tip string) ([]Stamp, error) {
	return r.stamps(ctx, trailer, tip, "--")
}

// LastStamp finds the commit that last changed path.
func (r Repo) LastStamp(ctx context.Context, trailer, tip, path string) (Stamp, error) {
	stamps, err := r.stamps(ctx, trailer, "-1", "--no-follow", tip, "--", path)
	if len(stamps) == 0 {
		return Stamp{}, err
	}
	return stamps[0], nil
}

func (r Repo) stamps(ctx context.Context, trailer string, args ...string) ([]Stamp, error) {
	format := "--format=%H %(trailers:key=" + trailer + ",valueonly,separator=%x20)"
	out, err := r.run(ctx, nil, append([]string{"log", "-z", "--no-show-signature", format}, args...)...)
	if err != nil {
		return nil, err
	}
	var stamps []Stamp
	for _, record := range records(out) {
		commit, value, _ := strings.Cut(record, " ")
		stamps = append(stamps, Stamp{commit, value})
	}
	return stamps, nil
}
