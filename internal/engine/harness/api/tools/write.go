package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/drover-cli/drover/internal/model"
)

// maxWritten bounds a file that edits can make grow, and so the memory that they take.
const maxWritten = 8 << 20

func (t *Tools) write(_ context.Context, given *arguments) Result {
	path := given.path()
	content, hasContent := given.content("content", "contents", "text", "filetext", "data")
	appends := given.flag("append")
	switch {
	case given.err != nil:
		return refuse("Nothing was written: %v.", given.err)
	case path == "" || !hasContent:
		return refuse(`Nothing was written: write needs both arguments, as in {"path": "notes.md", "content": "..."}.`)
	}
	return t.change(path, func(old string, _ bool) (string, error) {
		if appends {
			return old + content, nil
		}
		return content, nil
	})
}

// replacement is one change of an edit.
type replacement struct {
	old, new string
	all      bool
}

func (t *Tools) edit(_ context.Context, given *arguments) Result {
	path := given.path()
	replacements, err := given.replacements()
	switch {
	case err != nil:
		return refuse("Nothing was written: %v.", err)
	case path == "":
		return refuse("Nothing was written: edit needs the path of a file in your output folder.")
	}
	return t.change(path, func(text string, exists bool) (string, error) {
		if !exists {
			return "", errors.New("your output folder has no such file, so write it whole")
		}
		for _, r := range replacements {
			text, err = r.apply(text)
			if err != nil {
				return "", err
			}
		}
		return text, nil
	})
}

// replacements takes one, or a list of them under "edits".
func (a *arguments) replacements() ([]replacement, error) {
	list := a.take("edits")
	if list == nil {
		one, err := a.replacement()
		return []replacement{one}, err
	}
	var items []json.RawMessage
	if err := json.Unmarshal(unquote(list), &items); err != nil || len(items) == 0 {
		return nil, errors.New("edit takes path, old and new")
	}
	var all []replacement
	for _, item := range items {
		given, err := parseArguments(item)
		if err != nil {
			return nil, err
		}
		one, err := given.replacement()
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, a.err
}

func (a *arguments) replacement() (replacement, error) {
	before, _ := a.content("old", "oldstring", "oldtext", "oldstr")
	after, hasAfter := a.content("new", "newstring", "newtext", "newstr")
	r := replacement{old: before, new: after, all: a.flag("all", "replaceall")}
	if before == "" || !hasAfter {
		return r, errors.New("edit needs old, the exact text to replace, and new")
	}
	return r, a.err
}

func (r replacement) apply(text string) (string, error) {
	count := strings.Count(text, r.old)
	switch {
	case count == 0:
		return "", fmt.Errorf("the file does not contain %.80q. Read it, and copy the text without line numbers", r.old)
	case count > 1 && !r.all:
		return "", fmt.Errorf("%.80q occurs %d times. Add some of the text around it, or set all to true", r.old, count)
	case len(text)+count*(len(r.new)-len(r.old)) > maxWritten:
		return "", fmt.Errorf("the file would be over %d MiB", maxWritten>>20)
	}
	return strings.ReplaceAll(text, r.old, r.new), nil
}

// change replaces an output file with what rewrite makes of it. An error of rewrite is worded for the model.
func (t *Tools) change(path string, rewrite func(old string, exists bool) (string, error)) Result {
	name, inside := below(t.places.Output, t.places.Output, path)
	if !inside || name == "." {
		return refuse("Nothing was written: %.200q is no file in your output folder, and all else is read-only. "+
			"Give a relative path, such as notes.md.", path)
	}
	t.writing.Lock()
	defer t.writing.Unlock()
	root, err := os.OpenRoot(t.places.Output)
	if err != nil {
		return fault(fmt.Errorf("open the output folder: %w", err))
	}
	defer root.Close()
	old, err := root.ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return notWritten(name, err)
	}
	text, err := rewrite(string(old), err == nil)
	if err != nil {
		return refuse("Nothing was written to %s: %v.", name, err)
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return notWritten(name, err)
	}
	if err := root.WriteFile(name, []byte(text), 0o600); err != nil {
		return notWritten(name, err)
	}
	return Result{Text: fmt.Sprintf("Wrote %s (%d bytes).", name, len(text))}
}

func notWritten(name string, err error) Result {
	if model.IsDiskFault(err) {
		return fault(fmt.Errorf("write %s: %w", name, err))
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return refuse("%.200q cannot be written: %v. Choose another path.", name, err)
}
