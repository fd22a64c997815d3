package integrate

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/testutil/gittest"
	"github.com/drover-cli/drover/internal/workspace"
	"github.com/drover-cli/drover/internal/workspace/result"
	"github.com/drover-cli/drover/internal/workspace/source"
)

type files = map[string]string

// fixture is a workspace with one commit on main.
type fixture struct {
	gittest.Repo
	in    *Integrator
	state string
	runs  int
}

func newFixture(t testing.TB) *fixture {
	repo := gittest.New(t)
	repo.Commit(files{"notes.md": "notes\n", "todo.md": "todo\n"})
	return openFixture(repo)
}

// fork copies the workspace for a subtest, which costs less than making one.
// The subtest may be parallel, since the parent has set the environment.
func (f *fixture) fork(t *testing.T) *fixture {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	repo := gittest.Repo{T: t, Dir: filepath.Join(root, "workspace")}
	must(t, os.CopyFS(repo.Dir, os.DirFS(f.Dir)))
	repo.Git("update-index", "-q", "--refresh")
	ws := workspace.Workspace{Root: repo.Dir, GitDir: repo.Path(".git"), CommonDir: repo.Path(".git")}
	state := filepath.Join(root, "state")
	must(t, os.Mkdir(state, 0o700))
	return &fixture{Repo: repo, in: New(ws, filepath.Join(state, "journal")), state: state, runs: f.runs}
}

// slow marks a test that takes seconds.
func slow(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
}

func openFixture(repo gittest.Repo) *fixture {
	ws, err := workspace.Open(repo.T.Context(), repo.Dir)
	must(repo.T, err)
	state := repo.T.TempDir()
	return &fixture{Repo: repo, in: New(ws, filepath.Join(state, "journal")), state: state}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f *fixture) publish(slug string, content files) Publication {
	f.runs++
	run := fmt.Sprintf("run-%d", f.runs)
	pub := Publication{Run: run, Branch: "main", Path: "results/review/" + slug, Dir: filepath.Join(f.state, run)}
	must(f.T, result.Write(pub.Dir, content, result.Provenance{
		Identity: "example.com/" + slug, Run: run,
		Method: result.MethodRef{Name: "review", Commit: "c0ffee"}, Source: source.Source{Revision: "abc123"},
	}))
	return pub
}

func (f *fixture) integrate(pubs ...Publication) map[string]Outcome {
	f.T.Helper()
	outcomes := map[string]Outcome{}
	must(f.T, f.in.Integrate(f.T.Context(), pubs, func(some []Outcome) error {
		for _, outcome := range some {
			outcomes[outcome.Run] = outcome
		}
		return nil
	}))
	return outcomes
}

// land integrates pubs and requires each on its branch.
func (f *fixture) land(pubs ...Publication) {
	f.T.Helper()
	outcomes := f.integrate(pubs...)
	for _, pub := range pubs {
		f.wantLanded(pub, outcomes[pub.Run])
	}
}

// wantLanded requires that the outcome's commit is on the branch and holds exactly the publication.
func (f *fixture) wantLanded(pub Publication, outcome Outcome) {
	f.T.Helper()
	if outcome.Refusal != "" || outcome.Commit == "" {
		f.T.Fatalf("%s: outcome %+v", pub.Path, outcome)
	}
	f.Git("merge-base", "--is-ancestor", outcome.Commit, "refs/heads/"+pub.Branch)
	_, published, err := readPublication(pub.Dir)
	must(f.T, err)
	committed := map[string]git.Blob{}
	listing := f.Git("ls-tree", "-rlz", outcome.Commit+":"+pub.Path) // the sizes show that the blobs exist
	for line := range strings.SplitSeq(strings.TrimSuffix(listing, "\x00"), "\x00") {
		meta, name, _ := strings.Cut(line, "\t")
		fields := strings.Fields(meta) // mode, type, id, size
		if fields[3] != fmt.Sprint(len(published[name])) {
			f.T.Fatalf("%s: committed %q, want %q", pub.Path, line, published)
		}
		committed[name] = git.Blob{Mode: fields[0], OID: fields[2]}
	}
	if !maps.EqualFunc(committed, published, func(blob git.Blob, text string) bool { return blob.Has([]byte(text)) }) {
		f.T.Fatalf("%s: committed %q, want %q", pub.Path, listing, published)
	}
}

func (f *fixture) wantStatus(want string) {
	f.T.Helper()
	if got := f.Git("status", "--porcelain", "--untracked-files=all"); got != want {
		f.T.Fatalf("status:\n%s\nwant:\n%s", got, want)
	}
}

var leftover = regexp.MustCompile(`\.lock$|\.keep$|^drover-index|^drover-incoming$|^` + stagingFolder + `$`)

// wantTidy requires a sound repository with nothing of a round left.
func (f *fixture) wantTidy() {
	f.T.Helper()
	f.Git("fsck", "--strict", "--no-dangling")
	var left []string
	must(f.T, filepath.WalkDir(f.Dir, func(file string, _ fs.DirEntry, err error) error {
		if leftover.MatchString(filepath.Base(file)) {
			left = append(left, file)
		}
		return err
	}))
	if _, err := os.Stat(f.in.journalFile); err == nil || len(left) > 0 {
		f.T.Fatalf("left behind: %q; journal: %v", left, err == nil)
	}
}

func (f *fixture) sh(script string) string {
	f.T.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = f.Dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.T.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// intercept runs script, once, just before drover's next git subcommand of
// that name. It returns a count of the git processes started until then.
func (f *fixture) intercept(subcommand, script string) (calls func() int) {
	program, err := exec.LookPath("git")
	must(f.T, err)
	bin := f.T.TempDir()
	shim := fmt.Sprintf(`#!/bin/sh
printf x >>%[1]q/calls
case " $* " in *" %[2]s "*)
	if mkdir %[1]q/fired 2>/dev/null; then
		rm %[1]q/git
		(shim=$$; unset GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR GIT_OBJECT_DIRECTORY GIT_INDEX_FILE GIT_OPTIONAL_LOCKS
		set -e; %[3]s) </dev/null >&2
		[ $? = 0 ] || { echo interception failed >&2; exit 1; }
	fi
esac
exec %[4]q "$@"
`, bin, subcommand, script, program)
	must(f.T, os.WriteFile(filepath.Join(bin, "git"), []byte(shim), 0o755))
	f.T.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	return func() int {
		data, _ := os.ReadFile(filepath.Join(bin, "calls"))
		return len(data)
	}
}
