// Package locator turns what people type or list into targets with stable identities:
// repository addresses, paths and documents' URLs, one at a time or in a file.
package locator

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"

	"github.com/drover-cli/drover/internal/model/target"
)

const (
	documentsPrefix = "documents:"
	maxTextBytes    = 8192
)

// Options say how to read what the user wrote.
type Options struct {
	// Kind applies to targets that state none. Empty means by their shape.
	Kind target.Kind
	// Dir is where relative paths start.
	Dir string
	// Workspace is the workspace's root. Paths inside it get identities that hold in any clone.
	Workspace string
}

// ParseKind reads a kind as users spell it. The empty string is no kind.
func ParseKind(text string) (target.Kind, error) {
	switch strings.ToLower(trim(text)) {
	case "":
		return "", nil
	case "repository", "repo", "remote":
		return target.Repository, nil
	case "local", "path":
		return target.Local, nil
	case "documents", "document":
		return target.Documents, nil
	}
	return "", fmt.Errorf("unknown kind %q: use repository, local or documents", Redact(text))
}

// Identities returns the identities that a spelling could mean. No file need exist.
func Identities(text string, o Options) []string {
	return o.canonical().identities(trim(text))
}

func (o Options) identities(text string) []string {
	if checkText(text) != nil {
		return nil
	}
	var found []string
	add := func(t target.Target, err error) {
		if err == nil && !slices.Contains(found, t.Identity) {
			found = append(found, t.Identity)
		}
	}
	kinds := []target.Kind{target.Repository, target.Local, target.Documents}
	if kind, rest := o.cutPrefix(text); kind != "" {
		kinds = []target.Kind{kind}
		text = rest
	}
	for _, kind := range kinds {
		add(o.asKind(text, kind))
		if kind == target.Repository && !strings.Contains(text, "://") && strings.Contains(text, "/") {
			add(Remote("https://" + text)) // an identity has no scheme, and may have one path element
		}
	}
	return found
}

// canonical makes the folders absolute and free of links, once for a whole list.
func (o Options) canonical() Options {
	o.Dir = realPath(o.Dir)
	if o.Workspace != "" {
		o.Workspace = realPath(o.Workspace)
	}
	return o
}

// resolve makes the target that a source names, and checks that a path exists.
func (o Options) resolve(text string, kind target.Kind) (target.Target, error) {
	if err := checkText(text); err != nil {
		return target.Target{}, err
	}
	if stated, rest := o.cutPrefix(text); stated != "" {
		if kind != "" && kind != stated {
			return target.Target{}, fmt.Errorf("this names a target of kind %s, but the kind given is %s", stated, kind)
		}
		kind = stated
		text = rest
	}
	if kind == "" {
		guessed, err := o.kindOf(text)
		if err != nil {
			return target.Target{}, err
		}
		kind = guessed
	}
	t, err := o.asKind(text, kind)
	switch {
	case err != nil:
		return target.Target{}, err
	case kind == target.Repository && isExplicitPath(text):
		return t, checkPath(o.path(text), kind)
	case filepath.IsAbs(t.Locator):
		return t, checkPath(t.Locator, kind)
	}
	return t, nil
}

// kindOf tells a path from a locator, and refuses text that is both.
func (o Options) kindOf(text string) (target.Kind, error) {
	if isExplicitPath(text) {
		return target.Local, nil
	}
	if strings.Contains(text, "://") {
		return target.Repository, nil
	}
	_, pathErr := os.Lstat(filepath.Join(o.Dir, text))
	_, remoteErr := Remote(text)
	switch {
	case pathErr == nil && remoteErr == nil:
		return "", errors.New("this is both a local path and a repository locator: start it with ./ or with https://")
	case pathErr == nil:
		return target.Local, nil
	case errors.Is(remoteErr, errNotLocator):
		return "", fmt.Errorf("no such path in %s, and %w", o.Dir, remoteErr)
	}
	return target.Repository, nil
}

