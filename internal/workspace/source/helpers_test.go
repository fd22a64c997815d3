package source

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/workspace/locator"
)

type files = map[string]string

func quick() policy {
	p := standard()
	p.backoff = time.Millisecond
	return p
}

func parse(t testing.TB, source string, kind target.Kind, revision string) target.Target {
	t.Helper()
	list, err := locator.FromArgs([]string{source}, locator.Options{Kind: kind})
	must(t, err)
	list.Targets[0].Revision = revision
	return list.Targets[0]
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect acquires a target, and checks its files, that Head agrees and that no scratch is left.
func expect(t *testing.T, what target.Target, want files) Source {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "source")
	got, err := quick().acquire(t.Context(), what, dir)
	must(t, err)
	if have := contents(t, dir); !maps.Equal(have, want) {
		t.Fatalf("files are %q, want %q", have, want)
	}
	if head, err := quick().head(t.Context(), what); head != got.Revision {
		t.Fatalf("Head is %q, %v, but Acquire recorded %q", head, err, got.Revision)
	}
	if left, _ := os.ReadDir(filepath.Dir(dir)); len(left) != 1 {
		t.Fatalf("left behind: %v", left)
	}
	return got
}

// refusal acquires a target that must be unavailable for the given reason.
func refusal(t *testing.T, p policy, what target.Target, reason string) Unavailable {
	t.Helper()
	parent := t.TempDir()
	_, err := p.acquire(t.Context(), what, filepath.Join(parent, "source"))
	fault, ok := errors.AsType[*Unavailable](err)
	if !ok || !strings.Contains(fault.Reason, reason) {
		t.Fatalf("got %#v, want it unavailable with %q", err, reason)
	}
	if left, _ := os.ReadDir(parent); len(left) != 0 {
		t.Fatalf("left behind: %v", left)
	}
	return *fault
}

// contents shows a link as "-> destination".
func contents(t *testing.T, dir string) files {
	t.Helper()
	found := files{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if destination, err := os.Readlink(path); err == nil {
			found[path[len(dir)+1:]] = "-> " + destination
			return nil
		}
		data, err := os.ReadFile(path)
		found[path[len(dir)+1:]] = string(data)
		return err
	}))
	return found
}
