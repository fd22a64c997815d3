package git

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// exitFatal is git's status when it cannot go on.
const exitFatal = 128

// Object is one answer of a Reader.
type Object struct {
	// Missing is set, and nothing else, if the name stands for no object.
	Missing bool
	OID     string
	Type    string
	Size    int64
	// Content is valid only during the call that receives it, and need not be read.
	Content io.Reader
}

// Bytes reads the whole content; that of a missing object is nil.
func (o Object) Bytes() ([]byte, error) {
	if o.Missing {
		return nil, nil
	}
	data := make([]byte, o.Size)
	if _, err := io.ReadFull(o.Content, data); err != nil {
		return nil, fmt.Errorf("read object %s: %w", o.OID, err)
	}
	return data, nil
}

// Reader reads objects through one long-lived git cat-file. It is safe for concurrent use.
type Reader struct {
	ctx     context.Context
	mu      sync.Mutex
	cmd     *exec.Cmd
	stdin   io.WriteCloser
	stdout  io.ReadCloser
	answers *bufio.Reader
	stderr  strings.Builder
	// ended is why the process is gone.
	ended error
}

// OpenReader starts a Reader that lasts until Close or the end of ctx.
func (r Repo) OpenReader(ctx context.Context) (*Reader, error) {
	reader := &Reader{ctx: ctx, cmd: r.command(ctx, "cat-file", "--batch")}
	reader.cmd.Stderr = &reader.stderr
	var err error
	if reader.stdin, err = reader.cmd.StdinPipe(); err != nil {
		return nil, fmt.Errorf("run git: %w", err)
	}
	if reader.stdout, err = reader.cmd.StdoutPipe(); err != nil {
		return nil, fmt.Errorf("run git: %w", err)
	}
	if err := reader.cmd.Start(); err != nil {
		return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("run git: %w", err))
	}
	reader.answers = bufio.NewReaderSize(reader.stdout, 64<<10)
	return reader, nil
}

// Close ends the process.
func (r *Reader) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended != nil {
		return
	}
	r.stop()
	r.ended = errors.New("git cat-file: already closed")
}

func (r *Reader) stop() {
	_ = r.stdin.Close()
	_ = r.stdout.Close()
	_ = r.cmd.Wait()
}

// Each streams the named objects (ids, or "commit:path"), calling visit with the
// position of the name. visit must not use the reader. An error ends the reader.
func (r *Reader) Each(names []string, visit func(i int, object Object) error) error {
	if slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, "\n") }) {
		return errors.New("git cat-file: an object's name has a line break")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended != nil || len(names) == 0 {
		return r.ended
	}
	// Git stops reading while its answers wait, so both go on at once.
	var asking sync.WaitGroup
	defer asking.Wait()
	asking.Go(func() { _, _ = io.WriteString(r.stdin, strings.Join(names, "\n")+"\n") })
	for i := range names {
		if err := r.answer(func(object Object) error { return visit(i, object) }); err != nil {
			r.stop()
			r.ended = r.explain(err)
			return r.ended
		}
	}
	return nil
}

// errCutOff means that git ended before it had answered.
var errCutOff = errors.New("it ended early")

// answer reads the next answer: "OID TYPE SIZE" and the content, or "NAME missing".
func (r *Reader) answer(visit func(Object) error) error {
	header, err := r.answers.ReadString('\n')
	if err != nil {
		return errCutOff
	}
	if strings.HasSuffix(header, " missing\n") {
		return visit(Object{Missing: true})
	}
	fields := strings.Fields(header)
	if len(fields) != 3 {
		return r.failure(header)
	}
	size, err := strconv.ParseInt(fields[2], 10, 64)
	if err != nil {
		return r.failure(header)
	}
	content := &io.LimitedReader{R: r.answers, N: size}
	refusal := visit(Object{OID: fields[0], Type: fields[1], Size: size, Content: content})
	if refusal != nil && !errors.Is(refusal, io.EOF) && !errors.Is(refusal, io.ErrUnexpectedEOF) {
		return refusal
	}
	if _, err := r.answers.Discard(int(content.N) + 1); err != nil {
		return errCutOff
	}
	return refusal
}

// explain puts the real cause in place of err, once the process has ended.
func (r *Reader) explain(err error) error {
	switch {
	case r.ctx.Err() != nil:
		return context.Cause(r.ctx)
	case errors.Is(err, errCutOff):
		return r.failure(cmp.Or(strings.TrimSpace(r.stderr.String()), err.Error()))
	}
	return err
}

// failure is a fault of the repository, reported as git would.
func (r *Reader) failure(message string) error {
	return &Error{Args: r.cmd.Args[1:], Code: exitFatal, Stderr: strings.TrimSpace(message)}
}

func (r *Reader) read(name string) (object Object, data []byte, err error) {
	err = r.Each([]string{name}, func(_ int, answer Object) (err error) {
		object = answer
		data, err = answer.Bytes()
		return err
	})
	if err != nil {
		return Object{}, nil, err
	}
	return object, data, nil
}

// Resolve returns the id that name stands for, or "" if there is none.
func (r *Reader) Resolve(name string) (string, error) {
	object, _, err := r.read(name)
	return object.OID, err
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

// ReadObjects is Reader.Each for a caller that has one list of names.
func (r Repo) ReadObjects(ctx context.Context, names []string, visit func(i int, object Object) error) error {
	if len(names) == 0 {
		return nil
	}
	reader, err := r.OpenReader(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	return reader.Each(names, visit)
}

// ResolveCommits gives the commit that each revision names, or "" where there is none.
func (r Repo) ResolveCommits(ctx context.Context, revisions ...string) ([]string, error) {
	names := make([]string, len(revisions))
	for i, revision := range revisions {
		names[i] = revision + "^{commit}"
	}
	commits := make([]string, len(revisions))
	err := r.ReadObjects(ctx, names, func(i int, object Object) error {
		commits[i] = object.OID
		return nil
	})
	return commits, err
}
