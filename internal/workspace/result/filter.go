package result

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/drover-cli/drover/internal/sys/git"
)

// lfs is the one filter that is known to hide nothing. Results are committed
// past it, so that they can be read with no network and no git-lfs.
const lfs = "lfs"

// Hides reports whether a filter of this name may be there to keep a file's content out of Git.
func Hides(filter string) bool { return filter != "" && filter != lfs }

// Destination is where results are to be committed.
type Destination struct {
	// Repo and GitDir are those of the working copy whose attributes and filters apply.
	Repo   git.Repo
	GitDir string
	// Tip is the branch's commit. CheckedOut says that the working copy has that branch.
	Tip        string
	CheckedOut bool
}

// Filters applies the user's Git filters to files on their way into a commit.
type Filters struct {
	to        Destination
	reader    *git.Reader
	working   map[string]git.Filter
	committed map[string]string
}

// Layout maps results' folders to the names of their files.
type Layout map[string][]string

// Folders lists the folders in order.
func (l Layout) Folders() []string { return slices.Sorted(maps.Keys(l)) }

// Paths lists all the files, relative to the workspace's root.
func (l Layout) Paths() (paths []string) {
	for _, folder := range l.Folders() {
		for _, name := range l[folder] {
			paths = append(paths, path.Join(folder, name))
		}
	}
	return paths
}

// Names lists a result's files, the provenance among them.
func (p Provenance) Names() []string {
	return append(slices.Sorted(maps.Keys(p.Files)), ProvenanceFile)
}

// FindFilters looks up the filters of some results' files.
func FindFilters(ctx context.Context, reader *git.Reader, to Destination, layout Layout) (Filters, error) {
	f := Filters{to: to, reader: reader}
	paths := layout.Paths()
	var err error
	if f.working, err = to.Repo.Filters(ctx, paths); err != nil {
		return f, fmt.Errorf("read the attributes of the results: %w", err)
	}
	if f.committed, err = to.Repo.FilterNamesAt(ctx, reader, to.GitDir, to.Tip, layout.Folders(), paths); err != nil {
		return f, fmt.Errorf("read the committed attributes of the results: %w", err)
	}
	return f, nil
}

// Apply returns what a commit is to hold for a file. It fails rather than let
// the file pass its filter by, or be stored in a form that cannot be read back.
func (f Filters) Apply(ctx context.Context, file string, data []byte) ([]byte, error) {
	filter, err := f.of(file)
	if err != nil || !Hides(filter.Name) {
		return data, err
	}
	if !filter.Cleans {
		return nil, fmt.Errorf("%s belongs under the Git filter %s, which is not set up in this clone: %s",
			file, filter.Name, unlockAdvice)
	}
	oid, err := f.to.Repo.Clean(ctx, filter, file, data)
	if err != nil {
		return nil, fmt.Errorf("the Git filter %s failed on %s (%w): repair or unlock it", filter.Name, file, err)
	}
	stored, err := f.reader.Content(oid)
	if err != nil || matches(stored, Digest(data)) {
		return stored, err
	}
	restored, err := f.to.Repo.WorkingContent(ctx, filter, file, oid)
	if err != nil {
		return nil, fmt.Errorf("the Git filter %s cannot read %s back (%w): repair or unlock it", filter.Name, file, err)
	}
	if !matches(restored, Digest(data)) {
		return nil, fmt.Errorf("the Git filter %s does not give %s back as it was: "+
			"repair or unlock it, or exempt the results with -filter in .gitattributes", filter.Name, file)
	}
	return stored, nil
}

const unlockAdvice = "unlock or install it, as with `git-crypt unlock`"

// of returns a file's filter, if the working copy and the branch agree on it. A
// filter that the branch's own working copy has gained needs no commit.
func (f Filters) of(file string) (git.Filter, error) {
	filter, asked := f.working[file]
	if !asked {
		return filter, git.ErrMoved
	}
	committed := f.committed[file]
	dropped := Hides(committed) && committed != filter.Name
	foreign := Hides(filter.Name) && committed != filter.Name && !f.to.CheckedOut
	if dropped || foreign {
		return filter, fmt.Errorf("the branch and the working copy in %s give %s different Git filters: "+
			"check out the branch, and commit or restore its .gitattributes", f.to.Repo.Dir, file)
	}
	return filter, nil
}
