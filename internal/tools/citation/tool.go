package citation

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// Main is `drover tool citations`: it prints a line for each bad citation in the files of $DROVER_INPUT.
// Bad citations are its output, not an error. It cannot correct a file, and so leaves quotations alone.
func Main(args []string, stdout io.Writer) error {
	sourceDir, inputDir := os.Getenv("DROVER_SOURCE"), os.Getenv("DROVER_INPUT")
	if len(args) > 0 || sourceDir == "" || inputDir == "" {
		return errors.New("citations takes no arguments; " +
			"it checks the files in $DROVER_INPUT against $DROVER_SOURCE, so set both")
	}
	files, err := readAll(os.DirFS(inputDir))
	if err != nil {
		return fmt.Errorf("check the inputs in %s: %w", inputDir, err)
	}
	judge := func(c *checker, files map[string]string) Report {
		c.placesOnly = true
		return c.judge(files, c.judgeProse)
	}
	report, err := NewSource(sourceDir, nil).check(context.Background(), files, judge)
	for _, problem := range report.Problems {
		fmt.Fprintln(stdout, problem)
	}
	return err
}

func readAll(inputs fs.FS) (map[string]string, error) {
	files := map[string]string{}
	err := fs.WalkDir(inputs, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := fs.ReadFile(inputs, name)
		if err != nil {
			return fmt.Errorf("read an input: %w", err)
		}
		files[name] = string(data)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read them: %w", err)
	}
	return files, nil
}
