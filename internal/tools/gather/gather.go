// Package gather reads a method's results folder, for methods that compare results.
package gather

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/workspace/result"
)

// Result is one target's folder.
type Result struct {
	Folder     string           `json:"folder"`
	Identity   string           `json:"identity"`
	Revision   string           `json:"revision"`
	Method     result.MethodRef `json:"method"`
	FinishedAt time.Time        `json:"finished_at"`
	// Summary is null if there is no readable summary.json.
	Summary json.RawMessage `json:"summary"`
}

// Problem is something in a folder that could not be read.
type Problem struct {
	Folder string `json:"folder"`
	Reason string `json:"reason"`
}

// Gathered is a results folder. Its results are in order of identity.
type Gathered struct {
	Results  []Result  `json:"results"`
	Problems []Problem `json:"problems"`
}

// Main is `drover tool results`: it prints the results in $DROVER_SOURCE as JSON.
func Main(args []string, stdout io.Writer) error {
	dir := os.Getenv("DROVER_SOURCE")
	if len(args) > 0 || dir == "" {
		return errors.New("results takes no arguments and reads $DROVER_SOURCE; " +
			"by hand, run DROVER_SOURCE=results/review drover tool results")
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return fmt.Errorf("open the results: %w", err)
	}
	defer root.Close()
	gathered, err := Read(root.FS())
	if err != nil {
		return err
	}
	if err := json.NewEncoder(stdout).Encode(gathered); err != nil {
		return fmt.Errorf("print the results: %w", err)
	}
	return nil
}

// Read gathers the results that are the folders of fsys. One that cannot be read is named, not fatal.
func Read(fsys fs.FS) (Gathered, error) {
	entries, err := fs.ReadDir(fsys, ".")
	if err != nil {
		return Gathered{}, fmt.Errorf("list the results: %w", err)
	}
	g := Gathered{Results: []Result{}, Problems: []Problem{}}
	for _, entry := range entries {
		if !entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		if err := g.add(fsys, entry.Name()); err != nil {
			g.Problems = append(g.Problems, Problem{entry.Name(), err.Error()})
		}
	}
	slices.SortStableFunc(g.Results, func(a, b Result) int { return cmp.Compare(a.Identity, b.Identity) })
	return g, nil
}

// add keeps a result even if its summary is at fault.
func (g *Gathered) add(fsys fs.FS, folder string) error {
	data, err := fs.ReadFile(fsys, path.Join(folder, result.ProvenanceFile))
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("it has no " + result.ProvenanceFile)
	}
	if err != nil {
		return fmt.Errorf("read its provenance: %w", err)
	}
	p, err := result.ParseProvenance(data)
	if err != nil {
		return err
	}
	summary, err := readSummary(fsys, folder)
	g.Results = append(g.Results, Result{
		Folder:     folder,
		Identity:   p.Identity,
		Revision:   p.Source.Revision,
		Method:     p.Method,
		FinishedAt: p.FinishedAt,
		Summary:    summary,
	})
	return err
}

func readSummary(fsys fs.FS, folder string) (json.RawMessage, error) {
	data, err := fs.ReadFile(fsys, path.Join(folder, result.SummaryFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read its summary: %w", err)
	}
	return result.ParseSummary(data)
}
