package source

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/testutil/gittest"
)

const sha256OfABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"

func TestDocumentsOnDisk(t *testing.T) {
	folder := gittest.Repo{T: t, Dir: t.TempDir()}
	all := parse(t, folder.Dir, target.Documents, "")
	refusal(t, quick(), all, "no document")
	folder.Write("a b.txt", "abc")
	folder.Write("more/c.txt", "c")
	got := expect(t, parse(t, folder.Path("a b.txt"), target.Documents, ""), files{"a b.txt": "abc"})
	if len(got.Documents) != 1 || got.Documents[0] != (Document{Path: "a b.txt", Size: 3, SHA256: sha256OfABC}) {
		t.Errorf("got %+v", got)
	}
	if got := expect(t, all, files{"a b.txt": "abc", "more/c.txt": "c"}); len(got.Documents) != 2 {
		t.Errorf("got %+v", got)
	}
	small, few := quick(), quick()
	small.documentBytes, few.documentFiles = 3, 1
	refusal(t, small, all, "larger than")
	refusal(t, few, all, "more than 1 documents")
}

func TestDocumentsOnTheWeb(t *testing.T) {
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "clean"+r.Referer()+r.Header.Get("Authorization"))
	}))
	defer mirror.Close()
	var cut atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case r.URL.Path == "/endless":
			for r.Context().Err() == nil {
				fmt.Fprint(w, strings.Repeat("x", 1000))
			}
		case password != "pass" || r.URL.RawQuery != "v=1&sig=SECRET":
			w.WriteHeader(http.StatusForbidden)
		case r.URL.Path == "/moved":
			http.Redirect(w, r, mirror.URL, http.StatusFound)
		case !cut.Swap(true):
			w.Header().Set("Content-Length", "3")
			fmt.Fprint(w, "a")
		default:
			w.Header().Set("Content-Type", "application/pdf")
			fmt.Fprint(w, "abc")
		}
	}))
	defer server.Close()
	signed := func(path string) target.Target {
		return parse(t, withLogin(server.URL, "me:pass")+path+"?v=1&sig=SECRET", target.Documents, "")
	}
	got := expect(t, signed("/x/..%2f-my%20$(paper)"), files{"my---paper.pdf": "abc"})
	if got.Documents[0].SHA256 != sha256OfABC || strings.Contains(fmt.Sprint(got), "SECRET") {
		t.Errorf("got %+v", got)
	}
	expect(t, signed("/moved"), files{"moved": "clean"})
	fault := refusal(t, quick(), parse(t, server.URL+"/a?sig=SECRET", target.Documents, ""), "403")
	if !fault.LoginRefused || strings.Contains(fault.Reason, "SECRET") {
		t.Errorf("got %+v", fault)
	}
	small := quick()
	small.documentBytes = 1 << 20
	refusal(t, small, signed("/endless"), "larger than 1 MiB")
}
