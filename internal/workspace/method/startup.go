package method

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/sys/durable"
)

// isStartup reports whether an agent CLI would load the file at this path on
// its own: instructions, settings, skills or hooks. The names are part of the
// definition of a method's digest.
func isStartup(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		switch part {
		case "AGENTS.md", "AGENTS.MD", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.MD", "CLAUDE.local.md", ".mcp.json",
			".claude", ".codex", ".agents", ".pi":
			return true
		}
	}
	return false
}

// isGenerated reports whether an untracked path was put there by a tool, not by
// the user. Packages ship startup files that nobody could be asked to commit.
func isGenerated(name string) bool {
	parts := strings.Split(name, "/")
	for i, part := range parts {
		switch part {
		case "node_modules", "site-packages", ".venv", "__pycache__", ".DS_Store":
			return true
		case "vendor", "bower_components", ".terraform", ".cache":
			// A skill may have any name.
			if !slices.ContainsFunc(parts[:i], isStartup) {
				return true
			}
		case "worktrees":
			if i > 0 && parts[i-1] == ".claude" {
				return true
			}
		}
	}
	return false
}

// findStartup lists the startup files at or under an untracked path of root. It
// passes over what is generated, caches, other repositories and what skip names.
func findStartup(root, name string, isDir bool, skip func(string) bool) []string {
	if isGenerated(name) || skip(name) {
		return nil
	}
	if !isDir {
		if isStartup(name) {
			return []string{name}
		}
		return nil
	}
	dir := filepath.Join(root, name)
	if durable.Exists(filepath.Join(dir, ".git")) || durable.Exists(filepath.Join(dir, "CACHEDIR.TAG")) {
		if isStartup(name) {
			return []string{name + "/"}
		}
		return nil
	}
	var found []string
	entries, _ := os.ReadDir(dir) // what the user cannot read, no agent of theirs loads
	for _, entry := range entries {
		found = append(found, findStartup(root, path.Join(name, entry.Name()), entry.IsDir(), skip)...)
	}
	return found
}
