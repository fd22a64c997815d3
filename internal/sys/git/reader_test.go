package git_test

import (
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/testutil/gittest"
)

func TestReadObjects(t *testing.T) {
	r := gittest.New(t)
	r.Commit(map[string]string{"large": strings.Repeat("x", 1<<20), "a b": "text\n"})
	repo := git.Repo{Dir: r.Dir}

	var got []string
	names := []string{"HEAD:large", "HEAD:no such", "HEAD:a b"}
	err := repo.ReadObjects(t.Context(), names, func(_ int, object git.Object) error {
		if object.Missing {
			got = append(got, "missing")
			return nil
		}
		start, err := io.ReadAll(io.LimitReader(object.Content, 8))
		got = append(got, string(start))
		return err
	})
	if err != nil || !slices.Equal(got, []string{"xxxxxxxx", "missing", "text\n"}) {
		t.Errorf("got %q, %v", got, err)
	}

	enough := errors.New("enough")
	err = repo.ReadObjects(t.Context(), names[:1], func(int, git.Object) error { return enough })
	if !errors.Is(err, enough) {
		t.Errorf("giving up early: %v", err)
	}
	if _, err := (git.Repo{Dir: t.TempDir()}).ResolveCommits(t.Context(), "HEAD"); git.ExitCode(err) != 128 {
		t.Errorf("outside a repository: %v", err)
	}
}

func TestReaderTakesMoreNamesThanAPipeHolds(t *testing.T) {
	r := gittest.New(t)
	r.Commit(files{"a": "text"})
	names := slices.Repeat([]string{r.Git("rev-parse", "HEAD:a")}, 5000)
	reader := openReader(t, r)
	answers := 0
	must(t, reader.Each(names, func(int, git.Object) error {
		answers++
		return nil
	}))
	if answers != len(names) {
		t.Errorf("%d answers", answers)
	}
	enough := errors.New("enough")
	if err := reader.Each(names, func(int, git.Object) error { return enough }); !errors.Is(err, enough) {
		t.Errorf("giving up early: %v", err)
	}
	if _, err := reader.Resolve("HEAD"); !errors.Is(err, enough) {
		t.Errorf("after the end: %v", err)
	}
}

func TestReaderRefusesBadNamesAndGoesOn(t *testing.T) {
	r := gittest.New(t)
	commit := r.Commit(files{"dir/a": "text"})
	reader := openReader(t, r)
	for _, name := range []string{"HEAD\nHEAD", "HEAD:absent"} {
		if _, err := reader.Content(name); err == nil {
			t.Errorf("%q was read", name)
		}
	}
	if _, found, err := reader.File("HEAD:dir"); found || err != nil {
		t.Errorf("a folder as a file: %v, %v", found, err)
	}
	if got, err := reader.Commit("main"); got != commit {
		t.Errorf("main is %q, %v", got, err)
	}
}

func TestListingsAgreeWithLsTree(t *testing.T) {
	r := gittest.New(t)
	must(t, os.Symlink("a b", r.Path("link")))
	first := r.Commit(files{"a b": "1", "dir/run": "#!/bin/sh\n", "dir/deep/é\n": "2"})
	r.Git("update-index", "--add", "--cacheinfo", git.ModeSubmodule+","+first+",module")
	tree := r.Git("write-tree")
	entries, err := git.Repo{Dir: r.Dir}.ListTree(t.Context(), tree)
	must(t, err)
	want := git.Folder{}
	for _, entry := range entries {
		want[entry.Path] = git.Blob{Mode: entry.Mode, OID: entry.OID}
	}

	reader := openReader(t, r)
	if got, err := reader.Folder(tree); len(got) != 5 || !maps.Equal(got, want) {
		t.Errorf("Folder is %v, %v; want %v", got, err, want)
	}
	if got, err := reader.Subfolders(tree); !maps.Equal(got, files{"dir": r.Git("rev-parse", tree+":dir")}) {
		t.Errorf("Subfolders is %v, %v", got, err)
	}
	exported := git.Folder{}
	must(t, reader.Export(tree, "", func(entry git.TreeEntry, content io.Reader) error {
		blob := git.Blob{Mode: entry.Mode, OID: entry.OID}
		exported[entry.Path] = blob
		if entry.Mode == git.ModeSubmodule {
			return nil
		}
		data, err := io.ReadAll(content)
		if !blob.Has(data) {
			t.Errorf("%s holds %q", entry.Path, data)
		}
		return err
	}))
	if !maps.Equal(exported, want) {
		t.Errorf("Export gave %v, want %v", exported, want)
	}
}

func TestExportRefusesUnsoundTrees(t *testing.T) {
	r := gittest.New(t)
	id := strings.Repeat("\x01", 20)
	for tree, want := range (files{
		"100644 ..\x00" + id:    "invalid path",
		"40000 .GIT\x00" + id:   "invalid path",
		"100644 a/b\x00" + id:   "invalid path",
		"100644 a\x00" + id[:5]: "malformed",
		"100644 a\x00" + id:     "not to be found",
	}) {
		r.Write("tree", tree)
		oid := r.Git("hash-object", "-w", "--literally", "-t", "tree", "tree")
		err := openReader(t, r).Export(oid, "", func(git.TreeEntry, io.Reader) error { return nil })
		if git.ExitCode(err) <= 0 || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", tree, err, want)
		}
	}
}
