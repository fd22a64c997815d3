package result

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/drover-cli/drover/internal/workspace"
)

// LikelyLayout guesses at the results that runs will put in a folder, since only a run shows its files' names.
func LikelyLayout(folder string, slugs ...string) Layout {
	layout := Layout{}
	for _, slug := range append(slugs, "target") {
		layout[path.Join(folder, slug)] = LikelyNames()
	}
	return layout
}

// LikelyNames are the files that most results have.
func LikelyNames() []string { return []string{ProvenanceFile, "report.md", SummaryFile} }

// filtersHere finds the filters on the branch that is checked out. The caller closes their reader.
func filtersHere(ctx context.Context, ws workspace.Workspace, layout Layout) (Filters, error) {
	reader, err := ws.Git().OpenReader(ctx)
	if err != nil {
		return Filters{}, err
	}
	here := Destination{Repo: ws.Git(), GitDir: ws.GitDir, Tip: "HEAD", CheckedOut: true}
	filters, err := FindFilters(ctx, reader, here, layout)
	if err != nil {
		reader.Close()
	}
	return filters, err
}

// sample is valid as text and as JSON, and laid out as formatters leave it.
const sample = "{\n  \"sample\": \"Drover tries the filter with this.\"\n}\n"

// TryFilters fails if results could not be committed through their filters on the
// branch that is checked out. It names the filters that change what they store.
func TryFilters(ctx context.Context, ws workspace.Workspace, layout Layout) ([]string, error) {
	filters, err := filtersHere(ctx, ws, layout)
	if err != nil {
		return nil, err
	}
	defer filters.reader.Close()
	changes := map[string]bool{}
	for _, file := range layout.Paths() {
		filter, err := filters.of(file)
		if err != nil {
			return nil, err
		}
		if _, tried := changes[filter.Name]; tried {
			continue
		}
		stored, err := filters.Apply(ctx, file, []byte(sample))
		if err != nil {
			return nil, err
		}
		changes[filter.Name] = string(stored) != sample
	}
	maps.DeleteFunc(changes, func(_ string, changed bool) bool { return !changed })
	return slices.Sorted(maps.Keys(changes)), nil
}

// CheckFleetLayout fails if results that a fleet made for this workspace would get round a filter.
func CheckFleetLayout(ctx context.Context, ws workspace.Workspace, layout Layout) error {
	filters, err := filtersHere(ctx, ws, layout)
	if err != nil {
		return err
	}
	defer filters.reader.Close()
	names := map[string]string{}
	for file, filter := range filters.working {
		names[file] = cmp.Or(filter.Name, filters.committed[file])
	}
	return CheckPushable(names)
}

// CheckPushable fails if any of these files, given with their filters' names, must not reach origin unfiltered.
func CheckPushable(filters map[string]string) error {
	for _, file := range slices.Sorted(maps.Keys(filters)) {
		if Hides(filters[file]) {
			return fmt.Errorf("%s belongs under the Git filter %s, and a fleet would push it to origin in plain text: "+
				"use `drover` on one machine, or exempt the results with -filter in .gitattributes", file, filters[file])
		}
	}
	return nil
}

// CheckFilters is TryFilters for the reader's results and those to come. It also
// lists the files that are in plain text, though they belong under one of the named filters.
func (r *Reader) CheckFilters() (names, plain []string, err error) {
	layout := LikelyLayout(r.folder)
	digests := map[string]string{}
	for _, slug := range r.Slugs() {
		p, _, err := r.Lookup(slug)
		if err != nil {
			continue // other checks name a result that cannot be read
		}
		folder := path.Join(r.folder, slug)
		layout[folder] = p.Names()
		for name, digest := range p.Files {
			digests[path.Join(folder, name)] = digest
		}
	}
	names, err = TryFilters(r.ctx, r.ws, layout)
	if err != nil || len(names) == 0 {
		return nil, nil, err
	}
	filters, err := r.ws.Git().Filters(r.ctx, layout.Paths())
	if err != nil {
		return nil, nil, fmt.Errorf("read the attributes of the results: %w", err)
	}
	for _, folder := range layout.Folders() {
		for _, name := range layout[folder] {
			file := path.Join(folder, name)
			if !r.Has(path.Base(folder)) || !slices.Contains(names, filters[file].Name) {
				continue
			}
			data, _, err := r.objects.File(r.trees[path.Base(folder)] + ":" + name)
			if err != nil {
				return nil, nil, err
			}
			if name == ProvenanceFile && isProvenance(data) || len(data) > 0 && matches(data, digests[file]) {
				plain = append(plain, file)
			}
		}
	}
	return names, plain, nil
}
