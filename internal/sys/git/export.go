package git

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
)

// maxExportEntries stops a small repository whose trees repeat each other from filling the disk.
const maxExportEntries = 2_000_000

// Exporter reads commits out of a repository through one process. Nothing is
// checked out, so no hook, filter or attribute has a say in the bytes.
type Exporter struct {
	ctx      context.Context
	cmd      *exec.Cmd
	requests io.WriteCloser
	pipe     io.Closer
	answers  *bufio.Reader
	stderr   strings.Builder
}

// OpenExporter starts reading the repository whose Git folder is gitDir. The caller must Close it.
func (r Repo) OpenExporter(ctx context.Context, gitDir string) (*Exporter, error) {
	// A partial clone must not reach for the network by its own configuration.
	r.Env = append(slices.Clip(r.Env), "GIT_DIR="+gitDir, "GIT_NO_REPLACE_OBJECTS=1", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
	e := &Exporter{ctx: ctx, cmd: r.command(ctx, "cat-file", "--batch")}
	e.cmd.Stderr = &e.stderr
	stdin, inErr := e.cmd.StdinPipe()
	stdout, outErr := e.cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr); err != nil {
		return nil, err
	}
	if err := e.cmd.Start(); err != nil {
		return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("run git: %w", err))
	}
	e.requests, e.pipe, e.answers = stdin, stdout, bufio.NewReaderSize(stdout, 64<<10)
	return e, nil
}

// Close ends the process.
func (e *Exporter) Close() {
	_ = e.requests.Close()
	_ = e.pipe.Close()
	_ = e.cmd.Wait()
}

// Commit gives the commit of a branch, a tag or a commit id, in that order of
// preference, or of HEAD for "". It gives "" if there is none.
func (e *Exporter) Commit(revision string) (commit string, err error) {
	names := []string{"refs/heads/" + revision, "refs/tags/" + revision, revision}
	if revision == "" {
		names = []string{"HEAD"}
	}
	for _, name := range names {
		err = e.read([]string{name + "^{commit}"}, func(_ int, object Object) error {
			commit = object.OID
			return nil
		})
		if commit != "" || err != nil {
			break
		}
	}
	return commit, err
}

// Export calls each for every file, link and submodule under a folder of a
// commit, with paths relative to that folder. A submodule has no content.
func (e *Exporter) Export(commit, folder string, each func(TreeEntry, io.Reader) error) error {
	level, total := []TreeEntry{{OID: commit + ":" + folder}}, 0
	for len(level) > 0 {
		names := make([]string, len(level))
		for i, entry := range level {
			names[i] = entry.OID
		}
		var next []TreeEntry
		err := e.read(names, func(i int, object Object) error {
			entry := level[i]
			switch {
			case entry.Mode != "" && object.Type == "blob":
				return each(entry, object.Content)
			case entry.Mode != "" || object.Type != "tree":
				return e.unsound(fmt.Sprintf("%q is not to be found in commit %s", path.Join(folder, entry.Path), commit))
			}
			children, err := e.parseTree(object, entry.Path)
			if total += len(children); total > maxExportEntries {
				return e.unsound(fmt.Sprintf("the commit has more than %d files and folders", maxExportEntries))
			}
			for _, child := range children {
				if child.Mode != ModeSubmodule {
					next = append(next, child)
				} else if err := each(child, nil); err != nil {
					return err
				}
			}
			return err
		})
		if err != nil {
			return err
		}
		level = next
	}
	return nil
}

// parseTree reads a raw tree, giving subtrees no mode. It refuses the names
// that a checkout would refuse, which only a crafted repository has.
func (e *Exporter) parseTree(tree Object, folder string) ([]TreeEntry, error) {
	data, err := io.ReadAll(tree.Content)
	if err != nil {
		return nil, err
	}
	var entries []TreeEntry
	for idBytes := len(tree.OID) / 2; len(data) > 0; {
		head, rest, _ := bytes.Cut(data, []byte{0})
		octal, name, _ := strings.Cut(string(head), " ")
		mode, err := strconv.ParseUint(octal, 8, 32)
		if err != nil || len(rest) < idBytes || name == "" || name == "." || name == ".." || strings.Contains(name, "/") || strings.EqualFold(name, ".git") {
			return nil, e.unsound(fmt.Sprintf("the commit has an invalid path: %q in %q", name, folder+"/"))
		}
		entries = append(entries, TreeEntry{Mode: canonicalMode(mode), OID: hex.EncodeToString(rest[:idBytes]), Path: path.Join(folder, name)})
		data = rest[idBytes:]
	}
	return entries, nil
}

func canonicalMode(mode uint64) string {
	switch mode & 0o170000 {
	case 0o040000:
		return ""
	case 0o120000:
		return ModeSymlink
	case 0o160000:
		return ModeSubmodule
	}
	if mode&0o100 != 0 {
		return ModeExecutable
	}
	return ModeFile
}

// read asks for objects and hands each answer over. After an error the exporter is closed.
func (e *Exporter) read(names []string, each func(int, Object) error) error {
	written := make(chan struct{})
	go func() { // git stops reading while its answers wait
		defer close(written)
		_, _ = io.WriteString(e.requests, strings.Join(names, "\n")+"\n")
	}()
	var refused error
	err := readBatch(e.answers, len(names), func(i int, object Object) error {
		refused = each(i, object)
		return refused
	})
	if err != nil {
		e.Close()
	}
	<-written
	switch {
	case e.ctx.Err() != nil:
		return context.Cause(e.ctx)
	case err == nil || refused != nil:
		return err
	case errors.Is(err, io.EOF):
		return e.unsound(cmp.Or(strings.TrimSpace(e.stderr.String()), "it ended early"))
	}
	return e.unsound(strings.TrimPrefix(err.Error(), "git cat-file: "))
}

func (e *Exporter) unsound(message string) error {
	return &Error{Args: e.cmd.Args[1:], Code: 128, Stderr: message}
}
