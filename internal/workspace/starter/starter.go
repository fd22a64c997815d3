// Package starter holds the workspace that `drover init` writes.
package starter

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

var (
	//go:embed workspace
	embedded embed.FS
	// A method loads only from its own folder, so each workflow gets a copy of the helpers.
	//
	//go:embed helpers.star
	helpers []byte
)

const (
	embeddedRoot  = "workspace"
	methodsFolder = "methods"
	workflowFile  = "workflow.star"
	helpersFile   = "helpers.star"
)

// Write adds the starter workspace to dir and returns the files it wrote, as
// slash-separated paths relative to dir. It overwrites nothing, and adds
// nothing to a method's folder that exists: a workflow.star would take over
// from the user's own prompt.md.
func Write(dir string) ([]string, error) {
	// A methods that is no folder is refused before anything is written.
	if err := os.MkdirAll(filepath.Join(dir, methodsFolder), 0o777); err != nil {
		return nil, fmt.Errorf("write the starter workspace: %w", err)
	}
	w := &writer{dir: dir}
	if err := fs.WalkDir(embedded, embeddedRoot, w.visit); err != nil {
		return w.written, fmt.Errorf("write the starter workspace: %w", err)
	}
	return w.written, nil
}

// writer copies the embedded workspace into dir.
type writer struct {
	dir     string
	written []string
}

func (w *writer) visit(embeddedName string, entry fs.DirEntry, err error) error {
	if err != nil || embeddedName == embeddedRoot {
		return err
	}
	name := strings.TrimPrefix(embeddedName, embeddedRoot+"/")
	if entry.IsDir() {
		return w.addFolder(name)
	}
	data, err := embedded.ReadFile(embeddedName)
	if err != nil {
		return fmt.Errorf("read the built-in %s: %w", name, err)
	}
	if path.Base(name) == workflowFile {
		if err := w.addFile(path.Join(path.Dir(name), helpersFile), helpers); err != nil {
			return err
		}
	}
	return w.addFile(name, data)
}

// addFolder returns fs.SkipDir for a folder that the user has already, other than methods itself.
func (w *writer) addFolder(name string) error {
	err := os.Mkdir(filepath.Join(w.dir, name), 0o777)
	switch {
	case errors.Is(err, fs.ErrExist) && name == methodsFolder:
		return nil
	case errors.Is(err, fs.ErrExist):
		return fs.SkipDir
	case err != nil:
		return fmt.Errorf("add %s: %w", name, err)
	}
	return nil
}

// addFile leaves a file that exists as it is.
func (w *writer) addFile(name string, data []byte) error {
	file, err := os.OpenFile(filepath.Join(w.dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("add %s: %w", name, err)
	}
	w.written = append(w.written, name)
	if _, err := file.Write(data); err != nil {
		_ = file.Close()
		return fmt.Errorf("add %s: %w", name, err)
	}
	if err := file.Close(); err != nil {
		return fmt.Errorf("add %s: %w", name, err)
	}
	return nil
}
