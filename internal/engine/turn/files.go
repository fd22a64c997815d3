package turn

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/workspace/workflow"
)

// MaxFile is the size limit of a file that a worker hands back.
const MaxFile = 64 << 20

// layOut makes a launch's empty output folder and fills its input folder.
func layOut(places harness.Places, inputs map[string]string, previous []string) error {
	for _, dir := range []string{places.Output, places.Input} {
		if err := makeEmpty(dir); err != nil {
			return err
		}
	}
	if len(inputs)+len(previous) == 0 {
		return nil
	}
	input, err := os.OpenRoot(places.Input)
	if err != nil {
		return fmt.Errorf("open the input folder: %w", err)
	}
	defer input.Close()
	for _, dir := range previous {
		if err := copyPrevious(dir, input); err != nil {
			return err
		}
	}
	for name, text := range inputs {
		if err := writeFile(input, name, text); err != nil {
			return err
		}
	}
	return nil
}

// makeEmpty loses no answer: the output of every launch that started has been archived.
func makeEmpty(dir string) error {
	// A new folder is the usual case. Any failure but its existence recurs below.
	if err := os.Mkdir(dir, 0o700); err == nil {
		return nil
	}
	if err := durable.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return fmt.Errorf("make an empty folder: %w", err)
	}
	return nil
}

func writeFile(folder *os.Root, name, text string) error {
	if err := folder.MkdirAll(path.Dir(name), 0o700); err != nil {
		return fmt.Errorf("make the folder of %s: %w", name, err)
	}
	if err := folder.WriteFile(name, []byte(text), 0o600); err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	return nil
}

// copyPrevious copies the regular files of an archived output. The next worker
// can do without them, so only a disk fault is an error.
func copyPrevious(archive string, input *os.Root) error {
	err := fs.WalkDir(os.DirFS(archive), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return onlyDiskFault(err)
		}
		text, err := ReadOutput(archive, name)
		if err != nil {
			return onlyDiskFault(err)
		}
		return onlyDiskFault(writeFile(input, path.Join(workflow.PreviousFolder, name), text))
	})
	if err != nil {
		return fmt.Errorf("copy the previous output: %w", err)
	}
	return nil
}

// draft is the files of an archived answer. The zero draft has none.
type draft struct {
	archive string
	names   []string
}

// copyTo copies those that were written and can be read.
func (d draft) copyTo(dir string) error {
	if d.archive == "" {
		return nil
	}
	output, err := os.OpenRoot(dir)
	if err != nil {
		return fmt.Errorf("open the output folder: %w", err)
	}
	defer output.Close()
	for _, name := range d.names {
		text, err := ReadOutput(d.archive, name)
		if model.IsDiskFault(err) {
			return err
		}
		if err != nil {
			continue
		}
		if err := writeFile(output, name, text); err != nil {
			return err
		}
	}
	return nil
}

func onlyDiskFault(err error) error {
	if model.IsDiskFault(err) {
		return err
	}
	return nil
}

// ErrNotWritten says that a worker left no file of a name.
var ErrNotWritten = errors.New("was not written")

// ReadOutput reads a file that a worker wrote. No link leads out of the folder.
// An error that is not a disk fault is worded for the worker.
func ReadOutput(archive, name string) (string, error) {
	root, err := os.OpenRoot(archive)
	if err != nil {
		return "", fmt.Errorf("open the output folder: %w", err)
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%s %w", name, ErrNotWritten)
	case err != nil:
		return "", fmt.Errorf("%s is not a readable file inside the output folder: %w", name, errors.Unwrap(err))
	}
	defer file.Close()
	return readLimited(file, name)
}

func readLimited(file *os.File, name string) (string, error) {
	info, err := file.Stat()
	switch {
	case err != nil:
		return "", fmt.Errorf("read %s: %w", name, err)
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a regular file", name)
	case info.Size() > MaxFile:
		return "", fmt.Errorf("%s is over the limit of %d MiB", name, MaxFile>>20)
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return "", fmt.Errorf("read %s: %w", name, err)
	}
	return string(data), nil
}
