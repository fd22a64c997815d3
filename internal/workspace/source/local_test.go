package source

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/testutil/gittest"
)

func TestCheckoutAsItIsOnDisk(t *testing.T) {
	repo := gittest.New(t)
	root := parse(t, repo.Dir, "", "")
	want := files{".gitignore": "*.env\n", "a": "a", "sub/b": "b"}
	for name, content := range want {
		repo.Write(name, content)
	}
	repo.Write("sub/secret.env", "ignored")
	if got := expect(t, root, want); !got.Uncommitted {
		t.Errorf("before the first commit: %+v", got)
	}
	commit := repo.Commit(nil)
	if got := expect(t, root, want); got.Revision != commit || got.Uncommitted {
		t.Errorf("clean: %+v", got)
	}
	seen := map[string]bool{commit: true}
	for i, change := range []func(){
		func() { want["new"] = "x"; repo.Write("new", "x") },
		func() { want["a"] = "edited"; repo.Write("a", "edited") },
		func() { must(t, os.Chmod(repo.Path("a"), 0o755)) },
		func() { delete(want, "new"); delete(want, "a"); repo.Git("rm", "-f", "a"); repo.Git("clean", "-f") },
	} {
		change()
		got := expect(t, root, want)
		if !got.Uncommitted || seen[got.Revision] {
			t.Errorf("change %d: %+v", i, got)
		}
		seen[got.Revision] = true
	}
	got := expect(t, parse(t, repo.Dir, "", "main"), files{".gitignore": "*.env\n", "a": "a", "sub/b": "b"})
	if got.Revision != commit || got.Uncommitted {
		t.Errorf("at a revision: %+v", got)
	}
}

func TestEditThatGitOverlooksIsNotTheCommit(t *testing.T) {
	repo := gittest.New(t)
	commit := repo.Commit(files{"a": "a"})
	repo.Git("update-index", "--assume-unchanged", "a")
	repo.Write("a", "edited")
	if expect(t, parse(t, repo.Dir, "", ""), files{"a": "edited"}).Revision == commit {
		t.Error("recorded as the commit")
	}
}

func TestSubfolder(t *testing.T) {
	repo := gittest.New(t)
	first := repo.Commit(files{".gitignore": "ignored/\n", "sub/b": "b", "ignored/deep/c": "c"})
	sub := parse(t, repo.Path("sub"), "", "")
	before := expect(t, sub, files{"b": "b"})
	repo.Commit(files{"elsewhere": "1"})
	repo.Write("elsewhere", "2")
	if after := expect(t, sub, files{"b": "b"}); after.Revision != before.Revision || after.Uncommitted {
		t.Errorf("%+v became %+v", before, after)
	}
	repo.Commit(files{"sub/b": "later"})
	expect(t, parse(t, repo.Path("sub"), "", first), files{"b": "b"})
	expect(t, parse(t, repo.Path("ignored"), "", ""), files{"deep/c": "c"})
	expect(t, parse(t, repo.Path("ignored/deep"), "", ""), files{"c": "c"})
	expect(t, parse(t, repo.Path(".git"), "", ""), files{".gitignore": "ignored/\n", "sub/b": "later", "elsewhere": "2"})
}

func TestLocalSubmodules(t *testing.T) {
	library, repo := gittest.New(t), gittest.New(t)
	library.Commit(files{"lib": "1"})
	repo.Git("-c", "protocol.file.allow=always", "submodule", "add", library.Dir, "a")
	commit, modules := repo.Commit(nil), repo.Git("show", "HEAD:.gitmodules")+"\n"
	for _, revision := range []string{"", "main"} {
		got := expect(t, parse(t, repo.Dir, "", revision), files{".gitmodules": modules, "a/lib": "1"})
		if got.Revision != commit || len(got.Gaps()) > 0 {
			t.Errorf("clean: %+v", got)
		}
	}
	repo.Write("a/lib", "2")
	if got := expect(t, parse(t, repo.Dir, "", ""), files{".gitmodules": modules, "a/lib": "2"}); !got.Uncommitted {
		t.Errorf("edited: %+v", got)
	}
	repo.Git("submodule", "deinit", "--force", "a")
	repo.Write("own", "file")
	if got := expect(t, parse(t, repo.Dir, "", ""), files{".gitmodules": modules, "own": "file"}); len(got.Gaps()) != 1 {
		t.Errorf("not checked out: %+v", got)
	}
}

func TestLinksStayInside(t *testing.T) {
	repo := gittest.New(t)
	repo.Write("dir/a", "a")
	want := files{"dir/a": "a"}
	for name, destination := range (files{"in": "dir/a", "dir/up": "..", "dangling": "nothing"}) {
		must(t, os.Symlink(destination, repo.Path(name)))
		want[name] = "-> " + destination
	}
	for name, destination := range (files{"absolute": repo.Path("dir/a"), "out": "../x",
		"indirect": "dir/up/../x", "loop": "loop"}) {
		must(t, os.Symlink(destination, repo.Path(name)))
		want[name] = destination
	}
	repo.Commit(nil)
	for _, source := range []string{repo.Dir, "file://" + repo.Dir} {
		if got := expect(t, parse(t, source, "", ""), want); len(got.Notes) != 4 {
			t.Errorf("notes: %q", got.Notes)
		}
	}
}

func TestPlainFolderHoldingTheState(t *testing.T) {
	gittest.Isolate(t)
	folder := gittest.Repo{T: t, Dir: t.TempDir()}
	folder.Write("run", "#!/bin/sh\n")
	folder.Write("state/queue.db", "busy")
	folder.Write("state/.source.partial-1/half", "of a killed try")
	must(t, syscall.Mkfifo(folder.Path("pipe"), 0o600))
	t.Setenv("DROVER_STATE", folder.Path("state"))
	what, dir := parse(t, folder.Dir, "", ""), folder.Path("state/source")

	got, err := Acquire(t.Context(), what, dir)
	must(t, err)
	again := expect(t, what, files{"run": "#!/bin/sh\n"})
	if again.Revision != got.Revision || len(got.Notes) != 1 || !strings.Contains(got.Notes[0], `"pipe"`) {
		t.Errorf("got %+v, then %+v", got, again)
	}
	if durable.Exists(folder.Path("state/.source.partial-1")) {
		t.Error("the leftover is still there")
	}
	folder.Write("run", "later")
	if digest, err := Digest(dir); digest != got.Revision {
		t.Errorf("the frozen tree changed: %s, %v", digest, err)
	}
	if _, err := Acquire(t.Context(), what, dir); !os.IsExist(err) {
		t.Errorf("into an existing folder: %v", err)
	}
	// Also a destination that is not under the state folder is not copied into itself.
	_, err = Acquire(t.Context(), what, folder.Path("z/source"))
	if have := contents(t, folder.Path("z/source")); err != nil || len(have) != 1 {
		t.Errorf("got %q, %v", have, err)
	}
	refusal(t, quick(), parse(t, folder.Dir, "", "main"), "not in a Git repository")
	what.Locator = filepath.Join(folder.Dir, "gone")
	refusal(t, quick(), what, "no such file")
}
