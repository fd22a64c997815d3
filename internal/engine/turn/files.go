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
		if err := os.Mkdir(dir, 0o700); errors.Is(err, fs.ErrExist) {
			// No answer is lost: every started launch's output has been archived.
			err = errors.Join(durable.RemoveAll(dir), os.Mkdir(dir, 0o700))
			if err != nil {
				return err
			}
		} else if err != nil {
			return err
		}
	}
	if len(inputs)+len(previous) == 0 {
		return nil
	}
	input, err := os.OpenRoot(places.Input)
	if err != nil {
		return err
	}
	defer input.Close()
	for _, dir := range previous {
		if err := handOver(dir, input); err != nil {
			return err
		}
	}
	for name, text := range inputs {
		if err := input.MkdirAll(path.Dir(name), 0o700); err != nil {
			return err
		}
		if err := input.WriteFile(name, []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// handOver copies the regular files of an archived output. What a failed worker
// left is a courtesy to the next, so only a disk fault is an error.
func handOver(archive string, input *os.Root) error {
	return fs.WalkDir(os.DirFS(archive), ".", func(name string, entry fs.DirEntry, err error) error {
		var text string
		if err == nil && entry.Type().IsRegular() {
			if text, err = ReadOutput(archive, name); err == nil {
				name = path.Join(workflow.PreviousFolder, name)
				err = errors.Join(input.MkdirAll(path.Dir(name), 0o700), input.WriteFile(name, []byte(text), 0o600))
			}
		}
		if model.IsDiskFault(err) {
			return err
		}
		return nil
	})
}

// ReadOutput reads a file that a worker wrote. No link leads out of the folder.
// An error that is not a disk fault is worded for the worker.
func ReadOutput(archive, name string) (string, error) {
	root, err := os.OpenRoot(archive)
	if err != nil {
		return "", err
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%s was not written", name)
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
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a regular file", name)
	case info.Size() > MaxFile:
		return "", fmt.Errorf("%s is over the limit of %d MiB", name, MaxFile>>20)
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return string(data), err
}
