// Package origin carries methods and results between clones, through origin.
// A result is known by its Git tree, which is the same in a publication and,
// once integrated, on any branch.
package origin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/sys/lease"
	"github.com/drover-cli/drover/internal/workspace"
)

// The refs on origin.
const (
	// fleetRef is made once. Its commit names the fleet, however a clone spells origin.
	fleetRef = "refs/drover/fleet"
	// resultRefs has a ref for each run whose publication no clone has integrated.
	resultRefs = "refs/drover/results/"
	// archiveRefs has a ref for each unpushed branch, with the publications that it has received.
	archiveRefs = "refs/drover/shelves/"
)

// copies holds a clone's copies of origin's refs, apart from the user's own.
const copies = "refs/drover/origin/"

// refsAtOnce keeps a push's command line short.
const refsAtOnce = 500

// ErrMissing means that origin does not have a result.
var ErrMissing = errors.New("origin does not have the result")

// Remote is origin, as one clone reaches it. It is safe for concurrent use.
type Remote struct{ workspace.Workspace }

// ResultRef is where a run's publication waits.
func ResultRef(run string) string { return resultRefs + run }

// FleetID is the commit that founded a fleet, or "" if origin has none. The
// server learns only its start, as the fleet's name, so the whole is a secret of the clones.
type FleetID string

// Name names the fleet on the server.
func (id FleetID) Name() string {
	if id == "" {
		return "unfounded"
	}
	return string(id[:16])
}

// Fleet returns origin's fleet. With found it founds one if origin has none.
func (r Remote) Fleet(ctx context.Context, found bool) (FleetID, error) {
	const advice = "a fleet's clones share a remote named origin, which they can fetch from and push to"
	commit, err := r.Git().OriginRef(ctx, fleetRef)
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, advice)
	}
	if commit != "" || !found {
		return FleetID(commit), nil
	}
	commit, err = r.found(ctx)
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, advice)
	}
	return FleetID(commit), nil
}

func (r Remote) found(ctx context.Context) (string, error) {
	commit, _, err := r.Git().Parcel(ctx, map[string]string{"fleet": rand.Text() + "\n"}, "Found a drover fleet")
	if err != nil {
		return "", err
	}
	pushErr := r.Git().PushRefs(ctx, commit+":"+fleetRef)
	// The push is not forced, so of two founders one wins.
	if winner, _ := r.Git().OriginRef(ctx, fleetRef); winner != "" {
		return winner, nil
	}
	return commit, pushErr
}

// Lock takes one of the clone's locks.
func (r Remote) Lock(ctx context.Context, name string) (*lease.Lease, error) {
	return git.Lock(ctx, r.CommonDir, "fleet-"+name)
}

// Clone returns the clone's name, which it is given on first use.
func (r Remote) Clone(ctx context.Context) (string, error) {
	lock, err := r.Lock(ctx, "naming")
	if err != nil {
		return "", err
	}
	defer lock.Release()
	path := filepath.Join(filepath.Dir(lock.File().Name()), "clone")
	defer git.Share(path)
	stored, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		name := strings.ToLower(rand.Text()[:12])
		return name, durable.WriteFile(path, []byte(name))
	}
	if err != nil {
		return "", fmt.Errorf("read this clone's name: %w", err)
	}
	return string(stored), nil
}

// fetch copies the refs below the given prefixes of origin.
func (r Remote) fetch(ctx context.Context, prefixes ...string) error {
	lock, err := r.Lock(ctx, "fetch")
	if err != nil {
		return err
	}
	defer lock.Release()
	var refspecs []string
	for _, prefix := range prefixes {
		refspecs = append(refspecs, "+"+prefix+"*:"+copyOf(prefix)+"*")
	}
	// A ref that another clone removes meanwhile can fail the first try.
	err = r.Git().Mirror(ctx, refspecs...)
	if err != nil {
		err = r.Git().Mirror(ctx, refspecs...)
	}
	return err
}

func copyOf(ref string) string { return copies + strings.TrimPrefix(ref, "refs/") }

// FetchBranches brings origin's branches and tags here.
func (r Remote) FetchBranches(ctx context.Context) error {
	return r.fetch(ctx, "refs/heads/", "refs/tags/")
}

// NewestShared is commit if one of origin's branches or tags contains it, else the newest such ancestor, else "".
func (r Remote) NewestShared(ctx context.Context, commit string) (string, error) {
	if err := r.FetchBranches(ctx); err != nil {
		return "", err
	}
	return r.Git().NewestShared(ctx, commit, copies+"[ht]*")
}
