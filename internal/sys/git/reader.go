package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
)

// Reader answers questions about objects through one long-lived process, for
// callers whose next question depends on the last answer. It is safe for
// concurrent use.
type Reader struct {
	ctx     context.Context
	mu      sync.Mutex
	cmd     *exec.Cmd
	stdin   io.WriteCloser
	stdout  io.ReadCloser
	answers *bufio.Reader
	stderr  strings.Builder
	ended   error
}

// OpenReader starts a Reader that lasts until Close or the end of ctx.
func (r Repo) OpenReader(ctx context.Context) (*Reader, error) {
	reader := &Reader{ctx: ctx, cmd: r.command(ctx, "cat-file", "--batch")}
	reader.cmd.Stderr = &reader.stderr
	var err error
	if reader.stdin, err = reader.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if reader.stdout, err = reader.cmd.StdoutPipe(); err != nil {
		return nil, err
	}
	if err = reader.cmd.Start(); err != nil {
		return nil, fmt.Errorf("run git: %w", err)
	}
	reader.answers = bufio.NewReaderSize(reader.stdout, 64<<10)
	return reader, nil
}

// Resolve returns the id that name stands for, or "" if there is none.
func (r *Reader) Resolve(name string) (string, error) {
	object, _, err := r.read(name)
	return object.OID, err
}

func (r *Reader) read(name string) (object Object, data []byte, err error) {
	if strings.Contains(name, "\n") {
		return Object{}, nil, errors.New("git cat-file: an object's name has a line break")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended != nil {
		return Object{}, nil, r.ended
	}
	if _, err = io.WriteString(r.stdin, name+"\n"); err == nil {
		err = readBatch(r.answers, 1, func(_ int, answer Object) error {
			object = answer
			data, err = answer.Bytes()
			return err
		})
	}
	if err != nil {
		return Object{}, nil, r.end(err)
	}
	return object, data, nil
}

// Bytes reads the whole content; that of a missing object is nil.
func (o Object) Bytes() ([]byte, error) {
	if o.Missing {
		return nil, nil
	}
	data := make([]byte, o.Size)
	_, err := io.ReadFull(o.Content, data)
	return data, err
}

// Content reads an object that must exist.
func (r *Reader) Content(name string) ([]byte, error) {
	object, data, err := r.read(name)
	if object.Missing {
		return nil, fmt.Errorf("the repository lacks the object %s; check it with `git fsck`", name)
	}
	return data, err
}

// File reads "tree:path". found is false if no file is there.
func (r *Reader) File(name string) (data []byte, found bool, err error) {
	object, data, err := r.read(name)
	if object.Type != "blob" {
		return nil, false, err
	}
	return data, true, nil
}

// Close ends the process.
func (r *Reader) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended == nil {
		_ = r.end(errors.New("git cat-file: already closed"))
	}
}

func (r *Reader) end(cause error) error {
	_, _ = r.stdin.Close(), r.stdout.Close()
	_ = r.cmd.Wait()
	switch code := r.cmd.ProcessState.ExitCode(); {
	case r.ctx.Err() != nil:
		cause = context.Cause(r.ctx)
	case code > 0:
		cause = &Error{Args: r.cmd.Args[1:], Code: code, Stderr: strings.TrimSpace(r.stderr.String())}
	}
	r.ended = cause
	return cause
}
