package method

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/git"
)

// Checkout makes dir, which must not exist, a copy of the snapshot. It syncs
// nothing: Verify finds a copy that a crash has damaged.
func Checkout(m model.Method, dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return fmt.Errorf("make the worktree: %w", err)
	}
	crash.Point("before checkout")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return fmt.Errorf("make the worktree: %w", err)
	}
	if err := os.CopyFS(dir, os.DirFS(m.Snapshot)); err != nil {
		removeErr := os.RemoveAll(dir)
		return errors.Join(fmt.Errorf("copy the method's snapshot %s: %w", m.Snapshot, err), removeErr)
	}
	crash.Point("after checkout")
	return nil
}

// Mismatch is a worktree that is not what the method's commit has.
type Mismatch struct {
	Dir                     string
	Changed, Missing, Added []string
}

func (e *Mismatch) Error() string {
	text := fmt.Sprintf("the worktree %s does not match the method's commit", e.Dir)
	list := func(what string, names []string) {
		if len(names) > 0 {
			text += fmt.Sprintf("; %s: %s", what, some(names))
		}
	}
	list("changed", e.Changed)
	list("missing", e.Missing)
	list("added", e.Added)
	return text
}

// some lists enough of the names to act on.
func some(names []string) string {
	const shown = 10
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// Verify returns a *Mismatch if a pinned file in the worktree has changed, or a
// file was added that would change what an agent or the workflow does.
func Verify(m model.Method, dir string) error {
	files, err := readManifest(m.Snapshot)
	if err != nil {
		return err
	}
	return files.verify(dir, m)
}

func (files manifest) verify(dir string, m model.Method) error {
	// Going down from the root meets a folder that became a link before anything behind it.
	pending := map[string]pinnedFile{}
	folders := map[string]bool{}
	for _, file := range files {
		pending[file.Path] = file
		for folder := path.Dir(file.Path); folder != "." && !folders[folder]; folder = path.Dir(folder) {
			folders[folder] = true
		}
	}
	found := &Mismatch{Dir: dir}
	buffer := make([]byte, 32<<10)
	for queue := []string{"."}; len(queue) > 0; queue = queue[1:] {
		entries, err := os.ReadDir(filepath.Join(dir, queue[0]))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("verify the method's files: %w", err)
		}
		for _, entry := range entries {
			name := path.Join(queue[0], entry.Name())
			if want, pinned := pending[name]; pinned {
				delete(pending, name)
				got, err := describeFile(dir, name, entry.Type(), buffer)
				if err != nil {
					return fmt.Errorf("verify the method's files: %w", err)
				}
				if got != want {
					found.Changed = append(found.Changed, name)
				}
			} else if folders[name] && entry.IsDir() {
				queue = append(queue, name)
			} else {
				found.Added = append(found.Added, forbiddenAdditions(m, dir, name, entry.IsDir())...)
			}
		}
	}
	for _, file := range files {
		if _, missing := pending[file.Path]; missing {
			found.Missing = append(found.Missing, file.Path)
		}
	}
	if len(found.Changed)+len(found.Missing)+len(found.Added) > 0 {
		return found
	}
	return nil
}

// forbiddenAdditions lists the files at or under an added path that would change what an agent or the workflow does.
func forbiddenAdditions(m model.Method, dir, name string, isDir bool) []string {
	if path.Dir(name) == m.Folder && slices.Contains([]string{workflowFile, promptFile, schemaFile}, path.Base(name)) {
		return []string{name}
	}
	// The install command may make folders of packages, and what those hold is not searched.
	enter := isDir && len(m.Install) == 0 && !isStartup(name)
	return findStartup(dir, name, enter, func(string) bool { return false })
}

// describeFile gives a file as a manifest would have it.
func describeFile(dir, name string, kind fs.FileMode, buffer []byte) (pinnedFile, error) {
	described := pinnedFile{Path: name}
	hash := sha256.New()
	switch {
	case kind == fs.ModeSymlink:
		target, err := os.Readlink(filepath.Join(dir, name))
		if err != nil {
			return described, fmt.Errorf("hash a link: %w", err)
		}
		described.Mode = git.ModeSymlink
		hash.Write([]byte(target))
	case kind.IsRegular():
		file, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return described, fmt.Errorf("hash a file: %w", err)
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return described, fmt.Errorf("hash a file: %w", err)
		}
		described.Mode = git.ModeFile
		if info.Mode()&0o100 != 0 {
			described.Mode = git.ModeExecutable
		}
		// Hiding the file's WriteTo makes the copy use the buffer.
		if _, err := io.CopyBuffer(hash, struct{ io.Reader }{file}, buffer); err != nil {
			return described, fmt.Errorf("hash a file: %w", err)
		}
	}
	described.SHA256 = hex.EncodeToString(hash.Sum(nil))
	return described, nil
}

// Instructions is the text of the committed AGENTS.md and CLAUDE.md at the
// worktree's root and in the method's folder, with identical ones given once.
func Instructions(m model.Method, worktree string) (string, error) {
	var texts []string
	for _, folder := range slices.Compact([]string{"", m.Folder}) {
		for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
			if !durable.Exists(filepath.Join(m.Snapshot, folder, name)) {
				continue
			}
			text, err := readText(filepath.Join(worktree, folder, name))
			if err != nil {
				return "", err
			}
			if text != "" && !slices.Contains(texts, text) {
				texts = append(texts, text)
			}
		}
	}
	return strings.Join(texts, "\n\n"), nil
}

// AgentInstructions is the text of the agent's own instructions, if it has any.
func AgentInstructions(a model.Agent, worktree string) (string, error) {
	if a.Instructions == "" {
		return "", nil
	}
	return readText(filepath.Join(worktree, a.Instructions))
}

func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("read the instructions: %w", err)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", fmt.Errorf("decode the instructions in %s: %w", path, err)
	}
	return strings.TrimSpace(strings.ReplaceAll(string(data), "\r\n", "\n")), nil
}