// asKind makes the target of one kind that text would name, whether or not it exists.
func (o Options) asKind(text string, kind target.Kind) (target.Target, error) {
	if kind == target.Repository {
		if isExplicitPath(text) {
			return remoteFile(o.path(text))
		}
		return Remote(text)
	}
	if !strings.Contains(text, "://") {
		return o.onDisk(o.path(text), kind), nil
	}
	address, err := parseURL(text)
	switch {
	case err != nil:
		return target.Target{}, err
	case address.Scheme == "file":
		file, err := filePath(address)
		return o.onDisk(file, kind), err
	case kind == target.Documents && isWeb(address):
		return documentURL(address)
	case kind == target.Documents:
		return target.Target{}, errors.New("a document is a file, a folder or an http(s) URL")
	}
	return target.Target{}, errors.New("a URL is not a local path: use the kind repository or documents")
}

func (o Options) onDisk(file string, kind target.Kind) target.Target {
	file = realPath(file)
	name := file
	if rel, err := filepath.Rel(o.Workspace, file); err == nil && filepath.IsLocal(rel) {
		name = strings.TrimSuffix("./"+rel, "/.")
	}
	return target.Target{Identity: string(kind) + ":" + name, Kind: kind, Name: filepath.Base(file), Locator: file}
}

// cutPrefix reads the identity of a local or documents target as its source.
func (o Options) cutPrefix(text string) (target.Kind, string) {
	prefix, rest, _ := strings.Cut(text, ":")
	kind := target.Kind(prefix)
	if kind != target.Local && kind != target.Documents || rest == "" {
		return "", text
	}
	if o.Workspace != "" && (rest == "." || strings.HasPrefix(rest, "./")) {
		rest = filepath.Join(o.Workspace, rest)
	}
	return kind, rest
}

func (o Options) path(text string) string {
	if text == "~" || strings.HasPrefix(text, "~/") {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, text[1:])
		}
	}
	if filepath.IsAbs(text) {
		return filepath.Clean(text)
	}
	return filepath.Join(o.Dir, text)
}

// realPath resolves the links in as much of a path as exists.
func realPath(file string) string {
	file, _ = filepath.Abs(file)
	if resolved, err := filepath.EvalSymlinks(file); err == nil {
		return resolved
	}
	if parent := filepath.Dir(file); parent != file {
		return filepath.Join(realPath(parent), filepath.Base(file))
	}
	return file
}

func isExplicitPath(text string) bool {
	first, _, _ := strings.Cut(text, "/")
	return text != "" && (first == "" || first == "." || first == ".." || first == "~")
}

func checkPath(file string, kind target.Kind) error {
	info, err := os.Stat(file)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return errors.New("no such path (a relative one starts at the list's folder, or for an argument at the current one)")
	case err != nil:
		return errors.Unwrap(err) // without the path, which the caller shows redacted
	case info.IsDir() || kind != target.Local && info.Mode().IsRegular():
		return checkText(file)
	case info.Mode().IsRegular():
		return errors.New("this is a file, not a folder: analyse it with --kind documents, " +
			"or give a list of targets to `batch`")
	}
	return errors.New("neither a folder nor a regular file")
}

// checkText keeps out what would not survive JSON or would act on a terminal.
func checkText(text string) error {
	switch {
	case len(text) > maxTextBytes:
		return fmt.Errorf("longer than %d bytes", maxTextBytes)
	case strings.ContainsRune(text, utf8.RuneError):
		return errEncoding
	case strings.ContainsFunc(text, isControl):
		return errors.New("contains a control character, such as a colour code or a tab " +
			"(columns need a header that names the source column)")
	}
	return nil
}

func isControl(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// CheckRevision accepts only what git takes as the plain name of a branch, tag or commit.
func CheckRevision(revision string) error {
	isExpression := strings.ContainsAny(revision, ` ~^:?*[\`) ||
		strings.Contains(revision, "..") || strings.Contains(revision, "@{") || revision == "@"
	badStart := strings.IndexAny(revision, "-+/") == 0
	if checkText(revision) != nil || isExpression || badStart {
		return fmt.Errorf("revision %q is not the name of a branch, tag or commit", Redact(revision))
	}
	return nil
}

// trim removes stray spaces, also the invisible ones that come with pasting.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
}
