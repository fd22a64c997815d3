package integrate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// attempt is one try at a batch, on one tip of its branch.
type attempt struct {
	*round
	branch, base string
	reader       *git.Reader
	series       *git.Series
	// checkout is nil if the branch is checked out nowhere.
	checkout *git.Checkout
	index    git.Index
	cone     git.Cone
	filters  result.Filters
}

// attempt returns an outcome for each item. It has no commit yet if the branch
// had the result already. Afterwards r.open says what may need repair.
func (r *round) attempt(ctx context.Context, locks *git.IndexLocks, items []item) ([]Outcome, error) {
	reader, err := r.repo.OpenReader(ctx)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	a := &attempt{round: r, branch: items[0].Branch, reader: reader}
	if err := a.readState(ctx, locks, items); err != nil {
		return nil, err
	}
	if err := a.findFilters(ctx, items); err != nil {
		return nil, err
	}
	if a.series, err = r.repo.NewSeries(reader, r.ws.CommonDir, a.base); err != nil {
		return nil, err
	}
	defer a.series.Close()

	var committed []item
	var positions []int // of committed, in items
	outcomes := make([]Outcome, len(items))
	for i := range items {
		added, err := a.add(ctx, &items[i])
		if fault := localFault(ctx, err); fault != nil {
			return nil, fault
		}
		outcomes[i] = Outcome{Run: items[i].Run}
		if err != nil {
			outcomes[i] = refusal(items[i], err)
		}
		if added {
			committed = append(committed, items[i])
			positions = append(positions, i)
		}
	}
	if len(committed) == 0 {
		return outcomes, nil
	}
	crash.Point("before store commits")
	commits, err := a.series.Store(ctx)
	if err != nil {
		return nil, err
	}
	for n, i := range positions {
		outcomes[i].Commit = commits[n]
	}
	// What an earlier try accepted may have files in the checkout, so it stays in the journal.
	accepted := slices.DeleteFunc(slices.Clone(items), func(it item) bool { return it.After == nil })
	j := &journal{Format: journalFormat, Branch: a.branch, Base: a.base, Tip: commits[len(commits)-1], Items: accepted}
	if a.checkout != nil {
		j.Checkout = a.checkout.GitDir
	}
	if err := j.write(r.journalFile); err != nil {
		return nil, err
	}
	r.open = j
	if err := a.land(context.WithoutCancel(ctx), j, committed); err != nil {
		return nil, err
	}
	j.landed = len(committed) == len(accepted)
	return outcomes, nil
}

// readState reads the state of the branch and its checkout, and refuses one that takes no commit now.
func (a *attempt) readState(ctx context.Context, locks *git.IndexLocks, items []item) error {
	checkouts, err := a.checkouts(ctx)
	if err != nil {
		return err
	}
	if a.checkout, err = checkoutOf(checkouts, a.branch); err != nil {
		return err
	}
	for _, c := range checkouts {
		hasBranch := c.Branch == a.branch
		switch {
		case !locks.Covers(c) && c.Present() && (hasBranch || a.checkout == nil):
			err = git.ErrMoved
		case hasBranch:
			err = c.AwaitHead(ctx)
		case locks.Covers(c) && a.open != nil && c.GitDir == a.open.Checkout:
			// It has left the branch since it was changed, and the next journal will not name it.
			err = align(ctx, c, locks, a.open.Items)
		}
		if err != nil {
			return err
		}
	}
	if a.base, err = a.reader.Resolve(git.BranchRef(a.branch)); err != nil {
		return err
	}
	if a.base == "" {
		return fmt.Errorf("the branch %s no longer exists: make it again with `git branch %[1]s`", a.branch)
	}
	if a.checkout == nil {
		return nil
	}
	if a.cone, err = a.checkout.Cone(ctx); err != nil {
		return err
	}
	paths := slices.DeleteFunc(folders(items), func(path string) bool { return checkPath(path) != nil })
	if len(paths) > 0 {
		a.index, err = a.checkout.ReadIndex(ctx, paths...)
	}
	return err
}

// workingCopy is where the user's filters run: in the branch's checkout, if it has one.
func (a *attempt) workingCopy() git.Repo {
	if a.checkout != nil {
		return a.checkout.Repo
	}
	return a.repo
}

func (a *attempt) findFilters(ctx context.Context, items []item) (err error) {
	layout := result.Layout{}
	for _, it := range items {
		// add refuses those that are left out.
		p, err := result.ReadProvenance(it.Dir)
		if err == nil && checkPath(it.Path) == nil && result.CheckNames(p.Files) == nil {
			layout[it.Path] = p.Names()
		}
	}
	to := result.Destination{Repo: a.workingCopy(), GitDir: a.ws.GitDir, Tip: a.base, CheckedOut: a.checkout != nil}
	a.filters, err = result.FindFilters(ctx, a.reader, to, layout)
	return err
}

// authorship asks git once for each round.
func (r *round) authorship(ctx context.Context) (git.Authorship, error) {
	if r.who != (git.Authorship{}) {
		return r.who, nil
	}
	who, err := r.repo.Authorship(ctx)
	if git.ExitCode(err) > 0 {
		return who, errors.New("git has no name and email to commit with: " +
			"set them with `git config user.name NAME` and `git config user.email ADDRESS`")
	}
	r.who = who
	return who, err
}

// land carries out a journalled batch.
func (a *attempt) land(ctx context.Context, j *journal, items []item) error {
	if a.checkout != nil {
		if err := a.updateCheckout(ctx, items); err != nil {
			return err
		}
	}
	reason := fmt.Sprintf("drover: integrate %d", len(j.Items))
	// It is moved from its checkout, so that HEAD's reflog there shows the move.
	if err := a.workingCopy().MoveBranch(ctx, a.branch, j.Base, j.Tip, reason); err != nil {
		if tip, _ := a.reader.Resolve(git.BranchRef(a.branch)); tip != j.Base {
			return git.ErrMoved
		}
		return err
	}
	return nil
}

func (a *attempt) updateCheckout(ctx context.Context, items []item) error {
	var moves []move
	var edits []git.IndexEdit
	for _, it := range items {
		for _, name := range it.changed() {
			from, to := it.Before[name], it.After[name]
			path := it.Path + "/" + name
			if it.Hidden {
				edits = append(edits, git.IndexEdit{Path: path, From: from, To: to, Hidden: true})
				continue
			}
			content := func() ([]byte, error) { return it.read(name) }
			filtered := to != it.published[name]
			moves = append(moves, move{path: path, from: from, to: to, content: content, filtered: filtered})
		}
	}
	if err := moveFiles(ctx, *a.checkout, moves); err != nil {
		return err
	}
	for _, m := range moves {
		edits = append(edits, git.IndexEdit{Path: m.path, From: m.from, To: m.to, Written: m.written})
	}
	return a.checkout.EditIndex(ctx, edits)
}

// read reads a file of the publication again, since a batch may not fit in memory.
func (it item) read(name string) ([]byte, error) {
	data, err := os.ReadFile(filepath.Join(it.Dir, name))
	if err != nil {
		return nil, fmt.Errorf("read the publication: %w", err)
	}
	if !it.published[name].Has(data) {
		return nil, git.ErrMoved
	}
	return data, nil
}
