// Package depot carries methods and results between clones, through origin.
// A result is known by its Git tree, which is the same in a publication and,
// once integrated, on any branch.
package depot

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/durable"
	"github.com/drover-cli/drover/internal/git"
	"github.com/drover-cli/drover/internal/lease"
	"github.com/drover-cli/drover/internal/result"
	"github.com/drover-cli/drover/internal/workspace"
)

// The refs on origin.
const (
	// fleetRef is made once. Its commit names the fleet, however a clone spells origin.
	fleetRef = "refs/drover/fleet"
	// resultRefs has a ref for each run whose publication no clone has integrated.
	resultRefs = "refs/drover/results/"
	// shelfRefs has a ref for each clone's results folder that origin's branch lacks.
	shelfRefs = "refs/drover/shelves/"
)

// copies holds a clone's copies of origin's refs, apart from the user's own.
const copies = "refs/drover/origin/"

// refsAtOnce keeps a push's command line short.
const refsAtOnce = 500

// ErrMissing means that origin does not have a result.
var ErrMissing = errors.New("origin does not have the result")

// Depot is origin, as one clone reaches it. It is safe for concurrent use.
type Depot struct{ workspace.Workspace }

// ResultRef is where a run's publication waits.
func ResultRef(run string) string { return resultRefs + run }

// Fleet returns the fleet's name. With found it founds the fleet if origin has
// none; without, the name is then "".
func (d Depot) Fleet(ctx context.Context, found bool) (string, error) {
	const advice = "a fleet's clones share a remote named origin, which they can fetch from and push to"
	commit, err := d.Git().OriginRef(ctx, fleetRef)
	if err == nil && commit == "" && found {
		if commit, _, err = d.Git().Parcel(ctx, map[string]string{"fleet": rand.Text() + "\n"}, "Found a drover fleet"); err == nil {
			err = d.Git().PushRefs(ctx, commit+":"+fleetRef)
		}
		// The push is not forced, so of two founders one wins.
		if winner, _ := d.Git().OriginRef(ctx, fleetRef); winner != "" {
			commit, err = winner, nil
		}
	}
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, advice)
	}
	return fmt.Sprintf("%.16s", commit), nil
}

// Lock takes one of the clone's locks.
func (d Depot) Lock(ctx context.Context, name string) (*lease.Lease, error) {
	dir, err := git.OwnDir(d.CommonDir)
	if err != nil {
		return nil, err
	}
	return lease.Wait(ctx, filepath.Join(dir, "fleet-"+name))
}

// Clone returns the clone's name, which it is given on first use.
func (d Depot) Clone(ctx context.Context) (string, error) {
	lock, err := d.Lock(ctx, "naming")
	if err != nil {
		return "", err
	}
	defer lock.Release()
	path := filepath.Join(filepath.Dir(lock.File().Name()), "clone")
	name, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		name = []byte(strings.ToLower(rand.Text()[:12]))
		err = durable.WriteFile(path, name)
	}
	return string(name), err
}

// fetch copies the refs below the given prefixes of origin.
func (d Depot) fetch(ctx context.Context, prefixes ...string) error {
	lock, err := d.Lock(ctx, "fetch")
	if err != nil {
		return err
	}
	defer lock.Release()
	var refspecs []string
	for _, prefix := range prefixes {
		refspecs = append(refspecs, "+"+prefix+"*:"+copyOf(prefix)+"*")
	}
	// A ref that another clone removes meanwhile can fail the first try.
	if err = d.Git().Mirror(ctx, refspecs...); err != nil {
		err = d.Git().Mirror(ctx, refspecs...)
	}
	return err
}

func copyOf(ref string) string { return copies + strings.TrimPrefix(ref, "refs/") }

// FetchBranches brings origin's branches and tags here.
func (d Depot) FetchBranches(ctx context.Context) error {
	return d.fetch(ctx, "refs/heads/", "refs/tags/")
}

// NewestShared is commit if one of origin's branches or tags contains it, else the newest such ancestor, else "".
func (d Depot) NewestShared(ctx context.Context, commit string) (string, error) {
	if err := d.FetchBranches(ctx); err != nil {
		return "", err
	}
	return d.Git().NewestShared(ctx, commit, copies+"[ht]*")
}

// Publish pushes a run's publication and returns its tree. The ref is the run's
// own, so no host can write over another's result.
func (d Depot) Publish(ctx context.Context, run, dir string) (tree string, err error) {
	_, files, err := result.Read(dir)
	if err != nil {
		return "", err
	}
	provenance, err := os.ReadFile(filepath.Join(dir, result.ProvenanceFile))
	if err != nil {
		return "", err
	}
	files[result.ProvenanceFile] = string(provenance)
	commit, tree, err := d.Git().Parcel(ctx, files, "Publish run "+run)
	if err != nil {
		return "", err
	}
	return tree, d.Git().PushRefs(ctx, "+"+commit+":"+ResultRef(run))
}

