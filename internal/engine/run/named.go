package run

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/workspace/config"
	"github.com/drover-cli/drover/internal/workspace/source"
)

// pathWord matches what may be a path in a prompt.
var pathWord = regexp.MustCompile(`[\pL\pN_./-]+`)

// largestGuide bounds the files that are searched for the names of others. A larger one is data.
const largestGuide = 256 << 10

// namedFiles are the files of a worktree that a worker is told of, directly or by another of them.
type namedFiles struct {
	method   model.Method
	worktree string
	seen     map[string]bool
	// made has a digest of each file or folder that the run has added to the worktree.
	made map[string]string
	// unpinned has a digest of each committed file that the method's own digests leave out.
	unpinned map[string]string
	// texts are the contents of the committed ones.
	texts []string
}

// findNamed follows the names in an agent's prose, and in its commands, through the worktree of a run of m.
func findNamed(prose, commands []string, m model.Method, worktree string) (namedFiles, error) {
	named := namedFiles{
		method: m, worktree: worktree,
		seen: map[string]bool{}, made: map[string]string{}, unpinned: map[string]string{},
	}
	if err := named.follow(prose, true); err != nil {
		return named, err
	}
	// What a command uses of the rest is install's work, which may differ in every worktree, as a venv does.
	err := named.follow(commands, false)
	return named, err
}

func (n *namedFiles) follow(texts []string, withMade bool) error {
	for queue := pathsIn(strings.Join(texts, "\n"), n.method.Folder); len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		if n.seen[name] {
			continue
		}
		n.seen[name] = true
		text, err := n.add(name, withMade)
		if err != nil {
			return fmt.Errorf("read %s, which a worker is told of: %w", name, err)
		}
		queue = append(queue, pathsIn(text, n.method.Folder, filepath.Dir(name))...)
	}
	return nil
}

// add takes in a path, if the worktree has it, and returns its text if that may name others.
func (n *namedFiles) add(name string, withMade bool) (text string, err error) {
	path := filepath.Join(n.worktree, name)
	info, statErr := os.Stat(path)
	committed := statErr == nil && durable.Exists(filepath.Join(n.method.Snapshot, name))
	switch {
	case statErr != nil || !committed && !withMade:
		return "", nil
	case info.IsDir() && !committed:
		n.made[name], err = source.Digest(path)
		return "", err
	case !info.Mode().IsRegular():
		return "", nil
	case !committed:
		n.made[name], err = durable.Digest(path)
		return "", err
	case name == config.FileName:
		// The settings that bear on an answer are in its key.
		return "", nil
	}
	if filepath.Dir(name) == "." || filepath.Ext(name) == ".star" {
		n.unpinned[name], err = durable.Digest(path)
	}
	if err != nil || info.Size() > largestGuide {
		return "", err
	}
	data, err := os.ReadFile(path)
	n.texts = append(n.texts, string(data))
	return string(data), err
}

// pathsIn lists each word of text as a path from the worktree's root, and from each of the folders.
func pathsIn(text string, folders ...string) []string {
	var paths []string
	for _, word := range pathWord.FindAllString(text, -1) {
		// A sentence's full stop is no part of the name, nor is the worktree's variable.
		word = strings.TrimRight(word, ".")
		word = strings.TrimPrefix(word, "DROVER_WORKTREE")
		word = strings.TrimLeft(word, "/")
		for _, folder := range append([]string{"."}, folders...) {
			name := filepath.Join(folder, word)
			if filepath.IsLocal(name) && !strings.HasPrefix(name+"/", ".git/") {
				paths = append(paths, name)
			}
		}
	}
	return paths
}
