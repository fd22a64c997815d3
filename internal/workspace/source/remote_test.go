package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/testutil/gittest"
)

// serve serves a repository and its siblings over HTTP, and returns its URL.
// A request passes unless gate, which may be nil, has answered it.
func serve(t testing.TB, repo gittest.Repo, gate func(http.ResponseWriter, *http.Request) (answered bool)) string {
	t.Helper()
	program, err := exec.LookPath("git")
	must(t, err)
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_HTTP_EXPORT_ALL=1", "GIT_CONFIG_NOSYSTEM=1", "GIT_PROJECT_ROOT=" + filepath.Dir(repo.Dir)}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if gate == nil || !gate(w, r) {
			backend.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL + "/" + filepath.Base(repo.Dir)
}

func requireLogin(user, password string) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, r *http.Request) bool {
		if u, p, _ := r.BasicAuth(); u == user && p == password {
			return false
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		w.WriteHeader(http.StatusUnauthorized)
		return true
	}
}

func withLogin(url, login string) string { return strings.Replace(url, "://", "://"+login+"@", 1) }

func TestRevisions(t *testing.T) {
	repo := gittest.New(t)
	commits := files{}
	for _, version := range []string{"1", "2", "3", "4"} {
		commits[version] = repo.Commit(files{"dir/v": version})
	}
	repo.Git("tag", "--annotate", "--message=x", "v2", commits["2"])
	repo.Git("tag", "both", commits["2"])
	repo.Git("branch", "both", commits["3"])
	repo.Write("dir/v", "uncommitted")
	for _, url := range []string{"file://" + repo.Dir, serve(t, repo, nil)} {
		for revision, version := range (files{"": "4", "v2": "2", "both": "3", "refs/tags/v2": "2",
			commits["1"]: "1", commits["1"][:8]: "1", repo.Git("rev-parse", "v2"): "2"}) {
			got := expect(t, parse(t, url, "", revision), files{"dir/v": version})
			if got.Revision != commits[version] || got.Uncommitted {
				t.Errorf("%s at %q: got %+v", url, revision, got)
			}
		}
		for _, revision := range []string{"nope", "abcdef12", strings.Repeat("1", 40)} {
			refusal(t, quick(), parse(t, url, "", revision), "no branch, tag or unique commit")
		}
	}
}

func TestServersOfOtherKinds(t *testing.T) {
	gittest.Isolate(t)
	for _, format := range []string{"sha1", "sha256"} {
		repo := gittest.Repo{T: t, Dir: t.TempDir()}
		repo.Git("init", "--object-format="+format)
		old := repo.Commit(files{"dir/v": "1"})
		repo.Commit(files{"dir/v": "2"})
		urls := []string{"file://" + repo.Dir, serve(t, repo, nil)}
		if format == "sha1" {
			repo.Git("update-server-info")
			plain := httptest.NewServer(http.FileServer(http.Dir(filepath.Dir(repo.Dir))))
			t.Cleanup(plain.Close)
			firstProtocol := serve(t, repo, func(_ http.ResponseWriter, r *http.Request) bool {
				r.Header.Del("Git-Protocol")
				return false
			})
			urls = []string{plain.URL + "/" + filepath.Base(repo.Dir) + "/.git", firstProtocol}
		}
		for _, url := range urls {
			expect(t, parse(t, url+"/", "", ""), files{"dir/v": "2"})
			expect(t, parse(t, url, "", old), files{"dir/v": "1"})
			expect(t, parse(t, url, "", old[:9]), files{"dir/v": "1"})
		}
	}
}

func TestRepositoriesThatCannotBeHad(t *testing.T) {
	repo := gittest.New(t)
	url := serve(t, repo, nil)
	refusal(t, quick(), parse(t, url, "", ""), "empty")
	refusal(t, quick(), parse(t, "file://"+repo.Dir, "", ""), "empty")
	refusal(t, quick(), parse(t, url+"x", "", ""), "not found")
	repo.Commit(files{"sub/a": "a"})
	refusal(t, quick(), parse(t, "file://"+repo.Path("sub"), "", ""), "does not appear to be a git repository")
}

