// Package wakeup wakes a waiting process without polling and without knowing its
// PID. A ring carries no information and may find nobody listening: write the
// record first, then ring; listen first, then read the record.
package wakeup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Listener is a named pipe with one listener.
type Listener struct {
	// Signals receives after one or more rings.
	Signals <-chan struct{}
	pipe    *os.File
}

// Listen hangs a bell at path, taking over one that a dead listener left.
func Listen(path string) (*Listener, error) {
	if err := unix.Mkfifo(path, 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, &fs.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	// Holding the write end too keeps reads from seeing EOF between ringers.
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	rung := make(chan struct{}, 1)
	go func() {
		for rings := make([]byte, 64); ; {
			if _, err := pipe.Read(rings); err != nil {
				return
			}
			select {
			case rung <- struct{}{}:
			default:
			}
		}
	}()
	return &Listener{Signals: rung, pipe: pipe}, nil
}

// Close takes the bell down.
func (b *Listener) Close() {
	_ = os.Remove(b.pipe.Name())
	_ = b.pipe.Close()
}

// Signal wakes the listener at path, and reports whether there is one. It never blocks.
func Signal(path string) (heard bool) {
	fd, err := open(path)
	if err != nil {
		return false
	}
	_, _ = unix.Write(fd, []byte{0})
	_ = unix.Close(fd)
	return true
}

// HasListener reports whether the bell at path has a listener, without waking it.
// Only the kernel's word that there is none counts as no.
func HasListener(path string) bool {
	fd, err := open(path)
	if err != nil {
		return !errors.Is(err, unix.ENXIO) && !errors.Is(err, unix.ENOENT)
	}
	_ = unix.Close(fd)
	return true
}

func open(path string) (fd int, err error) {
	return unix.Open(path, unix.O_WRONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
}

// SignalAll rings every bell in dir.
func SignalAll(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type() == fs.ModeNamedPipe {
			Signal(filepath.Join(dir, entry.Name()))
		}
	}
}
