package git_test

import (
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/testutil/gittest"
)

func TestFetchTipTakesOneCommitOfTheDefaultBranch(t *testing.T) {
	origin := gittest.New(t)
	origin.Commit(files{"v": "1"})
	origin.Git("switch", "--quiet", "--create", "trunk")
	tip := origin.Commit(files{"v": "2"})
	// The address leads there only by settings that are included for it.
	const address = "file:///nowhere/repository"
	origin.Git("config", "--file", "included", "url.file://"+origin.Dir+".insteadOf", address)
	origin.Git("config", "--global", "includeIf.hasconfig:remote.*.url:"+address+".path", origin.Path("included"))
	if origin.Git("-c", "remote.r.url="+address, "ls-remote", "--get-url", address) == address {
		t.Skip("this git cannot include settings by a remote's URL")
	}

	fetched := gittest.Repo{T: t, Dir: t.TempDir()}
	must(t, git.Remote{URL: address, Stall: time.Minute}.FetchTip(t.Context(), fetched.Dir))
	if got := fetched.Git("rev-list", git.FetchedTip); got != tip {
		t.Errorf("fetched %q, want %s", got, tip)
	}
}

func TestParcelDependsOnlyOnItsContent(t *testing.T) {
	r := gittest.New(t)
	content := files{"a/b": "1", `"c`: "2"}
	commit, tree, err := git.Repo{Dir: r.Dir}.Parcel(t.Context(), content, "Publish")
	must(t, err)
	if refs := r.Git("for-each-ref"); refs != "" {
		t.Errorf("it left refs: %s", refs)
	}
	if want := r.Git("rev-parse", r.Commit(content)+"^{tree}"); tree != want {
		t.Errorf("the tree is %s, want %s", tree, want)
	}
	if again, _, err := (git.Repo{Dir: r.Dir}).Parcel(t.Context(), content, "Publish"); again != commit {
		t.Errorf("made %s, and then %s, %v", commit, again, err)
	}
}