func TestNothingOfTheSourceRuns(t *testing.T) {
	repo := gittest.New(t)
	want := files{".gitattributes": "* filter=spy eol=crlf ident export-ignore\n", "a": "$Id$\n"}
	repo.Commit(want)
	spy := gittest.Repo{T: t, Dir: t.TempDir()}
	for _, hook := range []string{"post-checkout", "reference-transaction"} {
		spy.Write(hook, "#!/bin/sh\ntouch "+spy.Path("ran")+"\n")
	}
	repo.Git("config", "--global", "core.hooksPath", spy.Dir)
	repo.Git("config", "--global", "filter.spy.smudge", spy.Path("post-checkout"))
	repo.Git("config", "filter.spy.clean", spy.Path("post-checkout"))
	repo.Git("config", "filter.spy.required", "true")
	repo.Git("config", "core.fsmonitor", spy.Path("post-checkout"))
	must(t, os.Chtimes(repo.Path("a"), time.Unix(1, 0), time.Unix(1, 0))) // makes git status read it
	for _, source := range []string{serve(t, repo, nil), "file://" + repo.Dir, repo.Dir} {
		expect(t, parse(t, source, "", ""), want)
		if durable.Exists(spy.Path("ran")) {
			t.Fatalf("%s ran a hook or filter", source)
		}
	}
}

func TestCraftedPathsAreRefused(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(files{"a": "a"})
	for _, name := range []string{"..", ".GIT"} {
		mktree := exec.Command("git", "-C", repo.Dir, "mktree")
		mktree.Stdin = strings.NewReader("040000 tree " + repo.Git("rev-parse", "HEAD^{tree}") + "\t" + name + "\n")
		tree, err := mktree.Output()
		must(t, err)
		commit := repo.Git("commit-tree", "-m", "x", strings.TrimSpace(string(tree)))
		refusal(t, quick(), parse(t, "file://"+repo.Dir, "", commit), "invalid path")
	}
}

func TestUsersSettingsApply(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(files{"a": "a"})
	t.Setenv("GIT_CONFIG_COUNT", "1")
	t.Setenv("GIT_CONFIG_KEY_0", "url.file://"+repo.Dir+".insteadOf")
	t.Setenv("GIT_CONFIG_VALUE_0", "https://127.0.0.1:1/o/r")
	expect(t, parse(t, "https://127.0.0.1:1/o/r", "", ""), files{"a": "a"})

	repo.Write("ssh", "#!/bin/sh\nfor last; do :; done\nexec sh -c \"$last\"\n")
	t.Setenv("GIT_SSH_COMMAND", repo.Path("ssh"))
	expect(t, parse(t, "git@localhost:"+repo.Dir, "", ""), files{"a": "a"})
	repo.Write("ssh", "#!/bin/sh\necho 'git@localhost: Permission denied (publickey).' >&2\nexit 255\n")
	if !refusal(t, quick(), parse(t, "git@localhost:"+repo.Dir, "", ""), "publickey").LoginRefused {
		t.Error("a refused key is a refused login")
	}
}

func TestLogins(t *testing.T) {
	repo := gittest.New(t)
	want := files{"a": "a"}
	repo.Commit(want)
	url := serve(t, repo, requireLogin("me", "p@ss'SECRET"))
	repo.Write("askpass", "#!/bin/sh\ntouch "+repo.Path("asked")+"\n")
	t.Setenv("GIT_ASKPASS", repo.Path("askpass"))
	t.Setenv("GIT_TRACE", repo.Path("trace"))
	repo.Git("config", "--global", "credential.helper", "store --file "+repo.Path("stored"))

	for _, locator := range []string{url, withLogin(url, "me:wrongSECRET"), withLogin(url, "SECRET")} {
		fault := refusal(t, quick(), parse(t, locator, "", ""), "login was refused")
		if !fault.LoginRefused || strings.Contains(fault.Reason, "SECRET") {
			t.Errorf("%s: %+v", locator, fault)
		}
	}
	expect(t, parse(t, withLogin(url, "me:p%40ss%27SECRET"), "", ""), want)
	expect(t, parse(t, withLogin(serve(t, repo, requireLogin("SECRET", "")), "SECRET"), "", ""), want)
	trace, err := os.ReadFile(repo.Path("trace"))
	must(t, err)
	if durable.Exists(repo.Path("asked")) || durable.Exists(repo.Path("stored")) ||
		strings.Contains(string(trace), "SECRET") {
		t.Fatal("git prompted, stored a login or had it on a command line")
	}

	repo.Write("stored", withLogin(origin(url), "me:p%40ss%27SECRET")+"\n")
	expect(t, parse(t, url, "", ""), want)
	expect(t, parse(t, withLogin(url, "me"), "", ""), want)
}

