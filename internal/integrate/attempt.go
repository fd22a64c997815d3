package integrate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/drover-cli/drover/internal/crash"
	"github.com/drover-cli/drover/internal/git"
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
}

// attempt returns an outcome for each item. After an error, r.open says what
// is to be taken back.
func (r *round) attempt(ctx context.Context, items []item) ([]Outcome, error) {
	reader, err := r.repo.OpenReader(ctx)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	a := &attempt{round: r, branch: items[0].Branch, reader: reader}
	if err := a.survey(ctx, items); err != nil {
		return nil, err
	}
	if a.series, err = r.repo.NewSeries(reader, r.ws.CommonDir, a.base); err != nil {
		return nil, err
	}
	defer a.series.Close()

	j := &journal{Format: journalFormat, Branch: a.branch, Base: a.base}
	outcomes := make([]Outcome, len(items))
	for i := range items {
		tip := a.series.Tip
		commit, err := a.add(ctx, &items[i])
		if fault := localFault(ctx, err); fault != nil {
			return nil, fault
		}
		if outcomes[i] = (Outcome{Run: items[i].Run, Commit: commit}); err != nil {
			outcomes[i] = refusal(items[i], err)
		}
		if a.series.Tip != tip {
			j.Items = append(j.Items, items[i])
		}
	}
	if len(j.Items) == 0 {
		return outcomes, nil
	}
	if j.Tip = a.series.Tip; a.checkout != nil {
		j.Checkout = a.checkout.GitDir
	}
	crash.Point("before store commits")
	if err := a.series.Store(ctx); err != nil {
		return nil, err
	}
	if err := j.write(r.journalFile); err != nil {
		return nil, err
	}
	r.open = j
	return outcomes, a.land(context.WithoutCancel(ctx), j)
}

// survey reads the state of the branch and its checkout, and refuses one that takes no commit now.
func (a *attempt) survey(ctx context.Context, items []item) (err error) {
	if a.checkout, err = a.checkoutOf(ctx, a.branch); err != nil {
		return err
	}
	if err := git.AwaitBranch(ctx, a.ws.CommonDir, a.branch); err != nil {
		return err
	}
	if a.checkout != nil {
		if err := a.checkout.AwaitUnlocked(ctx); err != nil {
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
	if paths := slices.DeleteFunc(folders(items), func(path string) bool { return checkPath(path) != nil }); len(paths) > 0 {
		a.index, err = a.checkout.ReadIndex(ctx, paths...)
	}
	return err
}

// checkoutOf returns the working copy that has branch checked out, or nil.
func (r *round) checkoutOf(ctx context.Context, branch string) (*git.Checkout, error) {
	checkouts, err := r.repo.Checkouts(ctx, git.Layout(r.ws))
	var found *git.Checkout
	for _, c := range checkouts {
		switch operation := c.Unfinished(branch); {
		case operation != "":
			return nil, unfinished(operation, c)
		case c.Branch != branch:
		case !c.Present():
			return nil, fmt.Errorf("%s is checked out in %s, which is missing: run `git worktree repair` where it is now, or `git worktree prune`", branch, c.Dir)
		case found != nil:
			return nil, fmt.Errorf("%s is checked out in both %s and %s: switch one of them to another branch", branch, found.Dir, c.Dir)
		default:
			found = &c
		}
	}
	return found, err
}

func unfinished(operation string, c git.Checkout) error {
	return fmt.Errorf("a git %s is unfinished in %s: finish or abort it", operation, c.Dir)
}

// authorship is remembered for a while, since asking costs two processes.
func (r *round) authorship(ctx context.Context) (git.Authorship, error) {
	if time.Since(r.asked) < time.Minute {
		return r.who, nil
	}
	who, err := r.repo.Authorship(ctx)
	if git.ExitCode(err) > 0 {
		return who, errors.New("git has no name and email to commit with: set them with `git config user.name NAME` and `git config user.email ADDRESS`")
	}
	if err == nil {
		r.who, r.asked = who, time.Now()
	}
	return who, err
}

// land carries out a journalled batch.
func (a *attempt) land(ctx context.Context, j *journal) (err error) {
	repo := a.repo
	if a.checkout != nil {
		repo = a.checkout.Repo // so that HEAD's reflog there shows the move
		if err := a.updateCheckout(ctx, j.Items); err != nil {
			return err
		}
	}
	reason := fmt.Sprintf("drover: integrate %d", len(j.Items))
	if err := repo.MoveBranch(ctx, a.branch, j.Base, j.Tip, reason); err != nil {
		if tip, _ := a.reader.Resolve(git.BranchRef(a.branch)); tip != j.Base {
			return git.ErrMoved
		}
		return err
	}
	if err := git.SyncBranch(a.ws.CommonDir, a.branch); err != nil {
		return err
	}
	return a.followUser(ctx, j.Items)
}

func (a *attempt) updateCheckout(ctx context.Context, items []item) (err error) {
	var moves []move
	var edits []git.IndexEdit
	for _, it := range items {
		for _, name := range it.changed() {
			from, to, path := it.Before[name], it.After[name], it.Path+"/"+name
			if it.Hidden {
				edits = append(edits, git.IndexEdit{Path: path, From: from, To: to, Hidden: true})
				continue
			}
			content := func() ([]byte, error) { return os.ReadFile(filepath.Join(it.Dir, name)) }
			moves = append(moves, move{path: path, from: from, to: to, content: content})
		}
	}
	if err := moveFiles(ctx, *a.checkout, moves); err != nil {
		return err
	}
	for _, m := range moves {
		edits = append(edits, git.IndexEdit{Path: m.path, From: m.from, To: m.to, Written: m.written})
	}
	a.index, err = a.checkout.EditIndex(ctx, a.index, edits)
	return err
}

// followUser mends the checkouts if the user switched branch, reset or
// stashed in the instant before the branch moved.
func (a *attempt) followUser(ctx context.Context, items []item) error {
	checkouts, err := a.repo.Checkouts(ctx, git.Layout(a.ws))
	for _, c := range checkouts {
		updated := a.checkout != nil && c.GitDir == a.checkout.GitDir
		switch {
		case updated && c.Branch != a.branch:
			err = errors.Join(err, align(ctx, c, items, item.after))
		case c.Branch == a.branch && (!updated || c.Rewritten(a.index)):
			err = errors.Join(err, align(ctx, c, items, item.before))
		}
	}
	return err
}
