// Package lease holds flock locks. The kernel frees one when its last holder
// dies, which makes it the only evidence of life that drover trusts.
package lease

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// ErrHeld means that another holder has the lock.
var ErrHeld = errors.New("held by another process")

// Lease is a held lock.
type Lease struct{ file *os.File }

// Try takes the lock at path exclusively or returns ErrHeld. It is for locks
// that nobody takes with Share.
func Try(path string) (*Lease, error) {
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	if err := tryExclusive(file); err != nil {
		_ = file.Close()
		return nil, err
	}
	return &Lease{file}, nil
}

// tryExclusive locks file without waiting for another holder.
func tryExclusive(file *os.File) error {
	for {
		err := flock(file, unix.LOCK_EX|unix.LOCK_NB)
		if !errors.Is(err, ErrHeld) {
			return err
		}
		// Held probes with a shared lock. If we can share it too, only a
		// probe was in the way.
		if err := flock(file, unix.LOCK_SH|unix.LOCK_NB); err != nil {
			return err
		}
		_ = flock(file, unix.LOCK_UN)
		runtime.Gosched()
	}
}

// Wait takes the lock at path exclusively, however long that takes.
func Wait(ctx context.Context, path string) (*Lease, error) { return wait(ctx, path, unix.LOCK_EX) }

// Share takes the lock at path together with any number of other sharers.
func Share(ctx context.Context, path string) (*Lease, error) { return wait(ctx, path, unix.LOCK_SH) }

// AwaitFree returns once nobody holds or shares the lock at path.
func AwaitFree(ctx context.Context, path string) error {
	held, err := Wait(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	held.Release()
	return nil
}

// Held reports whether someone holds the lock at path exclusively. It creates
// nothing and never makes Try fail.
func Held(path string) bool { return blocked(path, unix.LOCK_SH) }

// Shared reports whether anyone holds or shares the lock at path.
func Shared(path string) bool { return blocked(path, unix.LOCK_EX) }

// Inherit takes over the lock that the parent passed as descriptor fd, and
// keeps it from this process's own children.
func Inherit(fd int) *Lease {
	unix.CloseOnExec(fd)
	return &Lease{os.NewFile(uintptr(fd), "lease")}
}

// File is the descriptor to give a child process that is to hold the lock too.
func (l *Lease) File() *os.File { return l.file }

// Release frees the lock, also for any child that was given File.
func (l *Lease) Release() {
	_ = flock(l.file, unix.LOCK_UN)
	l.Leave()
}

// Leave gives up this process's hold. The lock lasts while a child has File.
func (l *Lease) Leave() { _ = l.file.Close() }

func wait(ctx context.Context, path string, how int) (*Lease, error) {
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	err = flock(file, how|unix.LOCK_NB)
	if errors.Is(err, ErrHeld) {
		slog.Debug("waiting for a lock", "path", path)
		taken := make(chan error, 1)
		go func() { taken <- flock(file, how) }()
		select {
		case err = <-taken:
		case <-ctx.Done():
			// A blocked flock cannot be interrupted; drop the lock when it comes.
			go func() {
				<-taken //nolint:errcheck // Whether or not the lock came, closing the file drops it.
				_ = file.Close()
			}()
			return nil, context.Cause(ctx)
		}
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return &Lease{file}, nil
}

func blocked(path string, how int) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	probe := Lease{file}
	defer probe.Release()
	return errors.Is(flock(file, how|unix.LOCK_NB), ErrHeld)
}

func open(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("take a lock: %w", err)
	}
	return file, nil
}

func flock(file *os.File, how int) error {
	for {
		err := unix.Flock(int(file.Fd()), how)
		switch {
		case err == nil:
			return nil
		case errors.Is(err, unix.EWOULDBLOCK):
			return ErrHeld
		case !errors.Is(err, unix.EINTR):
			return &fs.PathError{Op: "lock", Path: file.Name(), Err: err}
		}
	}
}
