// Package findings lists, compares and dismisses the findings of a workspace's committed results.
// It reads Git alone, so it answers alike in every clone and for both backends.
package findings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace"
	"github.com/drover-cli/drover/internal/workspace/config"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// largestFile keeps a stray file out of memory.
const largestFile = 64 << 20

// Result is a committed result, with the verdicts on its findings.
type Result struct {
	*result.Version
	// Path is its folder in the workspace.
	Path string
	// Params are the target's columns in its list.
	Params map[string]string

	verdicts []Verdict
	links    linker
	// problem says why it cannot be read.
	problem error
}

// key is the same for all versions of a result.
func (r *Result) key() [2]string { return [2]string{r.Identity, r.Method.Name} }

// entry is a result's folder as a commit has it. Equal entries have equal content.
type entry struct {
	path, tree string
	// verdicts is the blob of its verdicts, if it has any.
	verdicts string
}

// store reads the results of any commit.
type store struct {
	ws       workspace.Workspace
	settings config.Config
	// head is empty before the first commit.
	head  string
	notes []string
	// unreadable has the folders that were left out.
	unreadable map[string]bool
}

func open(ctx context.Context, ws workspace.Workspace) (*store, error) {
	settings, err := ws.Config()
	if err != nil {
		return nil, err
	}
	heads, err := ws.Git().ResolveCommits(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	return &store{ws: ws, settings: settings, head: heads[0], unreadable: map[string]bool{}}, nil
}

// entries lists the results of a commit, which may be empty.
func (s *store) entries(ctx context.Context, commit string) ([]entry, error) {
	if commit == "" {
		return nil, nil
	}
	reader, err := s.ws.Git().OpenReader(ctx)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	folders, err := s.folders(reader, commit)
	if err != nil {
		return nil, fmt.Errorf("find the results at %.12s: %w", commit, err)
	}
	var all []entry
	for _, folder := range folders {
		children, err := reader.Entries(commit + ":" + folder)
		if err != nil {
			return nil, fmt.Errorf("list %s at %.12s: %w", folder, commit, err)
		}
		files := map[string]string{}
		for _, child := range children {
			if !child.IsFolder() {
				files[child.Path] = child.OID
			}
		}
		for _, child := range children {
			if child.IsFolder() {
				all = append(all, entry{folder + "/" + child.Path, child.OID, files[child.Path+verdictsSuffix]})
			}
		}
	}
	return all, nil
}

// folders are those of today's settings and of the commit's own.
func (s *store) folders(reader *git.Reader, commit string) ([]string, error) {
	text, _, err := reader.File(commit + ":" + config.FileName)
	if err != nil {
		return nil, err
	}
	var earlier []string
	if then, err := config.Parse(text); err == nil {
		for method := range then.Methods {
			earlier = append(earlier, then.ResultsOf(method))
		}
	}
	return result.Folders(reader, commit, s.settings, earlier...)
}

// read returns the results that can be read, by identity and method, and notes the others.
func (s *store) read(ctx context.Context, entries []entry) ([]*Result, error) {
	const leastShare = 256
	results := make([]*Result, len(entries))
	share := max(leastShare, len(entries)/runtime.GOMAXPROCS(0)+1)
	group, groupCtx := errgroup.WithContext(ctx)
	for from := 0; from < len(entries); from += share {
		to := min(from+share, len(entries))
		group.Go(func() error { return s.readShare(groupCtx, entries[from:to], results[from:to]) })
	}
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("read the results: %w", err)
	}
	// A list that lacks all encrypted results would pass for good news.
	for _, r := range results {
		if errors.Is(r.problem, result.ErrLocked) {
			return nil, r.problem
		}
	}
	results = slices.DeleteFunc(results, func(r *Result) bool {
		if r.problem != nil {
			s.unreadable[r.Path] = true
			s.note("%s is left out: %v", r.Path, r.problem)
		} else if r.SummaryErr != nil {
			s.note("%s gives no findings: %v", r.Path, r.SummaryErr)
		}
		return r.problem != nil
	})
	// A method whose results folder was changed may have a result in both.
	misplaced := func(r *Result) int {
		if path.Dir(r.Path) == s.settings.ResultsOf(r.Method.Name) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(results, func(a, b *Result) int {
		if order := compareResults(a, b); order != 0 {
			return order
		}
		return misplaced(a) - misplaced(b)
	})
	return slices.CompactFunc(results, func(a, b *Result) bool { return a.key() == b.key() }), nil
}

func compareResults(a, b *Result) int {
	return cmp.Or(cmp.Compare(a.Identity, b.Identity), cmp.Compare(a.Method.Name, b.Method.Name))
}

func (s *store) note(format string, args ...any) {
	const mostNotes = 5
	note := fmt.Sprintf(format, args...)
	switch {
	case slices.Contains(s.notes, note):
	case len(s.notes) < mostNotes:
		s.notes = append(s.notes, note)
	case len(s.notes) == mostNotes:
		s.notes = append(s.notes, "more results have such faults")
	}
}

// The files that are read of each result, in order.
const (
	provenanceFile = iota
	summaryFile
	verdictsFile
	filesRead
)

// readShare reads entries into results through one git process, which works ahead while each is parsed.
func (s *store) readShare(ctx context.Context, entries []entry, results []*Result) error {
	var names []string
	var positions []int
	for i, e := range entries {
		names = append(names, e.tree+":"+result.ProvenanceFile, e.tree+":"+result.SummaryFile)
		positions = append(positions, i*filesRead+provenanceFile, i*filesRead+summaryFile)
		if e.verdicts != "" {
			names = append(names, e.verdicts)
			positions = append(positions, i*filesRead+verdictsFile)
		}
	}
	var files [filesRead]result.Stored
	var tooLarge error
	return s.ws.Git().ReadObjects(ctx, names, func(n int, object git.Object) (err error) {
		i, file := positions[n]/filesRead, positions[n]%filesRead
		e := entries[i]
		files[file] = result.Stored{Blob: object.OID}
		if object.Size > largestFile {
			tooLarge = fmt.Errorf("it has a file of more than %d MiB", largestFile>>20)
		} else if object.Type == "blob" {
			if files[file].Data, err = object.Bytes(); err != nil {
				return err
			}
		}
		if file == verdictsFile || file == summaryFile && e.verdicts == "" {
			results[i], err = s.parse(ctx, e, files)
			results[i].problem = cmp.Or(tooLarge, results[i].problem)
			files, tooLarge = [filesRead]result.Stored{}, nil
		}
		return err
	})
}

// parse runs a Git filter only on a file that cannot be read as it is.
func (s *store) parse(ctx context.Context, e entry, files [filesRead]result.Stored) (*Result, error) {
	r := &Result{Path: e.path}
	provenance, summary, verdicts := files[provenanceFile], files[summaryFile], files[verdictsFile]
	provenance.Path = e.path + "/" + result.ProvenanceFile
	summary.Path = e.path + "/" + result.SummaryFile
	verdicts.Path = e.path + verdictsSuffix

	p, err := s.parseProvenance(ctx, provenance)
	if err != nil {
		r.problem = err
		return r, context.Cause(ctx)
	}
	r.Version = result.NewVersion(p, summary.Data)
	if r.SummaryErr != nil {
		summary.Data, r.problem = summary.Content(ctx, s.ws.Git(), p.Files[result.SummaryFile])
		r.Version = result.NewVersion(p, summary.Data)
	}
	r.Params = p.RecordedColumns()
	r.links = newLinker(p, s.settings.Forges)
	r.verdicts, err = readVerdicts(ctx, s.ws.Git(), verdicts)
	return r, err
}

func (s *store) parseProvenance(ctx context.Context, file result.Stored) (result.Provenance, error) {
	p, err := result.ParseProvenance(file.Data)
	if !errors.Is(err, result.ErrForeign) {
		return p, err
	}
	data, err := file.Provenance(ctx, s.ws.Git())
	if err != nil {
		return p, err
	}
	return result.ParseProvenance(data)
}