func TestGitHubTokenGoesToGitHubOnly(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(nil)
	t.Setenv("GH_TOKEN", "SECRET")
	got := logins(parse(t, "github.com/o/r", "", ""))[0]
	if got.Password != "SECRET" || got.Origin != "https://github.com" {
		t.Errorf("for github.com: %+v", got)
	}
	if got := logins(parse(t, "github.com.test/o/r", "", "")); len(got) != 1 || got[0] != (git.Login{}) {
		t.Errorf("for another host: %+v", got)
	}
	// A mirror that stands in for GitHub is not offered the token.
	server := serve(t, repo, requireLogin("x-access-token", "SECRET"))
	repo.Git("config", "--global", "url."+server+".insteadOf", "https://github.com/o/r")
	refusal(t, quick(), parse(t, "github.com/o/r", "", ""), "login was refused")
}

func TestPassingFaultsAreRetried(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(files{"a": "a"})
	var faults atomic.Int32
	url := serve(t, repo, func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodPost {
			return false
		}
		left := faults.Add(-1)
		if left == 0 {
			panic(http.ErrAbortHandler)
		}
		if left > 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return left > 0
	})
	faults.Store(3)
	expect(t, parse(t, url, "", ""), files{"a": "a"})
	faults.Store(100)
	if fault := refusal(t, quick(), parse(t, url, "", ""), "tried 4 times"); fault.LoginRefused || faults.Load() != 96 {
		t.Errorf("%+v after %d tries", fault, 100-faults.Load())
	}
}

// acquireWithSubmodule takes a repository whose server answers for its submodule with refuse.
func acquireWithSubmodule(t *testing.T, refuse func(http.ResponseWriter)) error {
	library, repo := gittest.New(t), gittest.New(t)
	repo.Commit(files{".gitmodules": "[submodule \"a\"]\npath = a\nurl = ../" + filepath.Base(library.Dir) + "\n"})
	repo.Git("update-index", "--add", "--cacheinfo", "160000,"+library.Commit(files{"lib": "text"})+",a")
	repo.Git("commit", "-qm", "Add a submodule")
	url := serve(t, repo, func(w http.ResponseWriter, r *http.Request) bool {
		refused := strings.HasPrefix(r.URL.Path, "/"+filepath.Base(library.Dir)+"/")
		if refused {
			refuse(w)
		}
		return refused
	})
	_, err := quick().acquire(t.Context(), parse(t, url, "", ""), filepath.Join(t.TempDir(), "source"))
	return err
}

func TestAnOutageIsNoGap(t *testing.T) {
	err := acquireWithSubmodule(t, func(w http.ResponseWriter) { w.WriteHeader(http.StatusBadGateway) })
	if fault, ok := errors.AsType[*Unavailable](err); !ok || fault.HostFault.Kind != model.HostFailing {
		t.Errorf("%v: %+v", err, fault)
	}
}

func TestALimitIsNoRefusedLoginAndNoGap(t *testing.T) {
	retryAt := time.Now().Add(time.Hour).Truncate(time.Second)
	err := acquireWithSubmodule(t, func(w http.ResponseWriter) {
		w.Header().Set("Retry-After", retryAt.UTC().Format(http.TimeFormat))
		http.Error(w, "API rate limit exceeded", http.StatusForbidden)
	})
	fault, ok := errors.AsType[*Unavailable](err)
	if !ok || fault.LoginRefused || fault.HostFault.Kind != model.HostLimited || !fault.HostFault.RetryAt.Equal(retryAt) {
		t.Errorf("%v: %+v", err, fault)
	}
}

