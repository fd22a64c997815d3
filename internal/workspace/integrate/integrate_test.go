package integrate

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/gittest"
	"github.com/drover-cli/drover/internal/workspace/result"
)

var report = files{"report.md": "report\n"}

func TestCommitsEachPublicationAndNothingElse(t *testing.T) {
	f := newFixture(t)
	f.sh(`echo staged >notes.md; git add notes.md; echo unstaged >todo.md; echo new >draft.md
		git config commit.gpgSign true; git config gpg.program false; mkdir .git/hooks`)
	for _, hook := range []string{"pre-commit", "post-commit", "reference-transaction", "post-index-change"} {
		f.Write(".git/hooks/"+hook, "#!/bin/sh\ntouch .git/hook-ran\n")
	}
	// These names sort differently as files and as folders.
	first := f.publish("a", files{"x.md": "1", "x/y": "2", "x0": "", "old/deep/z": "3", "-é \"q\"*": "\x00\xff"})
	outcomes := f.integrate(first, f.publish("a.b", report), f.publish("a0", report), f.publish("a-", report))
	update := f.publish("a", files{"x.md": "1", "x": "now a file", "x0/y": "now a folder"})
	f.land(update)
	f.sh("test ! -e .git/hook-ran && test ! -e results/review/a/old")
	f.wantLanded(first, outcomes[first.Run])
	f.Git("diff-files", "--quiet", "results")
	f.wantStatus("M  notes.md\n M todo.md\n?? draft.md")
	f.wantTidy()
	want := "Update review of example.com/a: text changed\n\n" +
		"Drover-Run: run-5\nDrover-Method-Commit: c0ffee\nDrover-Source-Revision: abc123\n"
	if got := f.Git("log", "-1", "--format=%B"); got != want {
		t.Errorf("message %q", got)
	}
	f.land(update)
	if got := f.Git("rev-list", "--count", "main"); got != "6" {
		t.Errorf("%s commits, want 6", got)
	}
}

func TestForeignTextStaysText(t *testing.T) {
	p := result.Provenance{Identity: "a\n\nDrover-Run: forged\x00\x1b[2J", Method: result.MethodRef{Name: "m"}}
	got := message("r", p, false, nil)
	if want := "Add m of a Drover-Run: forged [2J\n\nDrover-Run: r\n"; got != want {
		t.Errorf("message %q", got)
	}
}

func TestSettingsDoNotChangeTheBytes(t *testing.T) {
	template := newFixture(t)
	const lfs = "echo 'results/** filter=lfs' >.gitattributes; git add .; git commit -qm lfs"
	for name, setup := range map[string]string{
		"autocrlf":    "git config core.autocrlf true; git config core.safecrlf true",
		"text":        "echo '* text eol=lf ident' >.gitattributes; git add .; git commit -qm text",
		"lfs":         "git config filter.lfs.clean 'tr a-z A-Z'; " + lfs,
		"lfs absent":  lfs,
		"ignored":     "echo results >.gitignore; git add .; git commit -qm ignore",
		"split index": "git config core.splitIndex true; git update-index --split-index --index-version 4",
		"packed refs": "git pack-refs --all",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := template.fork(t)
			f.sh(setup)
			for _, text := range []string{"one\r\ntwo\n$Id: x $\n", "three\r\n"} {
				f.land(f.publish("a", files{"report.md": text, "plain.md": "lf\n"}))
				f.wantStatus("")
			}
			f.wantTidy()
		})
	}
}

func TestConvertedLineEndsAreNoEdit(t *testing.T) {
	f := newFixture(t)
	f.land(f.publish("a", report))
	f.sh("git config core.autocrlf true; rm -r results; git checkout -q results; grep -q '\r' results/review/a/report.md")
	f.land(f.publish("a", files{"report.md": "new\n"}))
	f.wantStatus("")
}

func TestSHA256Repository(t *testing.T) {
	gittest.Isolate(t)
	repo := gittest.Repo{T: t, Dir: t.TempDir()}
	repo.Git("init", "-q", "-b", "main", "--object-format=sha256")
	repo.Commit(nil)
	f := openFixture(repo)
	f.land(f.publish("a", report), f.publish("b", report))
	f.land(f.publish("a", files{"other.md": "x"}))
	f.wantStatus("")
	f.wantTidy()
}

func TestWhereverTheBranchIsCheckedOut(t *testing.T) {
	f := newFixture(t)
	linked := gittest.Repo{T: t, Dir: filepath.Join(t.TempDir(), "linked")}
	f.Git("worktree", "add", "-q", "-b", "team/linked", linked.Dir)
	f.Git("branch", "nowhere")
	other := openFixture(linked)
	there, nowhere := f.publish("a", report), f.publish("a", report)
	there.Branch, nowhere.Branch = "team/linked", "nowhere"
	f.land(there, nowhere)
	f.sh("test ! -e results")
	other.sh("test -e results/review/a/report.md")
	other.land(other.publish("b", report))
	f.sh("test -e results/review/b/report.md")
	f.wantStatus("")
	other.wantStatus("")
	f.wantTidy()
}