// Withdraw removes the publication of a run that no longer counts.
func (d Depot) Withdraw(ctx context.Context, run string) error {
	return d.Git().PushRefs(ctx, ":"+ResultRef(run))
}

// Read calls each with the files of every tree that origin has, fetching as little as it can.
func (d Depot) Read(ctx context.Context, trees []string, each func(tree string, files map[string]string) error) (err error) {
	for _, prefixes := range [][]string{nil, {resultRefs}, {shelfRefs, "refs/heads/"}} {
		if len(prefixes) > 0 {
			err = d.fetch(ctx, prefixes...)
		}
		if err == nil {
			trees, err = d.readPresent(ctx, trees, each)
		}
		if err != nil || len(trees) == 0 {
			return err
		}
	}
	return ErrMissing
}

func (d Depot) readPresent(ctx context.Context, trees []string, each func(string, map[string]string) error) (absent []string, err error) {
	repo := d.Git()
	repo.Env = append(repo.Env, "GIT_NO_LAZY_FETCH=1")
	reader, err := repo.OpenReader(ctx)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	for _, tree := range trees {
		// Another process's fetch may be half done, which the next fetch waits out.
		if files, err := readTree(reader, tree); err != nil || len(files) == 0 {
			absent = append(absent, tree)
		} else if err := each(tree, files); err != nil {
			return nil, err
		}
	}
	return absent, nil
}

func readTree(reader *git.Reader, tree string) (map[string]string, error) {
	folder, err := reader.Folder(tree)
	files := make(map[string]string, len(folder))
	for name, blob := range folder {
		if err == nil && blob.Regular() {
			var data []byte
			data, err = reader.Content(blob.OID)
			files[name] = string(data)
		}
	}
	return files, err
}

// Shelf is a results folder on one branch of one clone.
type Shelf struct{ Clone, Branch, Folder string }

func (s Shelf) prefix() string {
	return fmt.Sprintf("%s%s-%.4x-", shelfRefs, s.Clone, sha256.Sum256([]byte(s.Branch)))
}

func (s Shelf) ref() string {
	return fmt.Sprintf("%s%.4x", s.prefix(), sha256.Sum256([]byte(s.Folder)))
}

// Shelve gives origin the results folder as it is now, and nothing else of the
// branch. Only then does it remove the refs of the runs that are integrated there.
func (d Depot) Shelve(ctx context.Context, shelf Shelf, integrated []string) error {
	lock, err := d.Lock(ctx, "shelf")
	if err != nil {
		return err
	}
	defer lock.Release()
	repo := d.Git()
	reader, err := repo.OpenReader(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	tip := "HEAD"
	if shelf.Branch != "" {
		tip = git.BranchRef(shelf.Branch)
	}
	tree, err := reader.Resolve(tip + ":" + shelf.Folder)
	if err != nil || tree == "" {
		return err
	}
	if err := repo.Append(ctx, shelf.ref(), tree, "Shelve "+shelf.Folder); err != nil {
		return err
	}
	if err := repo.PushRefs(ctx, "+"+shelf.ref()+":"+shelf.ref()); err != nil {
		return err
	}
	for runs := range slices.Chunk(integrated, refsAtOnce) {
		var removals, local []string
		for _, run := range runs {
			removals, local = append(removals, ":"+ResultRef(run)), append(local, copyOf(ResultRef(run)))
		}
		if err := repo.PushRefs(ctx, removals...); err != nil {
			return err
		}
		if err := repo.DeleteRefs(ctx, local); err != nil {
			return err
		}
	}
	return nil
}

// Unshelve removes a branch's shelves if origin has the branch itself.
func (d Depot) Unshelve(ctx context.Context, clone, branch string) error {
	lock, err := d.Lock(ctx, "shelf")
	if err != nil {
		return err
	}
	defer lock.Release()
	repo := d.Git()
	refs, err := repo.RefsUnder(ctx, Shelf{Clone: clone, Branch: branch}.prefix()+"*")
	if err != nil || len(refs) == 0 {
		return err
	}
	if shared, err := d.NewestShared(ctx, git.BranchRef(branch)); err != nil || shared != git.BranchRef(branch) {
		return err
	}
	var removals []string
	for _, ref := range refs {
		removals = append(removals, ":"+ref)
	}
	if err := repo.PushRefs(ctx, removals...); err != nil {
		return err
	}
	return repo.DeleteRefs(ctx, refs)
}
