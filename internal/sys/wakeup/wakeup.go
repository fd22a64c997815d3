// Package wakeup wakes a waiting process without polling and without knowing its
// PID. A signal carries no information and may find nobody listening: write the
// record first, then signal; listen first, then read the record.
package wakeup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Listener is a named pipe with one listener.
type Listener struct {
	// Signals receives after one or more calls of Signal.
	Signals <-chan struct{}
	pipe    *os.File
}

// Listen makes a named pipe at path, taking over one that a dead listener left.
func Listen(path string) (*Listener, error) {
	if err := unix.Mkfifo(path, 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, &fs.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	// Holding the write end too keeps reads from seeing EOF between signals.
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, fmt.Errorf("listen for wakeups: %w", err)
	}
	signals := make(chan struct{}, 1)
	go forward(pipe, signals)
	return &Listener{Signals: signals, pipe: pipe}, nil
}

// forward turns the bytes that arrive into at most one pending signal, until the pipe is closed.
func forward(pipe *os.File, signals chan<- struct{}) {
	buffer := make([]byte, 64)
	for {
		if _, err := pipe.Read(buffer); err != nil {
			return
		}
		select {
		case signals <- struct{}{}:
		default:
		}
	}
}

// Close stops listening and removes the pipe.
func (l *Listener) Close() {
	_ = os.Remove(l.pipe.Name())
	_ = l.pipe.Close()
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

// HasListener reports whether the pipe at path has a listener, without waking it.
// In doubt it says yes: only a missing pipe, or one without a reader, counts as no.
func HasListener(path string) bool {
	fd, err := open(path)
	if err != nil {
		return !errors.Is(err, unix.ENXIO) && !errors.Is(err, unix.ENOENT)
	}
	_ = unix.Close(fd)
	return true
}

func open(path string) (int, error) {
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return fd, nil
}

// SignalAll wakes the listener of every pipe in dir.
func SignalAll(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type() == fs.ModeNamedPipe {
			Signal(filepath.Join(dir, entry.Name()))
		}
	}
}
