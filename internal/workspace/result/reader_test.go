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

var committedFiles = map[string]string{"report.md": "one\ntwo\n", "data/crlf.csv": "a\r\nb\r\n"}

func commitResults(t *testing.T, slugs ...string) gittest.Repo {
	repo := gittest.New(t)
	for _, slug := range slugs {
		must(t, Write(repo.Path("results/"+slug), committedFiles, Provenance{Identity: slug}))
	}
	repo.Commit(nil)
	return repo
}

func open(t *testing.T, repo gittest.Repo, branch string) *Reader {
	ws, err := workspace.Open(t.Context(), repo.Dir)
	must(t, err)
	reader, err := OpenReader(t.Context(), ws, branch, "results")
	must(t, err)
	t.Cleanup(func() { _ = reader.Close() })
	return reader
}

func wantEdited(t *testing.T, reader *Reader, slug string, want ...string) {
	t.Helper()
	if got, err := reader.Edited(slug); err != nil || !slices.Equal(got, want) {
		t.Errorf("%s: edited %q, %v; want %q", slug, got, err, want)
	}
}

func TestReaderIsASnapshot(t *testing.T) {
	repo := commitResults(t, "a", "b")
	repo.Commit(map[string]string{
		"results/README.md": "", "results/mine/x": "", "results/new/provenance.json": `{"format":9}`,
	})
	reader := open(t, repo, "HEAD")
	wantEdited(t, reader, "b")
	must(t, Write(repo.Path("results/a"), map[string]string{"report.md": "later"}, Provenance{Identity: "later"}))
	repo.Commit(nil)
	wantEdited(t, reader, "a")

	if got := reader.Slugs(); !slices.Equal(got, []string{"a", "b", "mine", "new"}) {
		t.Errorf("slugs %q", got)
	}
	var group sync.WaitGroup
	for slug, want := range map[string]error{"a": nil, "b": nil, "mine": ErrForeign, "new": ErrNewerFormat, "none": nil} {
		group.Go(func() {
			for range 200 {
				p, found, err := reader.Lookup(slug)
				if !errors.Is(err, want) || found != (slug != "none") || found && err == nil && p.Identity != slug {
					t.Errorf("%s: %q, %v, %v", slug, p.Identity, found, err)
					return
				}
			}
		})
	}
	group.Wait()
	if got, err := reader.Files("a"); err != nil || !maps.Equal(got, committedFiles) {
		t.Errorf("files %q, %v", got, err)
	}
	if got, err := reader.File("a", "report.md"); err != nil || got != committedFiles["report.md"] {
		t.Errorf("file %q, %v", got, err)
	}
	if _, err := reader.File("a", "data"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a folder as a file: %v", err)
	}
	if got := open(t, repo, "absent").Slugs(); len(got) > 0 {
		t.Errorf("an absent branch has %q", got)
	}
}

func TestEdited(t *testing.T) {
	repo := commitResults(t, "clean", "committed", "staged", "unstaged")
	must(t, os.Remove(repo.Path("results/committed/data/crlf.csv")))
	repo.Commit(map[string]string{"results/committed/report.md": "mine", "results/committed/added.md": ""})
	repo.Git("branch", "side")
	repo.Write("results/staged/report.md", "mine")
	repo.Git("add", ".")
	repo.Write("results/staged/report.md", committedFiles["report.md"])
	repo.Write("results/unstaged/report.md", "mine")
	repo.Write("results/untracked/mine.md", "mine")

	reader := open(t, repo, "main")
	wantEdited(t, reader, "clean")
	wantEdited(t, reader, "absent")
	wantEdited(t, reader, "committed", "added.md", "data/crlf.csv", "report.md")
	wantEdited(t, reader, "staged", "report.md")
	wantEdited(t, reader, "unstaged", "report.md")
	wantEdited(t, reader, "untracked", "mine.md")
	wantEdited(t, open(t, repo, "side"), "unstaged")
}

func TestAutocrlfIsNoEdit(t *testing.T) {
	repo := commitResults(t, "a")
	repo.Commit(map[string]string{".gitattributes": "* text eol=crlf\n"})
	repo.Git("add", "--renormalize", ".")
	repo.Commit(nil)
	must(t, os.RemoveAll(repo.Path("results")))
	repo.Git("checkout", "results")
	wantEdited(t, open(t, repo, "main"), "a")
}
