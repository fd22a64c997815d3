package worker

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// attachmentPath names a file for a text that the model is to read.
func attachmentPath(places harness.Places, text string) string {
	return filepath.Join(places.Attachments(), fmt.Sprintf("result-%.8x.txt", sha256.Sum256([]byte(text))))
}

// readFiles returns the files below a folder, by their relative paths.
func readFiles(dir string) (map[string][]byte, error) {
	files := map[string][]byte{}
	folder := os.DirFS(dir)
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		files[name], err = fs.ReadFile(folder, name)
		return err //nolint:wrapcheck // wrapped below
	})
	if err != nil {
		return nil, fmt.Errorf("read the output folder: %w", err)
	}
	return files, nil
}

// restoreOutput makes the output folder what the model knows it to be, so that nothing is written twice.
// It takes nothing from the earlier launch's folder, which a power cut may have torn.
func (w *worker) restoreOutput(ctx context.Context) error {
	output, err := os.OpenRoot(w.order.Places.Output)
	if err != nil {
		return fmt.Errorf("open the output folder: %w", err)
	}
	defer output.Close()
	for name, content := range w.talk.turn.files {
		if err := output.MkdirAll(path.Dir(name), 0o700); err != nil {
			return fmt.Errorf("restore the folder of %s: %w", name, err)
		}
		if err := output.WriteFile(name, content, 0o600); err != nil {
			return fmt.Errorf("restore %s: %w", name, err)
		}
	}
	for _, call := range w.talk.turn.writes {
		result := w.tools.Call(ctx, call.Name, []byte(call.Arguments))
		if result.Fault != nil {
			return fmt.Errorf("restore the output: %w", result.Fault)
		}
		if result.Failed {
			return fmt.Errorf("restore the output: %s", result.Text)
		}
	}
	return nil
}

// hasOutputs reports whether the answer is just files, and all of them are written.
func (w *worker) hasOutputs() bool {
	isMissing := func(name string) bool { return !durable.Exists(filepath.Join(w.order.Places.Output, name)) }
	return len(w.order.Outputs) > 0 && !slices.ContainsFunc(w.order.Outputs, isMissing)
}
