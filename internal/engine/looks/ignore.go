package looks

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxSifted is the number of paths up to which it pays to ask which ignore rules concern them.
const maxSifted = 500

// ignoreFiles are those that ripgrep or fd obeys.
var ignoreFiles = []string{".fdignore", ".gitignore", ".ignore", ".rgignore"}

// describeIgnores writes the rules that may hide or show any of the hits, which are paths below root.
// A scan obeys none, so its hits and these rules together decide what a tool finds.
func describeIgnores(root string, hits []string, to io.Writer) error {
	paths, folders := map[string]bool{}, map[string]bool{}
	for _, path := range hits {
		for ; path != root && !paths[path]; path = filepath.Dir(path) {
			paths[path] = true
			folders[filepath.Dir(path)] = true
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		for _, name := range ignoreFiles {
			file := filepath.Join(folder, name)
			content, err := os.ReadFile(file)
			if isMissing(err) {
				continue
			}
			if err != nil {
				return errors.Join(errDoubt, err)
			}
			sift := len(paths) <= maxSifted && utf8.Valid(content)
			for rule := range strings.Lines(string(content)) {
				if !sift || concerns(rule, paths) {
					fmt.Fprintf(to, "%q %q\n", strings.TrimPrefix(file, root), strings.TrimSuffix(rule, "\n"))
				}
			}
		}
	}
	return nil
}

func concerns(rule string, paths map[string]bool) bool {
	rule = strings.TrimRight(strings.TrimPrefix(rule, "\uFEFF"), " \t\r\n")
	if rule == "" || rule[0] == '#' {
		return false
	}
	matches := compileGlob(strings.TrimPrefix(rule, "!"))
	for path := range paths {
		if matches(path) {
			return true
		}
	}
	return false
}
