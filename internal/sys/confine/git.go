package confine

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// withoutDeniedGitSettings returns the environment, with git told to leave out those of the user's files that this
// process may not read. Git would fail on them, and granting them would give away the tokens that they can hold.
func withoutDeniedGitSettings() []string {
	home := os.Getenv("HOME")
	dir := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git")
	files := []string{filepath.Join(home, ".gitconfig"), filepath.Join(dir, "config")}
	if chosen := os.Getenv("GIT_CONFIG_GLOBAL"); chosen != "" {
		files = []string{chosen}
	}
	environ := os.Environ()
	if slices.ContainsFunc(files, denied) {
		environ = set(environ, "GIT_CONFIG_GLOBAL", os.DevNull)
	}
	if slices.ContainsFunc([]string{filepath.Join(dir, "ignore"), filepath.Join(dir, "attributes")}, denied) {
		overrides := os.Getenv("GIT_CONFIG_PARAMETERS") + " 'core.excludesFile=/dev/null' 'core.attributesFile=/dev/null'"
		environ = set(environ, "GIT_CONFIG_PARAMETERS", strings.TrimSpace(overrides))
	}
	return environ
}

func denied(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return errors.Is(err, fs.ErrPermission)
	}
	_ = file.Close()
	return false
}

func set(environ []string, name, value string) []string {
	environ = slices.DeleteFunc(environ, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	return append(environ, name+"="+value)
}
