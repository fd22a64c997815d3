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
)

var (
	//go:embed workspace
	embedded embed.FS
	// A method loads only from its own folder, so each gets a copy of the helpers.
	//
	//go:embed helpers.star
	helpers []byte
)

const helpersFile = "helpers.star"

// Write adds the starter workspace to dir and returns the files it wrote, as
// slash-separated paths relative to dir. It overwrites nothing, and adds
// nothing to a method's folder that exists: a workflow.star would take over
// from the user's own prompt.md.
func Write(dir string) (written []string, err error) {
	if written, err = write(dir); err != nil {
		err = fmt.Errorf("write the starter workspace: %w", err)
	}
	return written, err
}

func write(dir string) (written []string, err error) {
	workspace, err := fs.Sub(embedded, "workspace")
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Join(dir, "methods"), 0o777); err != nil {
		return nil, err
	}
	create := func(name string, data []byte) error {
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			return nil
		}
		if err != nil {
			return err
		}
		written = append(written, name)
		_, err = file.Write(data)
		return errors.Join(err, file.Close())
	}
	err = fs.WalkDir(workspace, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." || name == "methods" {
			return err
		}
		if !entry.IsDir() {
			data, err := fs.ReadFile(workspace, name)
			if err != nil {
				return err
			}
			return create(name, data)
		}
		err = os.Mkdir(filepath.Join(dir, name), 0o777)
		if errors.Is(err, fs.ErrExist) {
			return fs.SkipDir
		}
		if err != nil || path.Dir(name) != "methods" {
			return err
		}
		return create(path.Join(name, helpersFile), helpers)
	})
	return written, err
}
