package drovertest

import (
	"bytes"
	"io"
	"net/http"
	"net/http/cgi" //nolint:gosec // it serves a test's own repositories, on loopback
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
)

// Forge is a Git host on loopback that serves the sandbox's sources, or turns every request away.
type Forge struct {
	// URL is followed by a source's name in its locator.
	URL string
	// Refused counts the requests that were turned away.
	Refused atomic.Int64
	// Fetches counts the requests for a commit's content.
	Fetches atomic.Int64
	refusal atomic.Pointer[refusal]
}

type refusal struct {
	status     int
	retryAfter string
}

// Forge starts one.
func (s *Sandbox) Forge() *Forge {
	backend := &cgi.Handler{
		Path: filepath.Join(gitFolder(), "git"), Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_HTTP_EXPORT_ALL=1", "GIT_CONFIG_NOSYSTEM=1", "GIT_PROJECT_ROOT=" + s.Root},
	}
	forge := &Forge{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refused := forge.refusal.Load()
		if refused == nil {
			body, _ := io.ReadAll(r.Body)
			if bytes.Contains(body, []byte("command=fetch")) {
				forge.Fetches.Add(1)
			}
			r.Body = io.NopCloser(bytes.NewReader(body))
			backend.ServeHTTP(w, r)
			return
		}
		forge.Refused.Add(1)
		if refused.retryAfter != "" {
			w.Header().Set("Retry-After", refused.retryAfter)
		}
		w.WriteHeader(refused.status)
	}))
	s.T.Cleanup(server.Close)
	forge.URL = server.URL + "/sources/"
	return forge
}

// Refuse answers every request with an HTTP status, and a Retry-After unless that is "".
func (f *Forge) Refuse(status int, retryAfter string) { f.refusal.Store(&refusal{status, retryAfter}) }

// Serve ends the refusals.
func (f *Forge) Serve() { f.refusal.Store(nil) }
