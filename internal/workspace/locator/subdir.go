package locator

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/model/target"
)

// The fields that make a target of one folder of a repository. They stay among its params, for workflows and tables.
const (
	subdirField = "subdir"
	sharedField = "shared"
)

// narrowToSubdir makes t the part of its repository that the params name, if they name one.
// It gives those params one spelling.
func narrowToSubdir(t *target.Target, params map[string]string) error {
	subdirKey, sharedKey := keyOf(params, subdirField), keyOf(params, sharedField)
	subdir, err := cleanFolder(params[subdirKey])
	if err != nil {
		return fmt.Errorf("its subdir: %w", err)
	}
	if subdir == "." {
		return nil
	}
	if t.Kind == target.Documents {
		return errors.New("documents have no subdir: name the folder itself as the source")
	}
	shared, err := cleanShared(params[sharedKey])
	if err != nil {
		return fmt.Errorf("its shared folders: %w", err)
	}
	t.Part = target.Part{Subdir: subdir, Shared: shared}
	t.Identity = t.IdentityIn(t.Identity)
	t.Name = path.Base(subdir)
	params[subdirKey] = subdir
	if len(shared) > 0 {
		params[sharedKey] = strings.Join(shared, ";")
	}
	return nil
}

// keyOf finds a field, which JSON may spell in any case.
func keyOf(params map[string]string, field string) string {
	if _, found := params[field]; found {
		return field
	}
	for key := range params {
		if strings.EqualFold(key, field) {
			return key
		}
	}
	return field
}

// cleanShared reads a JSON array of paths, or paths with semicolons, commas or line ends between them.
func cleanShared(text string) ([]string, error) {
	var names []string
	if json.Unmarshal([]byte(text), &names) != nil {
		names = strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(";,\r\n", r) })
	}
	var shared []string
	for _, name := range names {
		clean, err := cleanFolder(name)
		if err != nil {
			return nil, err
		}
		if clean != "." {
			shared = append(shared, clean)
		}
	}
	slices.Sort(shared)
	return slices.Compact(shared), nil
}

// cleanFolder gives a path from a repository's root one spelling. That of the root is ".".
func cleanFolder(text string) (string, error) {
	text = trim(text)
	if err := checkText(text); err != nil {
		return "", err
	}
	parts := strings.Split(strings.ToLower(text), "/")
	if slices.Contains(parts, "..") || slices.Contains(parts, ".git") || strings.ContainsAny(text, `\*`) {
		return "", fmt.Errorf(`%.200q is no path in a repository: write one from its root, such as services/api, `+
			`with no "..", "*" or backslash`, Redact(text))
	}
	return path.Join(".", text), nil
}

// checkSubdir refuses a local target whose part is not on disk, unless it is read from a commit.
func checkSubdir(t target.Target) error {
	if t.Subdir == "" || t.Kind != target.Local || t.Revision != "" {
		return nil
	}
	if _, err := os.Stat(filepath.Join(t.Locator, "HEAD")); err == nil {
		return nil // a bare repository
	}
	for _, name := range t.Named() {
		if _, err := os.Lstat(filepath.Join(t.Locator, name)); err != nil {
			return fmt.Errorf("it has no %q: subdir and shared start at the repository's root", name)
		}
	}
	return nil
}

// folderAdvice shows the list for the folder that a forge's page is of, given what follows the repository
// in the page's path. It returns "" for any other page.
func folderAdvice(repository, page string) string {
	for _, lead := range []string{"/tree/", "/-/tree/", "/src/branch/", "/src/tag/", "/src/commit/", "/src/"} {
		rest, found := strings.CutPrefix(page, lead)
		if !found {
			continue
		}
		revision, folder, _ := strings.Cut(rest, "/")
		if folder == "" {
			return ""
		}
		return fmt.Sprintf("; for that folder alone, give `batch` a list with the header source,subdir,revision "+
			"and the row %s,%s,%s", repository, folder, revision)
	}
	return ""
}
