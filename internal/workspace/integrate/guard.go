package integrate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// add appends a publication's commit to the series and returns true, or returns
// false if the branch has the result already. An error is the reason for a refusal.
func (a *attempt) add(ctx context.Context, it *item) (bool, error) {
	if err := checkPath(it.Path); err != nil {
		return false, err
	}
	before, err := a.series.Folder(it.Path)
	if err != nil {
		return false, explainObstacle(err, "on "+a.branch)
	}
	it.foundAt = a.base
	// The publication of a journal's item may have been cleaned away since it landed.
	if it.After != nil && maps.Equal(before, it.After) {
		return false, nil
	}
	p, files, err := readPublication(it.Dir)
	if err != nil {
		const advice = "restore it, or remove the run with `drover clean` and analyse the target again"
		return false, fmt.Errorf("%w: %s", err, advice)
	}
	it.published = a.blobs(files)
	next := result.NewVersion(p, []byte(files[result.SummaryFile]))
	for _, name := range p.Names() {
		stored, err := a.filters.Apply(ctx, it.Path+"/"+name, []byte(files[name]))
		if err != nil {
			return false, err
		}
		files[name] = string(stored)
	}
	after := a.blobs(files)
	if there, err := a.checkCommitted(ctx, *it, p, before, after); there || err != nil {
		return false, err
	}
	if err := a.checkCheckout(ctx, it.Path, before, after, it.published); err != nil {
		return false, err
	}
	who, err := a.authorship(ctx)
	if err != nil {
		return false, err
	}
	var change *result.Change
	// A filter may be there to encrypt, and a message is plain text.
	if maps.Equal(after, it.published) {
		if change, err = a.changeTo(next, before); err != nil {
			return false, err
		}
	}
	a.series.Commit(it.Path, files, who, message(it.Run, p, len(before) > 0, change))
	it.Before, it.After = before, after
	it.Hidden = a.hides(it.Path)
	return true, nil
}

func (a *attempt) blobs(files map[string]string) git.Folder {
	folder := git.Folder{}
	for name, text := range files {
		folder[name] = git.HashOf(a.base).Blob([]byte(text))
	}
	return folder
}

func checkPath(folder string) error {
	if result.CheckNames(map[string]string{folder: ""}) != nil {
		return fmt.Errorf("%q cannot hold a result: name a plain folder of the workspace as `results` in drover.toml", folder)
	}
	return nil
}

// readPublication returns verified files, the provenance among them.
func readPublication(dir string) (result.Provenance, map[string]string, error) {
	p, files, err := result.Read(dir)
	if err != nil {
		return p, nil, err
	}
	provenance, err := os.ReadFile(filepath.Join(dir, result.ProvenanceFile))
	if err != nil {
		return p, nil, fmt.Errorf("read the publication: %w", err)
	}
	files[result.ProvenanceFile] = string(provenance)
	return p, files, nil
}

// checkCommitted reports whether the branch has the publication already, and
// refuses to replace what drover did not commit for this target.
func (a *attempt) checkCommitted(
	ctx context.Context, it item, p result.Provenance, before, after git.Folder,
) (there bool, err error) {
	if maps.Equal(before, after) {
		return true, nil
	}
	old, suspects, err := a.readCommitted(ctx, it.Path, before)
	if err != nil {
		return false, err
	}
	if old.Identity != "" && old.Identity != p.Identity {
		return false, fmt.Errorf("%s holds the result of %q, not of %q: move it away with `git mv` and commit",
			it.Path, old.Identity, p.Identity)
	}
	own := reflect.DeepEqual(old, p)
	// After an interruption the user may have committed some of our files and
	// not others. Neither those nor what was already accepted is their work.
	edited := slices.DeleteFunc(slices.Clone(suspects), func(name string) bool {
		missing := own && before[name] == git.Blob{}
		return missing || before[name] == after[name] || it.After != nil && before[name] == it.Before[name]
	})
	switch {
	case own:
		// It gets its missing files back, but is never committed over a person's edits to it.
		return len(suspects) == 0 || len(edited) > 0, nil
	case len(edited) == 0 || it.Force:
		return false, nil
	case old.Identity == "":
		return false, fmt.Errorf("%s holds committed files with no readable %s (%s): move them away and commit, %s",
			it.Path, result.ProvenanceFile, some(edited), orForce(p))
	}
	return false, fmt.Errorf("%s was edited in a commit (%s): move the edits away and commit, %s",
		it.Path, some(edited), orForce(p))
}

// orForce names the one result, since a bare `integrate --force` would replace every edited one.
func orForce(p result.Provenance) string {
	return fmt.Sprintf("or allow their replacement with `integrate %s --method %s --force`",
		model.Quote(p.Identity), model.Quote(p.Method.Name))
}

// readCommitted returns a folder's provenance and the files that depart from
// it. With no readable provenance, all do.
func (a *attempt) readCommitted(
	ctx context.Context, folder string, files git.Folder,
) (result.Provenance, []string, error) {
	all := slices.Sorted(maps.Keys(files))
	blob := files[result.ProvenanceFile]
	if !blob.Regular() {
		return result.Provenance{}, all, nil
	}
	data, err := a.reader.Content(blob.OID)
	if err != nil {
		return result.Provenance{}, nil, err
	}
	stored := result.Stored{Path: folder + "/" + result.ProvenanceFile, Blob: blob.OID, Data: data}
	if data, err = stored.Provenance(ctx, a.workingCopy()); err != nil {
		return result.Provenance{}, nil, err
	}
	p, err := result.ParseProvenance(data)
	if errors.Is(err, result.ErrNewerFormat) {
		return p, nil, fmt.Errorf("%s was %w", folder, err)
	}
	if err != nil {
		return p, all, nil
	}
	edits, err := p.Edits(ctx, a.workingCopy(), a.reader, folder, files)
	return p, edits, err
}

// checkCheckout refuses to touch the user's uncommitted work. The publication's
// own files, which a reset, a stash or an interrupted round left, are not that.
func (a *attempt) checkCheckout(ctx context.Context, folder string, committed git.Folder, own ...git.Folder) error {
	if a.checkout == nil {
		return nil
	}
	if err := a.checkout.Obstacle(folder); err != nil {
		return explainObstacle(err, "in "+a.checkout.Dir)
	}
	changes, err := a.checkout.Changes(ctx, folder, committed, a.index, own...)
	if err != nil {
		return err
	}
	if len(changes) > 0 {
		return fmt.Errorf("%s has uncommitted changes (%s): move them away or undo them",
			filepath.Join(a.checkout.Dir, folder), some(changes))
	}
	for !durable.Exists(filepath.Join(a.checkout.Dir, folder)) {
		folder = path.Dir(folder)
	}
	if err := unix.Access(filepath.Join(a.checkout.Dir, folder), unix.W_OK); err != nil {
		return fmt.Errorf("%s: %w: make it writable", filepath.Join(a.checkout.Dir, folder), err)
	}
	return nil
}

// hides reports whether a sparse checkout leaves folder out of the working copy.
func (a *attempt) hides(folder string) bool {
	return a.checkout != nil && !durable.Exists(filepath.Join(a.checkout.Dir, folder)) &&
		(a.cone.Excludes(folder) || a.index.Under(folder)[result.ProvenanceFile].Hidden)
}

func explainObstacle(err error, where string) error {
	if obstacle, ok := errors.AsType[*git.NotFolderError](err); ok {
		return fmt.Errorf("%s %s is a file, a symbolic link or another repository, "+
			"and the result needs a folder there: move it away", obstacle.Path, where)
	}
	return err
}

func some(names []string) string { return oneLine(model.Some(names)) }