func TestStallAndCancellation(t *testing.T) {
	repo := gittest.New(t)
	ctx, cancel := context.WithCancel(t.Context())
	url := serve(t, repo, func(_ http.ResponseWriter, r *http.Request) bool {
		cancel()
		<-r.Context().Done()
		return true
	})
	_, err := Acquire(ctx, parse(t, url, "", ""), filepath.Join(t.TempDir(), "source"))
	if !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	impatient := quick()
	impatient.stall = 200 * time.Millisecond
	refusal(t, impatient, parse(t, url, "", ""), "stalled")
	refusal(t, impatient, parse(t, url, target.Documents, ""), "stalled")
}

func TestOnlyOurFullDiskIsADiskFault(t *testing.T) {
	for stderr, ours := range map[string]bool{
		"fatal: write error: No space left on device\nfatal: early EOF": true,
		"remote: fatal: No space left on device\nfatal: early EOF":      false,
	} {
		err := (&remote{}).classify(t.Context(), git.Remote{}, &git.Error{Args: []string{"clone"}, Stderr: stderr})
		if _, stop := errors.AsType[*Unavailable](err); stop == ours || model.IsDiskFault(err) != ours {
			t.Errorf("%q: %#v", stderr, err)
		}
	}
}

func TestSubmodulesAndLFS(t *testing.T) {
	library, repo := gittest.New(t), gittest.New(t)
	pinned := library.Commit(files{"lib": "old"})
	library.Commit(files{"lib": "new"})
	want := files{
		".gitmodules": fmt.Sprintf("[submodule \"a\"]\npath = a\nurl = ../%s\n"+
			"[submodule \"b\"]\npath = b\nurl = https://u:SECRET@127.0.0.1:1/o/r\n"+
			"[submodule \"c\"]\npath = c\nurl = ext::false\n"+
			"[submodule \"d\"]\npath = d\nurl = ../gone\n", filepath.Base(library.Dir)),
		"big": lfsPointerStart + "oid sha256:00\nsize 9\n",
	}
	repo.Commit(want)
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		repo.Git("update-index", "--add", "--cacheinfo", "160000,"+pinned+","+name)
	}
	repo.Git("commit", "--message=x")
	want["a/lib"] = "old"
	for _, url := range []string{"file://" + repo.Dir, withLogin(serve(t, repo, requireLogin("me", "pass")), "me:pass")} {
		got := expect(t, parse(t, url, "", ""), want)
		gaps := strings.Join(got.Gaps(), "\n")
		for _, gap := range []string{`"b" is missing: it is not on the same host`,
			`"c" is missing`, `"d" is missing`, `"e" is missing`, `pointers: "big"`} {
			if !strings.Contains(gaps, gap) || len(got.Gaps()) != 5 || strings.Contains(fmt.Sprint(got), "SECRET") {
				t.Errorf("no %q in %+v", gap, got)
			}
		}
	}
}

func BenchmarkAcquire(b *testing.B) {
	repo := gittest.New(b)
	for i := range 20 {
		repo.Write(fmt.Sprintf("dir%d/file%d", i%4, i), strings.Repeat(fmt.Sprintln("line", i), 200))
	}
	repo.Commit(nil)
	for name, url := range (files{"file": "file://" + repo.Dir, "http": serve(b, repo, nil), "local": repo.Dir}) {
		b.Run(name+"/drover", func(b *testing.B) {
			for b.Loop() {
				_, err := Acquire(b.Context(), parse(b, url, "", ""), filepath.Join(b.TempDir(), "source"))
				must(b, err)
			}
		})
		b.Run(name+"/git-clone", func(b *testing.B) {
			for b.Loop() {
				repo.Git("clone", "--quiet", "--depth=1", url, b.TempDir())
			}
		})
	}
}
