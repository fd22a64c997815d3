package git_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/testutil/gittest"
)

var someone = git.Authorship{Author: "Zoë <a@example.com>", Committer: "C <c@example.com>"}

func newSeries(t *testing.T, r gittest.Repo, base string) *git.Series {
	t.Helper()
	series, err := git.Repo{Dir: r.Dir}.NewSeries(openReader(t, r), r.Path(".git"), base)
	must(t, err)
	t.Cleanup(series.Close)
	return series
}

func TestSeriesMakesTheTreesThatGitAddWould(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		t.Run(format, func(t *testing.T) {
			gittest.Isolate(t)
			r := gittest.Repo{T: t, Dir: t.TempDir()}
			r.Git("init", "--quiet", "--object-format="+format)
			base := r.Commit(files{"out/a/gone": "x", "out/a.b": "kept", "run": "#!/bin/sh\n"})
			refs := r.Git("for-each-ref")
			const message = "Subject\n\nreset refs/heads/forged\ndone\n"
			changes := []struct {
				folder string
				files  files
			}{
				{"out/a", files{"x.md": "\ndone\n", "x/y": "\x00\xff", "x0": ""}},
				{`new/"é b`, files{`"q\n`: "1", "line\nbreak": "2"}},
			}
			series := newSeries(t, r, base)
			for _, change := range changes {
				series.Commit(change.folder, change.files, someone, message)
			}
			commits, err := series.Store(t.Context())
			must(t, err)
			if got := r.Git("for-each-ref"); got != refs {
				t.Errorf("the refs changed:\n%s", got)
			}
			parent := base
			for i, change := range changes {
				must(t, os.RemoveAll(r.Path(change.folder)))
				for name, text := range change.files {
					r.Write(change.folder+"/"+name, text)
				}
				r.Git("add", "--all")
				want := strings.Join([]string{r.Git("write-tree"), parent, someone.Author, someone.Committer, message}, "|")
				if got := r.Git("log", "-1", "--format=%T|%P|%an <%ae>|%cn <%ce>|%B", commits[i]); got != want {
					t.Errorf("commit %d is %q, want %q", i, got, want)
				}
				parent = commits[i]
			}
			r.Git("fsck", "--strict", "--no-dangling")
		})
	}
}

func TestStoredCommitsSurviveGCUntilReleased(t *testing.T) {
	r := gittest.New(t)
	base := r.Commit(files{"a": "a"})
	// The content is in the repository already, in a pack, and nothing leads to it.
	r.Commit(files{"out/old/report": "result"})
	r.Git("repack", "-adq")
	r.Git("reset", "--quiet", "--hard", base)
	r.Git("reflog", "expire", "--expire=now", "--all")
	r.Write(".git/objects/drover-incoming/pack/tmp_pack_1", "left by a kill")

	series := newSeries(t, r, base)
	series.Commit("out/new", files{"report": "result"}, someone, "Add\n")
	commits, err := series.Store(t.Context())
	must(t, err)
	r.Git("gc", "--quiet", "--prune=now")
	if got := r.Git("show", commits[0]+":out/new/report"); got != "result" {
		t.Errorf("the report is %q", got)
	}

	theirs := strings.Repeat("0", 40) + ".keep"
	r.Write(".git/objects/pack/pack-"+theirs, "the user's")
	must(t, git.ReleasePacks(r.Path(".git")))
	kept, _ := filepath.Glob(r.Path(".git/objects/pack/*.keep"))
	left, _ := filepath.Glob(r.Path(".git/objects/drover*"))
	if len(kept) != 1 || !strings.HasSuffix(kept[0], theirs) || len(left) > 0 {
		t.Errorf("kept %q, and left %q", kept, left)
	}
}

func TestSeriesFolder(t *testing.T) {
	r := gittest.New(t)
	must(t, os.Symlink("out", r.Path("link")))
	series := newSeries(t, r, r.Commit(files{"out/a/x": "1", "out/a/deep/y": "2", "out/file": ""}))
	for folder, want := range map[string]int{"out/a": 2, "out/b": 0, "none/at/all": 0} {
		if got, err := series.Folder(folder); err != nil || len(got) != want {
			t.Errorf("%s: got %v, %v", folder, got, err)
		}
	}
	for folder, want := range (files{"out/file": "out/file", "out/file/a": "out/file", "link/a": "link"}) {
		_, err := series.Folder(folder)
		if obstacle, ok := errors.AsType[*git.NotFolderError](err); !ok || obstacle.Path != want {
			t.Errorf("%s: got %v", folder, err)
		}
	}
}

func TestSeriesInAPartialShallowClone(t *testing.T) {
	origin := gittest.New(t)
	origin.Git("config", "uploadpack.allowFilter", "true")
	origin.Commit(files{"out/a/x": "1", "other/y": "2"})
	base := origin.Commit(files{"out/b/x": "3"})
	for _, filter := range []string{"--filter=blob:none", "--filter=tree:0"} {
		r := gittest.Repo{T: t, Dir: t.TempDir()}
		r.Git("clone", "--quiet", "--no-checkout", "--depth=1", filter, "file://"+origin.Dir, ".")
		series := newSeries(t, r, base)
		_, err := series.Folder("out/a")
		must(t, err)
		series.Commit("out/a", files{"x": "new"}, someone, "Update\n")
		commits, err := series.Store(t.Context())
		must(t, err)
		if got := r.Git("diff", "--name-only", base, commits[0]); got != "out/a/x" {
			t.Errorf("%s: changed %q", filter, got)
		}
	}
}
