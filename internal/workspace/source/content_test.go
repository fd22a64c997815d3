package source

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/testutil/gittest"
)

const (
	wholePDF = "%PDF-1.7\n1 0 obj\n<<>>\nendobj\nstartxref\n9\n%%EOF\n"
	pointer  = lfsPointerStart + "oid sha256:abc\nsize 12\n"
)

func webPage(title, body string) string {
	return "<!DOCTYPE html><html><head><title>" + title + "</title></head><body>" + body + "</body></html>"
}

func TestDownloadsThatAreNotTheThing(t *testing.T) {
	article := strings.Repeat("<p>A sentence on how to sign in to continue, and on errors.</p>", 100)
	short := strings.Repeat("<p>A sentence on accounts, and on what they may do.</p>", 20)
	menu := `<nav><a href="/login">Sign in</a><input type="password"></nav>`
	for _, test := range []struct{ path, redirect, body, refusal string }{
		{"/paper.pdf", "", webPage("", "Sign in to read on."), "is a sign-in page"},
		{"/paper.pdf", "", webPage("A viewer", article), "not a .pdf file"},
		{"/paper.pdf", "", wholePDF[:20], "cut short"},
		{"/paper.pdf", "", wholePDF + "2 0 obj\n<<", "cut short"},
		{"/paper.pdf", "", pointer, "git lfs pull"},
		{"/paper.pdf", "", "", "is empty"},
		{"/paper.docx", "", "PK\x03\x04half", "cut short"},
		{"/doc/1", "", webPage("Acme", `<form><input type="password"></form>`), "sign-in page"},
		{"/doc/1", "", webPage("Sign in to Acme · Acme", "Welcome"), "sign-in page"},
		{"/doc/1", "/users/sign_in?next=SECRET", webPage("Anmelden", article), "sign-in page"},
		{"/doc/1", "", webPage("Just a moment...", "<script>go()</script>"), "bot challenge"},
		{"/doc/1", "", webPage("Acme", "<h1>Before you continue</h1>"), "consent page"},
		{"/doc/1", "", webPage("404 Not Found", "<hr>nginx"), "error page"},
		{"/doc/1", "", webPage("Log in to Acme", short), "sign-in page"},
		{"/doc/1", "", webPage("Forbidden", "Request <code>7f3a</code>"), "error page"},
		{"/issues/500", "", webPage("403 Forbidden", "<hr>nginx"), "error page"},
		{"/acme", "", webPage("Sign in to Acme", "Welcome"), "sign-in page"},
		{"/doc/1", "", webPage("App", `<div id="root"></div><noscript>Turn it on.</noscript>`), "no text"},
		{"/doc/1", "", `{"error": {"code": 403}}`, "error message"},
		{"/doc/1", "", `<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>`, "error message"},
		{"/doc/1", "", "Too Many Requests\n", "error message"},

		{"/paper.pdf", "", wholePDF, ""},
		{"/doc/1", "/files/1", wholePDF, ""},
		{"/doc/1", "", webPage("Sign in with Acme: a guide", menu+article), ""},
		{"/doc/1", "", webPage("Login", article), ""},
		{"/notes", "", webPage("Notes", menu+"<h1>Version 2</h1><p>It is faster.</p><div>We use cookies.</div>"), ""},
		{"/login", "", webPage("Sign in", `Password: <input type="password">`), ""},
		{"/status/404", "", webPage("404 Not Found - HTTP", "It means that there is no such thing."), ""},
		{"/status/403", "", webPage("403 Forbidden - HTTP", "It means that the server refuses."), ""},
		{"/help/access-denied.html", "", webPage("Access denied | Acme", "Ask for the reader role."), ""},
		{"/cli/auth", "", webPage("Log in to Acme", short+"<pre><code>acme auth</code></pre>"), ""},
		{"/doc/1", "", `{"error": null, "rows": [1]}`, ""},
	} {
		t.Run(test.path+" "+test.refusal, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if test.redirect != "" && r.URL.Path == test.path {
					http.Redirect(w, r, test.redirect, http.StatusFound)
					return
				}
				fmt.Fprint(w, test.body)
			}))
			defer server.Close()
			what := parse(t, server.URL+test.path, target.Documents, "")
			// A result that was made from it before stays current.
			_, err := quick().head(t.Context(), what)
			must(t, err)
			if test.refusal == "" {
				_, err := quick().acquire(t.Context(), what, t.TempDir()+"/source")
				must(t, err)
			} else if fault := refusal(t, quick(), what, test.refusal); strings.Contains(fault.Reason, "SECRET") {
				t.Errorf("got %s", fault.Reason)
			}
		})
	}
}

func TestBadDocumentsOnDiskStopOnlyIfNoneIsGood(t *testing.T) {
	folder := gittest.Repo{T: t, Dir: t.TempDir()}
	all := parse(t, folder.Dir, target.Documents, "")
	bad := files{"a.pdf": "\ufeff\n" + webPage("Log in", ""), "b.txt": " \n", "c.pdf": pointer}
	for name, reason := range map[string]string{"a.pdf": "sign-in page", "b.txt": "is empty", "c.pdf": "git lfs pull"} {
		folder.Write(name, bad[name])
		refusal(t, quick(), parse(t, folder.Path(name), target.Documents, ""), reason)
	}
	refusal(t, quick(), all, "none of the 2 documents")
	folder.Write("d.pdf", wholePDF)
	bad["d.pdf"] = wholePDF
	if gaps := expect(t, all, bad).Gaps(); len(gaps) != 3 || !strings.Contains(gaps[1], `"a.pdf" is a sign-in page`) {
		t.Errorf("the gaps are %q", gaps)
	}
}

func TestTreesWithNoContent(t *testing.T) {
	repo := gittest.Repo{T: t, Dir: t.TempDir()}
	refusal(t, quick(), parse(t, repo.Dir, target.Local, ""), "no content")
	repo.Git("init", "-q")
	refuseBoth := func(reason string) {
		t.Helper()
		repo.Git("-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-q", "--allow-empty", "-m", "Change")
		refusal(t, quick(), parse(t, repo.Dir, target.Local, ""), reason)
		refusal(t, quick(), parse(t, "file://"+repo.Dir, target.Repository, ""), reason)
	}
	refuseBoth("no content")
	repo.Write("README.md", "\n")
	repo.Write("src/main.go", "")
	repo.Write(".gitignore", "*.o\n")
	repo.Git("add", ".")
	refuseBoth("no content")
	repo.Git("update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",lib")
	refuseBoth("only submodules")
	repo.Write("model.bin", pointer)
	repo.Git("add", "model.bin")
	refuseBoth("only Git LFS pointers")
}

func TestGapsAreTheSameAfterTheyWereRecorded(t *testing.T) {
	folder := gittest.Repo{T: t, Dir: t.TempDir()}
	want := files{"caf\xe9.bin": pointer, "a.txt": "text"}
	for name, content := range want {
		folder.Write(name, content)
	}
	acquired := expect(t, parse(t, folder.Dir, target.Documents, ""), want)
	data, err := json.Marshal(acquired)
	must(t, err)
	var recorded Source
	must(t, json.Unmarshal(data, &recorded))
	if !slices.Equal(recorded.Gaps(), acquired.Gaps()) || !slices.Equal(recorded.Documents, acquired.Documents) {
		t.Errorf("%+v became %+v", acquired, recorded)
	}
}
