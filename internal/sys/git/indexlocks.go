package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/host"
)

// IndexLocks keeps the user's git from changing some checkouts.
//
// No command stages or commits without index.lock, but the lock alone is not
// enough. Commit, merge and reset read HEAD and the index before they take it,
// and write back what they read; they and switch move HEAD after they have let
// it go. So the locks are also kept until the commands that were under way have
// ended, whether done or turned away.
type IndexLocks struct {
	checkouts []Checkout
	locked    []Checkout
	cleaner   *exec.Cmd
	// lingering are the commands that outlasted lockPatience, in an editor perhaps.
	lingering map[int]bool
}

// racingCommands are the subcommands that act on HEAD or the index both inside and outside the lock.
var racingCommands = strings.Fields("am checkout cherry-pick commit merge pull rebase reset revert stash switch")

// NewIndexLocks returns, with nothing locked yet, at a pause between the user's
// commands if there is one soon. Locks that are taken then make fewer of them fail.
func NewIndexLocks(checkouts []Checkout) *IndexLocks {
	l := &IndexLocks{checkouts: checkouts, lingering: map[int]bool{}}
	deadline := time.Now().Add(lockPatience)
	for len(l.awaited()) > 0 && time.Now().Before(deadline) {
		l.AwaitCommands()
	}
	return l
}

// Lock locks all the indexes or none, and then returns a *LockedError. hold is
// drover's repository-wide lock. After success the caller calls Release.
func (l *IndexLocks) Lock(ctx context.Context, hold []*os.File) error {
	if err := l.startCleaner(hold); err != nil {
		return err
	}
	crash.Point("before lock index")
	for _, c := range l.checkouts {
		if err := c.lockIndex(ctx); err != nil {
			l.Release()
			return err
		}
		l.locked = append(l.locked, c)
	}
	l.AwaitCommands()
	return nil
}

// startCleaner starts a process that removes the locks if this one is killed,
// so that the user's git is not shut out. It inherits hold, so no other
// drover can have made the links that it finds.
func (l *IndexLocks) startCleaner(hold []*os.File) error {
	const script = `read -r line; for lock; do [ ! -L "$lock" ] || rm -f "$lock"; done`
	args := []string{"-c", script, "drover-unlock"}
	for _, c := range l.checkouts {
		args = append(args, c.indexLock())
	}
	l.cleaner = exec.Command("/bin/sh", args...)
	l.cleaner.ExtraFiles = hold
	l.cleaner.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if _, err := l.cleaner.StdinPipe(); err != nil {
		return fmt.Errorf("prepare to lock the index: %w", err)
	}
	if err := l.cleaner.Start(); err != nil {
		return fmt.Errorf("prepare to lock the index: %w", err)
	}
	return nil
}

func (c Checkout) lockIndex(ctx context.Context) error {
	for {
		if err := awaitUnlocked(ctx, c.indexLock()); err != nil {
			return err
		}
		err := os.Symlink(ownLock, c.indexLock())
		if err == nil {
			return nil
		}
		if !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("lock the index: %w", err)
		}
	}
}

// Covers reports whether a checkout is among those locked.
func (l *IndexLocks) Covers(c Checkout) bool {
	return slices.ContainsFunc(l.locked, func(locked Checkout) bool { return locked.GitDir == c.GitDir })
}

// AwaitCommands returns when the user's commands that are under way have ended, or linger.
func (l *IndexLocks) AwaitCommands() {
	deadline := time.Now().Add(lockPatience)
	waiting := l.awaited()
	for len(waiting) > 0 && time.Now().Before(deadline) {
		crash.Point("while awaiting git commands")
		time.Sleep(lockPoll)
		running := l.awaited()
		waiting = slices.DeleteFunc(waiting, func(pid int) bool { return !slices.Contains(running, pid) })
	}
	for _, pid := range waiting {
		l.lingering[pid] = true
	}
}

// Lingers reports whether a command that was waited for in vain still runs in a checkout.
func (l *IndexLocks) Lingers(c Checkout) bool {
	return slices.ContainsFunc(c.commands(), func(pid int) bool { return l.lingering[pid] })
}

func (l *IndexLocks) awaited() (pids []int) {
	for _, c := range l.checkouts {
		pids = append(pids, c.commands()...)
	}
	return slices.DeleteFunc(pids, func(pid int) bool { return l.lingering[pid] })
}

// commands lists the racing commands that run here. Git moves to the root before it reads anything.
func (c Checkout) commands() (pids []int) {
	isRacing := func(arg string) bool { return slices.Contains(racingCommands, arg) }
	for pid, args := range host.WorkingIn(c.Dir) {
		if filepath.Base(args[0]) == "git" && slices.ContainsFunc(args, isRacing) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Release unlocks, once no command is left that may have read an earlier index.
func (l *IndexLocks) Release() {
	if len(l.locked) > 0 {
		l.AwaitCommands()
	}
	crash.Point("before unlock index")
	for _, c := range l.locked {
		_ = c.Tidy() // what stays is tidied by the next round
	}
	_ = l.cleaner.Process.Kill()
	_ = l.cleaner.Wait()
}
