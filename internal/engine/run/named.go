package run

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/workspace/source"
)

// pathWord matches what may be a path in a prompt.
var pathWord = regexp.MustCompile(`[\pL\pN_./-]+`)

// madeFiles returns a digest of each file or folder that text names and that the run has added to its
// worktree, which began as a copy of snapshot. No digest of the method covers what its programs write.
func madeFiles(text, worktree, snapshot string) (map[string]string, error) {
	made := map[string]string{}
	seen := map[string]bool{}
	for _, word := range pathWord.FindAllString(text, -1) {
		// A sentence's full stop is no part of the name, nor is the worktree's variable.
		name := strings.TrimRight(word, ".")
		name = strings.TrimPrefix(name, "DROVER_WORKTREE")
		name = filepath.Clean(strings.TrimLeft(name, "/"))
		if seen[name] || !filepath.IsLocal(name) || strings.HasPrefix(name+"/", ".git/") {
			continue
		}
		seen[name] = true
		path := filepath.Join(worktree, name)
		info, err := os.Stat(path)
		if err != nil || durable.Exists(filepath.Join(snapshot, name)) {
			continue
		}
		switch {
		case info.IsDir():
			made[name], err = source.Digest(path)
		case info.Mode().IsRegular():
			made[name], err = durable.Digest(path)
		}
		if err != nil {
			return nil, fmt.Errorf("read %s, which a prompt names: %w", name, err)
		}
	}
	return made, nil
}