func TestSparseCheckouts(t *testing.T) {
	template := newFixture(t)
	for options, visible := range map[string]bool{
		"--cone methods": false, "--cone --sparse-index methods": false,
		"--cone --sparse-index results": true, "--no-cone '/*' '!/other/'": true,
	} {
		t.Run(options, func(t *testing.T) {
			t.Parallel()
			f := template.fork(t)
			f.Commit(files{"methods/m": "m", "other/o": "o"})
			f.land(f.publish("a", files{"report.md": "old", "gone.md": "x"}))
			f.sh("git sparse-checkout set " + options)
			f.land(f.publish("a", report), f.publish("b", report))
			f.wantStatus("")
			if _, err := os.Stat(f.Path("results/review/b/report.md")); (err == nil) != visible {
				t.Errorf("result in the working copy: %v, want %v", err == nil, visible)
			}
			f.sh("test ! -e other; git sparse-checkout disable; test -e other/o; test -e results/review/b/report.md")
			f.wantStatus("")
			f.wantTidy()
		})
	}
}

func TestRefusesOnlyThePublicationInTheWay(t *testing.T) {
	template := newFixture(t)
	const commit = "; git add -A; git commit -qm edit"
	for _, c := range []struct {
		name, script, want string
		forced             bool // Force overcomes it
	}{
		{"unstaged", "echo mine >$r/report.md", "uncommitted changes (report.md)", false},
		{"staged only", "echo mine >$r/report.md; git add $r; echo report >$r/report.md",
			"uncommitted changes (report.md)", false},
		{"assumed unchanged", "git update-index --assume-unchanged $r/report.md; echo mine >$r/report.md",
			"uncommitted changes", false},
		{"deleted", "rm $r/report.md", "uncommitted changes (report.md)", false},
		{"untracked", "echo mine >$r/mine.md", "uncommitted changes (mine.md)", false},
		{"ignored", "echo '*.tmp' >.gitignore; echo mine >$r/x.tmp", "uncommitted changes (x.tmp)", false},
		{"link above", "mv reviews moved; ln -s moved reviews", "reviews in ", false},
		{"committed file above", "rm -r reviews; echo >reviews" + commit, "reviews on main is a file", false},
		{"edited", "echo mine >$r/report.md" + commit, "edited in a commit (report.md)", true},
		{"added to", "ln -s report.md $r/link" + commit, "edited in a commit (link)", true},
		{"no provenance", "rm $r/provenance.json" + commit, "no readable provenance.json (report.md)", true},
		{"other identity", `echo '{"format":1,"identity":"else"}' >$r/provenance.json` + commit, `result of "else"`, false},
		{"newer format", `echo '{"format":2,"identity":{}}' >$r/provenance.json` + commit, "newer drover", false},
		{"damaged", "echo rot >$pub/report.md", "does not match its digest", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := template.fork(t)
			old, pub := f.publish("a", report), f.publish("a", files{"report.md": "new\n"})
			old.Path, pub.Path = "reviews/a", "reviews/a"
			f.land(old)
			f.sh("r=reviews/a; pub='" + pub.Dir + "'; " + c.script)
			const look = "git status --porcelain --ignored; git ls-files -s reviews; cat reviews/a/* 2>&1 || true"
			before := f.sh(look)
			other := f.publish("b", report)
			outcomes := f.integrate(pub, other)
			f.wantLanded(other, outcomes[other.Run])
			if got := outcomes[pub.Run]; !strings.Contains(got.Refusal, c.want) || got.Commit != "" {
				t.Errorf("outcome %+v, want %q", got, c.want)
			}
			pub.Force = true
			if c.forced {
				f.land(pub)
				f.wantStatus("")
			} else if f.integrate(pub)[pub.Run].Refusal == "" || f.sh(look) != before {
				t.Errorf("the user's work changed:\n%s\nwas:\n%s", f.sh(look), before)
			}
			f.wantTidy()
		})
	}
}

func TestRefusesABranchThatTakesNoCommit(t *testing.T) {
	slow(t)
	template := newFixture(t)
	const diverge = "git switch -qc side; echo side >notes.md; git commit -qam side; " +
		"git switch -q main; echo main >notes.md; git commit -qam main; "
	for _, c := range []struct{ want, script, remedy string }{
		{"no longer exists", "git branch -m trunk", "git branch main"},
		{"git merge is unfinished", diverge + "git merge side || true", "git merge --abort"},
		{"git rebase is unfinished", diverge + "git rebase side || true", "git rebase --abort"},
		{"git cherry-pick is unfinished", diverge + "git cherry-pick side || true", "git cherry-pick --abort"},
		{"git revert is unfinished", diverge + "git revert -n HEAD", "git revert --abort"},
		{"git bisect is unfinished", diverge + "git commit -q --allow-empty -m more; git bisect start HEAD HEAD~2",
			"git bisect reset"},
		{"index.lock exists", "touch .git/index.lock", "rm .git/index.lock"},
		{"main.lock exists", "git rev-parse HEAD >.git/refs/heads/main.lock", "rm .git/refs/heads/main.lock"},
		{"which is missing", "git switch -qd; git worktree add -q .git/w main; rm -r .git/w", "git worktree prune"},
	} {
		t.Run(c.want, func(t *testing.T) {
			t.Parallel()
			f := template.fork(t)
			f.sh(c.script)
			pub := f.publish("a", report)
			if got := f.integrate(pub)[pub.Run]; !strings.Contains(got.Refusal, c.want) {
				t.Fatalf("outcome %+v", got)
			}
			f.sh("test ! -e results; " + c.remedy)
			f.land(pub)
			f.wantStatus("")
		})
	}
}

