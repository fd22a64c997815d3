package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

func TestTheServicesOfAMonorepoShareAFetchAndGoStaleApart(t *testing.T) {
	t.Parallel()
	s := drovertest.Scripted(t, `def analyse(target):
    seen = ask("lister", "List.", ["seen"])["seen"]
    return {"report.md": "%s %s" % (target.changes and target.changes.paths, seen)}`,
		`echo "${DROVER_TARGET##*//}" >>"$SANDBOX/paid"; (cd "$DROVER_SOURCE" && find . -type f | sort | xargs) >seen`, "")
	r := reuseRig{Sandbox: s, source: s.Sources("a")[0]}
	s.Write("sources/a/x/x.go", "text")
	s.Write("sources/a/y/y.go", "text")
	r.changeSource("lib/lib.go", "text")
	forge := s.Forge()
	batch := func(sharedByY, wantPaid string, wantFetches int64) {
		t.Helper()
		s.Write("list.csv", "source,subdir,shared\n"+forge.URL+"a,x,lib\n"+forge.URL+"a,y,"+sharedByY+"\n")
		s.Write("paid", "")
		s.Run("batch", s.Path("list.csv")).Exits(0)
		paid := strings.Join(slices.Sorted(slices.Values(strings.Fields(s.Read("paid")))), " ")
		if fetches := forge.Fetches.Swap(0); paid != wantPaid || fetches != wantFetches {
			t.Fatalf("paid for %q after %d fetches, want %q after %d", paid, fetches, wantPaid, wantFetches)
		}
	}
	fileOfY := func(name string) string {
		t.Helper()
		found, _ := filepath.Glob(s.Path("workspace/results/m/*-a-y-*/" + name))
		if len(found) != 1 {
			t.Fatalf("y has the results %q", found)
		}
		return s.Read(strings.TrimPrefix(found[0], s.Root))
	}
	batch("", "x y", 1)
	first := fileOfY("provenance.json")
	if !strings.Contains(first, s.GitIn(s.Path("sources/a"), "rev-parse", "HEAD")) {
		t.Errorf("the provenance lacks the commit: %s", first)
	}
	r.changeSource("lib/lib.go", "changed")
	batch("", "x", 1)

	// The provenance alone shows that y is current.
	r.changeSource("z/z.go", "text")
	if err := os.Rename(s.State, s.Path("old-state")); err != nil {
		t.Fatal(err)
	}
	batch("", "", 1)
	if now := fileOfY("provenance.json"); now != first {
		t.Errorf("y was analysed again: %s", now)
	}

	r.changeSource("y/y.go", "changed")
	batch("", "y", 2) // the second is of the commit that its changes start from
	if got := fileOfY("report.md"); got != `["y/y.go"] ./README.md ./y/y.go`+"\n" {
		t.Errorf("y's report is %q", got)
	}
	batch("lib", "y", 0)
	if got := fileOfY("report.md"); got != "None ./README.md ./lib/lib.go ./y/y.go\n" {
		t.Errorf("with another shared folder, y's report is %q", got)
	}
	s.Run("clean").Exits(0)
	if left, _ := filepath.Glob(filepath.Join(s.State, "mirrors/*/*")); len(left) > 0 {
		t.Errorf("clean has left %q", left)
	}
}
