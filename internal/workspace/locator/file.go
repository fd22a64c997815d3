package locator

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// ReadFile is Read for the list at path. Relative paths in it start at its folder.
func ReadFile(path, name string, options Options) (List, error) {
	file, err := os.Open(path)
	if err != nil {
		cause := errors.Unwrap(err) // without the path, which may hold a credential
		return List{}, fmt.Errorf("cannot read the list %s: %w; for a single target use `analyse`",
			Redact(name), cause)
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil && info.IsDir() {
		return readFolder(path, name, options)
	}
	// A list that comes through a pipe has no folder of its own.
	if err == nil && info.Mode().IsRegular() {
		options.Dir = filepath.Dir(path)
	}
	return Read(file, name, options)
}
