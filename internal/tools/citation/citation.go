// Package citation verifies that the `path:line` citations in a text exist in a source.
package citation

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/drover-cli/drover/internal/tools/survey"
)

// Main is `drover tool citations`: it prints a line for each bad citation in
// the files of $DROVER_INPUT. Bad citations are its output, not an error.
func Main(args []string, stdout io.Writer) error {
	sourceDir, inputDir := os.Getenv("DROVER_SOURCE"), os.Getenv("DROVER_INPUT")
	if len(args) > 0 || sourceDir == "" || inputDir == "" {
		return errors.New("citations takes no arguments; " +
			"it checks the files in $DROVER_INPUT against $DROVER_SOURCE, so set both")
	}
	root, err := os.OpenRoot(sourceDir)
	if err != nil {
		return fmt.Errorf("open the source: %w", err)
	}
	defer root.Close()
	source := &source{root: root, lines: map[string]int64{}}
	inputs := os.DirFS(inputDir)
	err = fs.WalkDir(inputs, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		return source.checkFile(inputs, name, stdout)
	})
	if err != nil {
		return fmt.Errorf("check the inputs in %s: %w", inputDir, err)
	}
	return nil
}

// checkFile prints a line for each distinct bad citation in one input.
func (s *source) checkFile(inputs fs.FS, name string, stdout io.Writer) error {
	data, err := fs.ReadFile(inputs, name)
	if err != nil {
		return fmt.Errorf("read an input: %w", err)
	}
	reported := map[citation]bool{}
	for c := range s.citations(prose(name, data)) {
		problem, err := s.judge(c)
		if err != nil {
			return err
		}
		if problem != "" && !reported[c] {
			reported[c] = true
			fmt.Fprintf(stdout, "%s cites %s, but %s\n", name, c.text, problem)
		}
	}
	return nil
}

// prose is a file's text; for JSON, its strings without their escapes.
func prose(name string, data []byte) string {
	text := strings.TrimPrefix(string(data), "\ufeff")
	if path.Ext(name) != ".json" || !json.Valid([]byte(text)) {
		return text
	}
	var all strings.Builder
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if err != nil {
			return all.String() // the JSON is valid, so this is its end
		}
		if s, ok := token.(string); ok {
			all.WriteString(s + "\n")
		}
	}
}

// source is the frozen tree. Nothing outside it is opened, whatever a citation or a link says.
type source struct {
	root  *os.Root
	lines map[string]int64
}

func (s *source) isFile(name string) bool {
	info, err := s.root.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

func (s *source) isFolder(name string) bool {
	info, err := s.root.Stat(name)
	return err == nil && info.IsDir()
}

// judge says what is wrong with a citation, or nothing.
func (s *source) judge(c citation) (string, error) {
	if !s.isFile(c.path) {
		return "the source has no such file; give the whole path from the source's root", nil
	}
	if c.first < 1 || c.last < c.first {
		return "lines count from 1 and a range runs upwards", nil
	}
	lines, err := s.lineCount(c.path)
	if err != nil {
		return "", err
	}
	if c.last > lines {
		return fmt.Sprintf("that file ends at line %d", lines), nil
	}
	return "", nil
}

// lineCount reads each file once.
func (s *source) lineCount(name string) (int64, error) {
	if lines, counted := s.lines[name]; counted {
		return lines, nil
	}
	file, err := s.root.Open(name)
	if err != nil {
		return 0, fmt.Errorf("read a cited file: %w", err)
	}
	defer file.Close()
	lines, err := survey.CountLines(file)
	if err != nil {
		return 0, err
	}
	s.lines[name] = lines
	return lines, nil
}
