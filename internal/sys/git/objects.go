package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// The modes of a tree entry.
const (
	ModeFile       = "100644"
	ModeExecutable = "100755"
	ModeSymlink    = "120000"
	ModeSubmodule  = "160000"
)

// TreeEntry is a file, link or submodule in a commit.
type TreeEntry struct {
	Mode string
	OID  string
	// Path is relative to the repository's root.
	Path string
}

// ListTree lists everything in a commit or tree, or only what is at or under the given paths.
func (r Repo) ListTree(ctx context.Context, tree string, paths ...string) ([]TreeEntry, error) {
	out, err := r.run(ctx, nil, append([]string{"ls-tree", "-r", "-z", "--full-tree", "--end-of-options", tree}, paths...)...)
	if err != nil {
		return nil, err
	}
	lines := records(out)
	entries := make([]TreeEntry, len(lines))
	for i, line := range lines {
		meta, path, _ := strings.Cut(line, "\t")
		mode, meta, _ := strings.Cut(meta, " ")
		_, oid, _ := strings.Cut(meta, " ")
		entries[i] = TreeEntry{Mode: mode, OID: oid, Path: path}
	}
	return entries, nil
}

// Object is one answer of ReadObjects.
type Object struct {
	// Missing is set, and nothing else, if the name stands for no object.
	Missing bool
	OID     string
	Type    string
	Size    int64
	// Content is valid only during the call that receives it, and need not be read.
	Content io.Reader
}

// ReadObjects streams the named objects (ids, or "commit:path") through one
// process, calling each with the position of the name.
func (r Repo) ReadObjects(ctx context.Context, names []string, each func(i int, object Object) error) error {
	if len(names) == 0 {
		return nil
	}
	request := strings.Join(names, "\n") + "\n"
	if strings.Count(request, "\n") != len(names) {
		return errors.New("git cat-file: an object's name has a line break")
	}
	var stderr strings.Builder
	cmd := r.command(ctx, "cat-file", "--batch", "--buffer")
	cmd.Stdin, cmd.Stderr = strings.NewReader(request), &stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("run git: %w", err)
	}
	err = readBatch(bufio.NewReaderSize(stdout, 64<<10), len(names), each)
	_ = stdout.Close() // ends git if each gave up early
	_ = cmd.Wait()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case cmd.ProcessState.ExitCode() > 0:
		return &Error{Args: cmd.Args[1:], Code: cmd.ProcessState.ExitCode(), Stderr: strings.TrimSpace(stderr.String())}
	}
	return err
}

func readBatch(batch *bufio.Reader, count int, each func(int, Object) error) error {
	for i := range count {
		header, err := batch.ReadString('\n')
		if err != nil {
			return fmt.Errorf("git cat-file: %w", err)
		}
		if strings.HasSuffix(header, " missing\n") {
			if err := each(i, Object{Missing: true}); err != nil {
				return err
			}
			continue
		}
		fields := strings.Fields(header)
		if len(fields) != 3 {
			return fmt.Errorf("git cat-file: %s", strings.TrimSpace(header))
		}
		size, err := strconv.ParseInt(fields[2], 10, 64)
		if err != nil {
			return fmt.Errorf("git cat-file: %s", strings.TrimSpace(header))
		}
		content := &io.LimitedReader{R: batch, N: size}
		if err := each(i, Object{OID: fields[0], Type: fields[1], Size: size, Content: content}); err != nil {
			return err
		}
		if _, err := batch.Discard(int(content.N) + 1); err != nil {
			return fmt.Errorf("git cat-file: %w", err)
		}
	}
	return nil
}

// ResolveCommits gives the commit that each revision names, or "" where there is none.
func (r Repo) ResolveCommits(ctx context.Context, revisions ...string) ([]string, error) {
	names := make([]string, len(revisions))
	for i, revision := range revisions {
		names[i] = revision + "^{commit}"
	}
	commits := make([]string, len(revisions))
	return commits, r.ReadObjects(ctx, names, func(i int, object Object) error {
		commits[i] = object.OID
		return nil
	})
}
