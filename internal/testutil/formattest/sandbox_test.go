package formattest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

func TestMain(m *testing.M) { drovertest.Main(m) }

// These tests know drover only as a program, so that they hold wherever its code moves.
type sandbox struct{ *drovertest.Sandbox }

// newSandbox stands in for the network: every repository is the one in forge, and every URL is the same paper.
func newSandbox(t *testing.T) sandbox {
	s := sandbox{drovertest.New(t)}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "A paper from the web.")
	}))
	t.Cleanup(proxy.Close)
	s.Write("ssh", "#!/bin/sh\nexec git upload-pack \"$SANDBOX/forge\"\n")
	s.Write("home/.gitconfig", "[url \"ssh://\"]\ninsteadOf = https://\n")
	s.Env = append(s.Env, "GIT_SSH_COMMAND="+s.Path("ssh"), "GIT_SSH_VARIANT=ssh", "HTTP_PROXY="+proxy.URL, "TZ=UTC")
	return s
}

// furnish commits testdata/workspace.txtar, and makes the forge.
func (s sandbox) furnish() {
	archive, err := txtar.ParseFile("testdata/workspace.txtar")
	s.must(err)
	files := map[string]string{}
	for _, file := range archive.Files {
		files[file.Name] = string(file.Data)
	}
	s.Commit(files)
	s.Sources("forge")
	s.must(os.Rename(s.Path("sources/forge"), s.Path("forge")))
}

func (s sandbox) must(err error) {
	s.T.Helper()
	if err != nil {
		s.T.Fatal(err)
	}
}

// wantStarts compares the workers' own journal, in any order.
func (s sandbox) wantStarts(want ...string) {
	s.T.Helper()
	got := s.Lines("starts")
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		s.T.Fatalf("the workers started as %q, want %q", got, want)
	}
}

// listedTarget is a target as commands print it.
type listedTarget struct {
	Identity, Name, Status, Result string
	CostUSD                        float64 `json:"cost_usd"`
}

func (s sandbox) targets(code int, args ...string) []listedTarget {
	s.T.Helper()
	var summary struct{ Targets []listedTarget }
	s.Run(append(args, "--json")...).Exits(code).Decode(&summary)
	return summary.Targets
}

// eachRelease runs test on the fixture of that name from every release.
func eachRelease(t *testing.T, name string, test func(t *testing.T, path string)) {
	t.Parallel()
	paths, _ := filepath.Glob(filepath.Join("testdata", "*", name))
	if len(paths) == 0 {
		t.Fatalf("no release has a fixture %s", name)
	}
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) { test(t, path) })
	}
}

func TestRecord(t *testing.T) {
	commit := drovertest.Recording(t)
	release := drovertest.Release(t, "drover", commit)
	dir := filepath.Join("testdata", commit)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	for name, record := range map[string]func(s sandbox, path string){
		resultsFixture: recordResults, stateFixture: recordState, digestsFixture: recordDigests,
	} {
		t.Run(name, func(t *testing.T) {
			s := newSandbox(t)
			s.Use(release)
			s.furnish()
			record(s, filepath.Join(dir, name))
		})
	}
}