func TestRefusesWithoutAnIdentityOrAPlainPath(t *testing.T) {
	f := newFixture(t)
	gittest.ForgetIdentity(t)
	pub, outside := f.publish("a", report), f.publish("b", report)
	outside.Path = "../b"
	outcomes := f.integrate(pub, outside)
	if !strings.Contains(outcomes[pub.Run].Refusal, "git config user.name") ||
		!strings.Contains(outcomes[outside.Run].Refusal, "cannot hold") {
		t.Fatalf("outcomes %+v", outcomes)
	}
	f.sh("git config user.name Name; git config user.email name@example.com")
	f.land(pub)
}

func TestFileMadeDuringTheRoundIsKept(t *testing.T) {
	f := newFixture(t)
	pub := f.publish("a", files{"a.md": "a", "report.md": "ours"})
	f.intercept("fast-import", "mkdir -p results/review/a; echo mine >results/review/a/report.md")
	if got := f.integrate(pub)[pub.Run]; !strings.Contains(got.Refusal, "uncommitted changes (report.md)") {
		t.Fatalf("outcome %+v", got)
	}
	f.sh("grep -q mine results/review/a/report.md")
	f.wantStatus("?? results/review/a/report.md")
}

func TestBriefLockIsWaitedFor(t *testing.T) {
	f := newFixture(t)
	f.sh("touch .git/index.lock; (sleep 0.1; rm .git/index.lock) >/dev/null 2>&1 &")
	f.land(f.publish("a", report))
	f.wantStatus("")
}

func TestLocksOfOurKilledGitAreRepaired(t *testing.T) {
	f := newFixture(t)
	f.intercept("update-ref", `shift $(($# - 2)); echo $1 >.git/refs/heads/main.lock; touch .git/HEAD.lock; kill -9 $shim`)
	pub := f.publish("a", report)
	if got := f.integrate(pub)[pub.Run]; got.Refusal == "" {
		t.Fatalf("outcome %+v", got)
	}
	f.wantStatus("")
	f.wantTidy()
	f.land(pub)
}

func TestFaultsLoseNothing(t *testing.T) {
	f := newFixture(t)
	pub := f.publish("a", report)
	f.intercept("update-ref", "echo 'fatal: No space left on device'; false")
	failed := errors.New("cannot record")
	for _, want := range []error{syscall.ENOSPC, failed} {
		err := f.in.Integrate(t.Context(), []Publication{pub}, func([]Outcome) error { return failed })
		if !errors.Is(err, want) {
			t.Fatalf("error %v, want %v", err, want)
		}
		f.wantStatus("")
	}
	f.wantLanded(pub, f.integrate()[pub.Run])
	f.wantTidy()
}

func TestProcessesDoNotGrowWithTheRound(t *testing.T) {
	f := newFixture(t)
	f.land(f.publish("first", report))
	calls := f.intercept("none", "true")
	f.integrate()
	if calls() != 0 {
		t.Errorf("%d processes for no work", calls())
	}
	f.integrate(f.publish("second", report))
	forOne := calls()
	var pubs []Publication
	for i := range 40 {
		pubs = append(pubs, f.publish(fmt.Sprint("r", i), report))
	}
	outcomes := f.integrate(pubs...)
	if forMany := calls() - forOne; forMany != forOne || forMany > 9 {
		t.Errorf("%d processes for one result, and %d for many", forOne, forMany)
	}
	f.wantLanded(pubs[20], outcomes[pubs[20].Run])
	f.wantStatus("")
	f.wantTidy()
}

func TestConcurrentRoundsTakeTurnsAndPacksAreMerged(t *testing.T) {
	slow(t)
	f := newFixture(t)
	var group sync.WaitGroup
	for i := range 36 {
		pub, in := f.publish(fmt.Sprint("r", i), report), New(f.in.ws, t.TempDir())
		group.Go(func() {
			err := in.Integrate(t.Context(), []Publication{pub}, func(outcomes []Outcome) error {
				if outcomes[0].Refusal != "" {
					return errors.New(outcomes[0].Refusal)
				}
				return nil
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	packs, _ := filepath.Glob(f.Path(".git/objects/pack/*.pack"))
	if commits := f.Git("rev-list", "--count", "main"); commits != "37" || len(packs) > 8 {
		t.Errorf("%s commits in %d packs", commits, len(packs))
	}
	f.wantStatus("")
	f.wantTidy()
}

func TestTwoRunsForOneFolderLandInOrder(t *testing.T) {
	f := newFixture(t)
	f.land(f.publish("a", report), f.publish("a", files{"report.md": "later"}))
	f.sh("grep -q later results/review/a/report.md")
	f.wantStatus("")
}
