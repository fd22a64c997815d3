package workflow

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.starlark.net/starlark"
)

const (
	maxElement = 255
	maxName    = 1024
)

// toDict sorts by name, because a workflow can see a dict's order.
func toDict(texts map[string]string) *starlark.Dict {
	dict := starlark.NewDict(len(texts))
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		_ = dict.SetKey(starlark.String(name), starlark.String(texts[name])) // A new dict takes any string.
	}
	return dict
}

func toStrings(value starlark.Value) ([]string, error) {
	switch value.(type) {
	case *starlark.List, starlark.Tuple:
	default:
		return nil, fmt.Errorf("got %s, want a list of strings", value.Type())
	}
	var all []string
	for element := range starlark.Elements(value.(starlark.Iterable)) {
		text, ok := starlark.AsString(element)
		if !ok {
			return nil, fmt.Errorf("element %d: got %s, want a string", len(all), element.Type())
		}
		all = append(all, text)
	}
	return all, nil
}

// toRemarks accepts None, a string or a list of strings, and drops the blank ones.
func toRemarks(value starlark.Value) ([]string, error) {
	if value == starlark.None {
		return nil, nil
	}
	if text, ok := value.(starlark.String); ok {
		value = starlark.Tuple{text}
	}
	remarks, err := toStrings(value)
	return slices.DeleteFunc(remarks, func(r string) bool { return strings.TrimSpace(r) == "" }), err
}

// toFiles converts a dict of name to text. It returns nil for an absent or empty one.
func toFiles(value starlark.Value, reserved string) (Files, error) {
	if value == nil {
		return nil, nil
	}
	dict, ok := value.(*starlark.Dict)
	if !ok {
		return nil, fmt.Errorf("got %s, want a dict of file name to text", value.Type())
	}
	if dict.Len() == 0 {
		return nil, nil
	}
	files := make(Files, dict.Len())
	names := make([]string, 0, dict.Len())
	for key, content := range dict.Entries() {
		name, ok := starlark.AsString(key)
		if !ok {
			return nil, fmt.Errorf("got %s for a file name, want a string", key.Type())
		}
		text, ok := starlark.AsString(content)
		if !ok {
			return nil, fmt.Errorf("got %s for the text of %q, want a string; json.encode makes one", content.Type(), name)
		}
		files[name] = text
		names = append(names, name)
	}
	return files, checkNames(names, reserved)
}

// checkNames makes sure that the names can be files of one folder and of a Git
// tree, also where case is ignored. reserved, if given, is a top-level name that is taken.
func checkNames(names []string, reserved string) error {
	files := make(map[string]string, len(names))
	for _, name := range names {
		if err := checkName(name); err != nil {
			return fmt.Errorf("the file name %q %w", name, err)
		}
		folded := strings.ToLower(name)
		if top, _, _ := strings.Cut(folded, "/"); top == reserved {
			return fmt.Errorf("the name %q is reserved for drover; rename %q", reserved, name)
		}
		if other, taken := files[folded]; taken {
			return fmt.Errorf("%q and %q name the same file", other, name)
		}
		files[folded] = name
	}
	for _, name := range names {
		for folder := path.Dir(strings.ToLower(name)); folder != "."; folder = path.Dir(folder) {
			if other, taken := files[folder]; taken {
				return fmt.Errorf("%q cannot be both a file and a folder of %q", other, name)
			}
		}
	}
	return nil
}

func checkName(name string) error {
	if strings.ContainsFunc(name, func(r rune) bool { return r == '\\' || unicode.In(r, unicode.Cc, unicode.Cf) }) {
		return errors.New("has a backslash or a control character")
	}
	if !utf8.ValidString(name) {
		return errors.New("is not UTF-8")
	}
	if !fs.ValidPath(name) || name == "." {
		return errors.New(`must be a relative path such as "notes/a.md", without ".", ".." or empty elements`)
	}
	for element := range strings.SplitSeq(name, "/") {
		if len(element) > maxElement || len(name) > maxName {
			return fmt.Errorf("is too long: the limits are %d bytes, and %d for an element", maxName, maxElement)
		}
		// Git also refuses the spellings that Windows takes for .git.
		stem, _, _ := strings.Cut(element, ":")
		stem = strings.ToLower(strings.TrimRight(stem, ". "))
		if stem == ".git" || stem == "git~1" {
			return errors.New("has a .git element, which Git cannot store")
		}
	}
	return nil
}
