package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/sys/durable"
)

// The functions here need the caller to hold drover's repository-wide lock,
// which shows that a Git lock made by drover has no living owner.

// lockPatience outlasts the moments for which editors and prompts lock the index.
const lockPatience = 2 * time.Second

const lockPoll = 5 * time.Millisecond

// ownLock is the target of the symbolic link that drover makes as index.lock.
// Git respects it like a file, and it is made and signed in one step, so that
// one left by a crash is known for certain.
const ownLock = "held-by-drover"

// LockedError means that someone else's Git lock is in the way.
type LockedError struct{ Path string }

func (e *LockedError) Error() string {
	return e.Path + " exists: let the git command that holds it finish, or remove the file if none is running"
}

// awaitUnlocked waits briefly for a lock to go.
func awaitUnlocked(ctx context.Context, path string) error {
	deadline := time.Now().Add(lockPatience)
	for {
		if _, err := os.Lstat(path); err != nil {
			return nil
		}
		if time.Now().After(deadline) {
			return &LockedError{path}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(lockPoll):
		}
	}
}

// AwaitBranch returns once the branch is not locked, or a *LockedError.
func AwaitBranch(ctx context.Context, commonDir, branch string) error {
	return awaitUnlocked(ctx, filepath.Join(commonDir, BranchRef(branch)+".lock"))
}

// AwaitHead returns once the checkout's HEAD is not locked, or a *LockedError.
func (c Checkout) AwaitHead(ctx context.Context) error {
	return awaitUnlocked(ctx, filepath.Join(c.GitDir, "HEAD.lock"))
}

func (c Checkout) indexLock() string { return c.indexFile() + ".lock" }

// LockedByDrover reports whether the index in a Git folder has drover's lock.
func LockedByDrover(gitDir string) bool {
	owner, _ := os.Readlink(Checkout{GitDir: gitDir}.indexLock())
	return owner == ownLock
}

// Tidy removes drover's draft of the index, and its lock.
func (c Checkout) Tidy() error {
	c.discardDraft()
	if !LockedByDrover(c.GitDir) {
		return nil
	}
	if err := os.Remove(c.indexLock()); err != nil {
		return fmt.Errorf("unlock the index: %w", err)
	}
	return nil
}

// UnlockBranch removes the locks of a MoveBranch to commit that was killed
// while it ran in gitDir. The branch's lock is known by the commit in it.
func UnlockBranch(commonDir, gitDir, branch, commit string) error {
	lock := filepath.Join(commonDir, BranchRef(branch)+".lock")
	if content, _ := os.ReadFile(lock); strings.TrimSpace(string(content)) != commit {
		return nil
	}
	// Git locks HEAD, and leaves that lock empty, only while it holds the lock
	// of the branch that HEAD names. That one is ours.
	head := filepath.Join(gitDir, "HEAD.lock")
	if readTrimmed(gitDir, "HEAD") == "ref: "+BranchRef(branch) && durable.Exists(head) && readTrimmed(head) == "" {
		if err := os.Remove(head); err != nil {
			return fmt.Errorf("unlock HEAD: %w", err)
		}
	}
	if err := os.Remove(lock); err != nil {
		return fmt.Errorf("unlock the branch %s: %w", branch, err)
	}
	return nil
}
