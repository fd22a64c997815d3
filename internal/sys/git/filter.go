package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// filterTimeout ends a filter that waits for something, such as a passphrase.
const filterTimeout = time.Minute

var errFilterHangs = errors.New("the filter gave no answer in a minute")

// Filter is a filter driver that an attribute names. The zero Filter is none.
type Filter struct {
	Name string
	// Cleans and Smudges say which of its commands this clone has configured.
	Cleans, Smudges bool
}

// Filters maps each of paths to the filter that the working copy's attributes give it.
func (r Repo) Filters(ctx context.Context, paths []string) (map[string]Filter, error) {
	names, err := r.filterNames(ctx, paths)
	if err != nil {
		return nil, err
	}
	var keys []string
	filters := make(map[string]Filter, len(names))
	for file, name := range names {
		if name != "" && keys == nil {
			out, err := r.run(ctx, nil, "config", "-z", "--name-only", "--list")
			if err != nil {
				return nil, err
			}
			keys = records(out)
		}
		has := func(command string) bool { return slices.Contains(keys, "filter."+name+"."+command) }
		both := has("process")
		filters[file] = Filter{Name: name, Cleans: both || has("clean"), Smudges: both || has("smudge")}
	}
	return filters, nil
}

// filterNames has an entry for each path, which is empty if it has no filter.
func (r Repo) filterNames(ctx context.Context, paths []string) (map[string]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	// Clean and WorkingContent read no attributes from the index, so neither may this.
	r.Env = slices.Concat(r.Env, []string{"GIT_INDEX_FILE="})
	request := strings.NewReader(strings.Join(paths, "\x00") + "\x00")
	out, err := r.run(ctx, request, unattended("check-attr", "-z", "--stdin", "filter")...)
	if err != nil {
		return nil, err
	}
	names := make(map[string]string, len(paths))
	for answer := range slices.Chunk(records(out), 3) { // path, attribute, value
		file, value := answer[0], answer[len(answer)-1]
		if value == "unspecified" || value == "unset" || value == "set" {
			value = ""
		}
		names[file] = value
	}
	return names, nil
}

// FilterNamesAt maps paths to the filters that they have by a commit's
// .gitattributes files above folders. It is nil if there is no such file.
func (r Repo) FilterNamesAt(
	ctx context.Context, reader *Reader, gitDir, commit string, folders, paths []string,
) (map[string]string, error) {
	files, err := attributeFiles(reader, commit, folders)
	if err != nil || len(files) == 0 {
		return nil, err
	}
	// Only git 2.40 can be asked about a commit, so the files get a working copy of their own.
	scratch, err := os.MkdirTemp("", "drover-attributes")
	if err != nil {
		return nil, fmt.Errorf("copy the committed attributes: %w", err)
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	for name, data := range files {
		if !filepath.IsLocal(name) {
			continue
		}
		file := filepath.Join(scratch, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			return nil, fmt.Errorf("copy the committed attributes: %w", err)
		}
		if err := os.WriteFile(file, data, 0o600); err != nil {
			return nil, fmt.Errorf("copy the committed attributes: %w", err)
		}
	}
	r.Dir = scratch
	r.Env = slices.Concat(r.Env, []string{"GIT_DIR=" + gitDir, "GIT_WORK_TREE=" + scratch})
	return r.filterNames(ctx, paths)
}

func attributeFiles(reader *Reader, commit string, folders []string) (map[string][]byte, error) {
	const name = ".gitattributes"
	files := map[string][]byte{}
	subfolders := map[string]map[string]string{} // so that a large folder is read once
	for _, folder := range folders {
		dir, tree := ".", commit+"^{tree}"
		for part := range strings.SplitSeq(folder, "/") {
			if subfolders[dir] == nil {
				data, found, err := reader.File(tree + ":" + name)
				if err != nil {
					return nil, err
				}
				if found {
					files[path.Join(dir, name)] = data
				}
				if subfolders[dir], err = reader.Subfolders(tree); err != nil {
					return nil, err
				}
			}
			tree = subfolders[dir][part]
			dir = path.Join(dir, part)
			if tree == "" {
				break
			}
		}
	}
	return files, nil
}

// Clean stores data as `git add` would for a file at path, and returns the blob.
// Unlike that, it fails whenever the file's filter does.
func (r Repo) Clean(ctx context.Context, filter Filter, path string, data []byte) (oid string, err error) {
	args := []string{"-c", "core.safecrlf=false", "-c", "core.fsync=loose-object", "hash-object", "-w", "--stdin"}
	out, err := r.filtered(ctx, filter, data, append(args, "--path="+path)...)
	return strings.TrimSpace(string(out)), err
}

// WorkingContent is what git would write to the working copy for a blob at path.
// Given the file's filter, it fails whenever that does.
func (r Repo) WorkingContent(ctx context.Context, filter Filter, path, blob string) ([]byte, error) {
	if !filter.Smudges {
		filter = Filter{}
	}
	return r.filtered(ctx, filter, nil, "cat-file", "--filters", "--path="+path, blob)
}

// filtered runs a command that may run the user's filters, and makes one of them required.
func (r Repo) filtered(ctx context.Context, required Filter, stdin []byte, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, filterTimeout, errFilterHangs)
	defer cancel()
	r.Hold = nil // a filter may start a key agent, which would keep our locks
	if required.Name != "" {
		// Unlike -c, this allows "=" in a name.
		args = slices.Insert(args, 0, fmt.Sprintf("--config-env=filter.%s.required=DROVER_GIT_TRUE", required.Name))
		r.Env = slices.Concat(r.Env, []string{"DROVER_GIT_TRUE=true"})
	}
	return r.run(ctx, bytes.NewReader(stdin), args...)
}
