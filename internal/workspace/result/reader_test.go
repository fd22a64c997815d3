package result

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/gittest"
	"github.com/drover-cli/drover/internal/workspace"
)

var shelved = map[string]string{"report.md": "one\ntwo\n", "data/crlf.csv": "a\r\nb\r\n"}

func shelve(t *testing.T, slugs ...string) gittest.Repo {
	repo := gittest.New(t)
	for _, slug := range slugs {
		must(t, Write(repo.Path("results/"+slug), shelved, Provenance{Identity: slug}))
	}
	repo.Commit(nil)
	return repo
}

func open(t *testing.T, repo gittest.Repo, branch string) *Reader {
	ws, err := workspace.Open(t.Context(), repo.Dir)
	must(t, err)
	shelf, err := OpenReader(t.Context(), ws, branch, "results")
	must(t, err)
	t.Cleanup(func() { _ = shelf.Close() })
	return shelf
}

func wantEdited(t *testing.T, shelf *Reader, slug string, want ...string) {
	t.Helper()
	if got, err := shelf.Edited(slug); err != nil || !slices.Equal(got, want) {
		t.Errorf("%s: edited %q, %v; want %q", slug, got, err, want)
	}
}

func TestShelfIsASnapshot(t *testing.T) {
	repo := shelve(t, "a", "b")
	repo.Commit(map[string]string{"results/README.md": "", "results/mine/x": "", "results/new/provenance.json": `{"format":9}`})
	shelf := open(t, repo, "HEAD")
	wantEdited(t, shelf, "b")
	must(t, Write(repo.Path("results/a"), map[string]string{"report.md": "later"}, Provenance{Identity: "later"}))
	repo.Commit(nil)
	wantEdited(t, shelf, "a")

	if got := shelf.Slugs(); !slices.Equal(got, []string{"a", "b", "mine", "new"}) {
		t.Errorf("slugs %q", got)
	}
	var group sync.WaitGroup
	for slug, want := range map[string]error{"a": nil, "b": nil, "mine": ErrForeign, "new": ErrNewerFormat, "none": nil} {
		group.Go(func() {
			for range readAheadAfter { // together these pass from single reads to the stream
				p, found, err := shelf.Lookup(slug)
				if !errors.Is(err, want) || found != (slug != "none") || found && err == nil && p.Identity != slug {
					t.Errorf("%s: %q, %v, %v", slug, p.Identity, found, err)
					return
				}
			}
		})
	}
	group.Wait()
	if got, err := shelf.Files("a"); err != nil || !maps.Equal(got, shelved) {
		t.Errorf("files %q, %v", got, err)
	}
	if got, err := shelf.File("a", "report.md"); err != nil || got != shelved["report.md"] {
		t.Errorf("file %q, %v", got, err)
	}
	if _, err := shelf.File("a", "data"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a folder as a file: %v", err)
	}
	if got := open(t, repo, "absent").Slugs(); len(got) > 0 {
		t.Errorf("an absent branch has %q", got)
	}
}

func TestEdited(t *testing.T) {
	repo := shelve(t, "clean", "committed", "staged", "unstaged")
	must(t, os.Remove(repo.Path("results/committed/data/crlf.csv")))
	repo.Commit(map[string]string{"results/committed/report.md": "mine", "results/committed/added.md": ""})
	repo.Git("branch", "side")
	repo.Write("results/staged/report.md", "mine")
	repo.Git("add", ".")
	repo.Write("results/staged/report.md", shelved["report.md"])
	repo.Write("results/unstaged/report.md", "mine")
	repo.Write("results/untracked/mine.md", "mine")

	shelf := open(t, repo, "main")
	wantEdited(t, shelf, "clean")
	wantEdited(t, shelf, "absent")
	wantEdited(t, shelf, "committed", "added.md", "data/crlf.csv", "report.md")
	wantEdited(t, shelf, "staged", "report.md")
	wantEdited(t, shelf, "unstaged", "report.md")
	wantEdited(t, shelf, "untracked", "mine.md")
	wantEdited(t, open(t, repo, "side"), "unstaged")
}

func TestAutocrlfIsNoEdit(t *testing.T) {
	repo := shelve(t, "a")
	repo.Commit(map[string]string{".gitattributes": "* text eol=crlf\n"})
	repo.Git("add", "--renormalize", ".")
	repo.Commit(nil)
	must(t, os.RemoveAll(repo.Path("results")))
	repo.Git("checkout", "results")
	wantEdited(t, open(t, repo, "main"), "a")
}
