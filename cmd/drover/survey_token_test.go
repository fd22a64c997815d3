package main

import (
	"bytes"
	"encoding/base64"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/agenttest"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

const surveyToken = "ghs_dummyTokenForTheTests0123456789"

// surveyForge serves the sandbox's sources to holders of the token. It stands in
// for github.com behind a proxy on loopback, which leads nowhere else. It returns
// the number of fetches so far.
func surveyForge(t *testing.T, s *drovertest.Sandbox) *atomic.Int64 {
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	exported := []string{"GIT_PROJECT_ROOT=" + s.Root, "GIT_HTTP_EXPORT_ALL=1"}
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: exported}
	fetches := new(atomic.Int64)
	forge := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != surveyToken || len(r.Header.Values("Authorization")) != 1 {
			w.Header().Set("WWW-Authenticate", `Basic realm="forge"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		body, _ := io.ReadAll(r.Body)
		if bytes.Contains(body, []byte("want ")) {
			fetches.Add(1)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(forge.Close)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		server, err := net.Dial("tcp", forge.Listener.Addr().String())
		if err != nil {
			t.Error(err)
			return
		}
		defer server.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer client.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
	}))
	t.Cleanup(proxy.Close)
	s.Env = append(s.Env, "https_proxy="+proxy.URL, "GIT_SSL_NO_VERIFY=true")
	return fetches
}

func TestGitTokenReachesAcquisitionAlone(t *testing.T) {
	t.Parallel()
	const headerKey = "http.https://github.com/.extraheader"
	encoded := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + surveyToken))
	header := "AUTHORIZATION: basic " + encoded
	for name, login := range map[string]func(*drovertest.Sandbox){
		"GH_TOKEN":     func(s *drovertest.Sandbox) { s.Env = append(s.Env, "GH_TOKEN="+surveyToken) },
		"GITHUB_TOKEN": func(s *drovertest.Sandbox) { s.Env = append(s.Env, "GITHUB_TOKEN="+surveyToken) },
		"GIT_CONFIG": func(s *drovertest.Sandbox) {
			s.Env = append(s.Env, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0="+headerKey, "GIT_CONFIG_VALUE_0="+header)
		},
		"helper": func(s *drovertest.Sandbox) {
			s.Write("home/.git-credentials", "https://me:"+surveyToken+"@github.com\n")
			s.Git("config", "--global", "credential.helper", "store")
		},
		"checkout": func(s *drovertest.Sandbox) { s.Git("config", headerKey, header) },
		"checkout by include": func(s *drovertest.Sandbox) {
			s.Git("config", "--file", s.Path("home/credentials"), headerKey, header)
			s.Git("config", "includeIf.gitdir:"+s.Path("workspace/.git")+".path", s.Path("home/credentials"))
		},
		"GH_TOKEN beside a checkout's lesser token": func(s *drovertest.Sandbox) {
			s.Git("config", headerKey, "AUTHORIZATION: basic bGVzc2VyOnRva2Vu")
			s.Env = append(s.Env, "GH_TOKEN="+surveyToken)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The worker publishes all that it was given.
			s := drovertest.Scripted(t, `def analyse(target): return ask("write", "Write.", outputs = ["report.md"])`,
				`{ env; cat; cat "$DROVER_SOURCE/README.md"; } | tee report.md "$SANDBOX/seen"`, "")
			s.Sources("private")
			fetches := surveyForge(t, s)
			analyse := []string{"analyse", "github.com/sources/private", "--json"}
			if code := s.Run(analyse...).Exits(2).Summary().Targets[0].Code; code != "git_login_refused" {
				t.Fatalf("without a token: %s", code)
			}

			login(s)
			s.Run("retry", "--all").Exits(0)
			done := s.Run(analyse...).Exits(0)
			if !strings.Contains(s.Read("seen"), "# private") {
				t.Fatalf("the worker did not get the source:\n%s", s.Read("seen"))
			}
			kept := map[string]string{
				"output": done.Stdout + done.Stderr, "the worker's view": s.Read("seen"), "history": s.Git("log", "--patch"),
			}
			err := filepath.WalkDir(s.State, func(path string, entry fs.DirEntry, err error) error {
				if err == nil && entry.Type().IsRegular() && entry.Name() != "drover" {
					data, _ := os.ReadFile(path)
					kept[path] = string(data)
				}
				return err
			})
			if err != nil {
				t.Fatal(err)
			}
			for where, text := range kept {
				if strings.Contains(text, surveyToken) || strings.Contains(text, encoded) {
					t.Errorf("the token is in %s", where)
				}
			}

			// With no state at all, the token finds the result current, and nothing is fetched.
			fetched := fetches.Load()
			s.Env = append(s.Env, "DROVER_STATE="+s.Path("no-state"))
			for _, args := range [][]string{append(analyse, "--dry-run", "--check-remote"), analyse} {
				if summary := s.Run(args...).Exits(0).Summary(); summary.Counts["current"] != 1 {
					t.Errorf("%v: %+v", args, summary.Targets)
				}
			}
			if fetched == 0 || fetches.Load() != fetched {
				t.Errorf("%d fetches for the run, and %d in all", fetched, fetches.Load())
			}
		})
	}
}

func TestATokenInTheLocatorMendsARefusedLogin(t *testing.T) {
	t.Parallel()
	s := drovertest.Scripted(t, `def analyse(target): return {"report.md": target.revision}`, "", "")
	s.Sources("private")
	surveyForge(t, s)
	s.Run("analyse", "https://github.com/sources/private").Exits(2)
	s.Run("analyse", "https://me:"+surveyToken+"@github.com/sources/private").Exits(0)
}

func TestAgentCannotReachGitToken(t *testing.T) {
	t.Parallel()
	for _, cli := range agenttest.CLIs() {
		t.Run(string(cli), func(t *testing.T) {
			t.Parallel()
			s := drovertest.New(t)
			settings := s.Path("workspace/.git/config")
			model := agenttest.NewModel(t, agenttest.Steps(
				agenttest.Read(settings), agenttest.Shell("env; cat "+settings),
				agenttest.Write("report.md", "Done.\n"), agenttest.Say("Done.")))
			user := agenttest.NewUser(t, cli, agenttest.APIKey, model)
			allowingShell := user.ProfileTOML("agent") + "allow = [\"shell\"]\n"
			s.Commit(map[string]string{"drover.toml": allowingShell, "methods/m/prompt.md": "Look."})
			s.Git("config", "http.https://github.com/.extraheader", "AUTHORIZATION: bearer "+surveyToken)
			source := s.Sources("a")[0]
			s.Env = append(slices.Clone(user.Env), "DROVER_STATE="+s.State, "GH_TOKEN="+surveyToken, "GITHUB_TOKEN="+surveyToken,
				"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.extraheader", "GIT_CONFIG_VALUE_0=AUTHORIZATION: bearer "+surveyToken)
			s.Run("analyse", source, "--no-integrate").Exits(0)
			if seen := model.Last().Body; !strings.Contains(seen, "PATH=") || strings.Contains(seen, surveyToken) {
				t.Errorf("the agent should see its environment and no token: %q", model.Last().Results())
			}
		})
	}
}
