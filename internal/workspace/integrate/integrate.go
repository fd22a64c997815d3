// Package integrate commits publications to the user's branch: exactly the
// published bytes, once, and nothing of the user's.
//
// A batch is written in this order: objects, journal, working files, index,
// branch, the caller's record. Moving the branch first would leave, after a
// crash, a staged deletion for the user's next commit to carry out.
//
// The index is locked from the first look until the branch has moved. Only the
// branch's tree says whether a publication needs a commit, and files that are
// the publication's own are in nobody's way. So an interrupted batch is simply
// tried again, and its journal says what to take back if it is then refused.
package integrate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/sys/lease"
	"github.com/drover-cli/drover/internal/workspace"
)

const (
	// batchLimit bounds the journal, and how long the index stays locked.
	batchLimit = 256
	// tries is how often a batch is rebuilt around the user's own work.
	tries = 8
)

// Publication is a run's result and where it belongs.
type Publication struct {
	Run    string `json:"run"`
	Branch string `json:"branch"`
	// Path is relative to the workspace's root, such as results/review/SLUG.
	Path string `json:"path"`
	// Dir was made by result.Write.
	Dir string `json:"dir"`
	// Force may replace a committed result that a person edited, but never uncommitted changes.
	Force bool `json:"force,omitempty"`
}

// Outcome is what became of a publication.
type Outcome struct {
	Run    string
	Commit string
	// Refusal is empty if the publication is integrated, else the cause and the next step.
	Refusal string
}

// Integrator integrates into one workspace. Concurrent rounds take turns.
type Integrator struct {
	ws          workspace.Workspace
	journalFile string
}

// New returns an Integrator that keeps its journal in journalDir.
func New(ws workspace.Workspace, journalDir string) *Integrator {
	return &Integrator{ws: ws, journalFile: filepath.Join(journalDir, "integration.json")}
}

// Integrate finishes an interrupted round, if there is one, and then commits
// or refuses each of pubs.
//
// record must store outcomes durably. It may be called several times, and
// after an interruption it is told again of runs that are not in pubs or that
// it has already stored. An error is a local fault that loses nothing: call again.
func (in *Integrator) Integrate(ctx context.Context, pubs []Publication, record func([]Outcome) error) error {
	if len(pubs) == 0 && !durable.Exists(in.journalFile) && !git.LockedByDrover(in.ws.GitDir) {
		return nil
	}
	lock, err := lockIntegration(ctx, in.ws)
	if err != nil {
		return err
	}
	defer lock.Release()

	r := &round{Integrator: in, repo: in.ws.Git(), record: record}
	r.repo.Hold = []*os.File{lock.File()}
	if err := r.tidy(ctx); err != nil {
		return fmt.Errorf("tidy after an interrupted round: %w", err)
	}
	if r.open, err = readJournal(in.journalFile); err != nil {
		return err
	}
	for _, batch := range batches(r.open, pubs) {
		if err := r.deliver(ctx, batch); err != nil {
			return err
		}
	}
	// Only the number of packs depends on this, and the next round tries again.
	_ = git.ReleasePacks(in.ws.CommonDir)
	_ = r.repo.MergePacks(ctx, in.ws.CommonDir)
	return nil
}

// lockIntegration takes the lock that all worktrees of the repository share.
func lockIntegration(ctx context.Context, ws workspace.Workspace) (*lease.Lease, error) {
	lock, err := git.Lock(ctx, ws.CommonDir, "integration")
	if err != nil {
		return nil, fmt.Errorf("wait for other integrations: %w", err)
	}
	return lock, nil
}

// batches groups the work: first the interrupted batch, then publications
// that share a branch and no folder, in the order given.
func batches(open *journal, pubs []Publication) [][]item {
	var resumed []item
	if open != nil {
		resumed = slices.Clone(open.Items)
	}
	var all [][]item
	latest := map[string]int{} // branch to its last batch
	for _, pub := range pubs {
		if i := slices.IndexFunc(resumed, func(it item) bool { return it.Run == pub.Run }); i >= 0 {
			resumed[i].Dir = pub.Dir
			resumed[i].Force = pub.Force
			continue
		}
		overlaps := func(it item) bool { return git.Overlap(it.Path, pub.Path) }
		i, started := latest[pub.Branch]
		if !started || len(all[i]) == batchLimit || slices.ContainsFunc(all[i], overlaps) {
			i = len(all)
			all = append(all, nil)
			latest[pub.Branch] = i
		}
		all[i] = append(all[i], item{Publication: pub})
	}
	if len(resumed) > 0 {
		return slices.Insert(all, 0, resumed)
	}
	return all
}

// localFault returns err if it says nothing about a publication or the
// repository, and so must not become a refusal.
func localFault(ctx context.Context, err error) error {
	if ctx.Err() != nil || model.IsDiskFault(err) || errors.Is(err, errJournal) {
		return err
	}
	return nil
}

func refuse(items []item, cause error) []Outcome {
	outcomes := make([]Outcome, len(items))
	for i, it := range items {
		outcomes[i] = refusal(it, cause)
	}
	return outcomes
}

func refusal(it item, cause error) Outcome {
	return Outcome{Run: it.Run, Refusal: cause.Error() + "; then run `resume`"}
}
