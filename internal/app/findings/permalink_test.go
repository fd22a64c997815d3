package findings

import (
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/model/finding"
	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/workspace/result"
	"github.com/drover-cli/drover/internal/workspace/source"
)

func TestEachForgeHasItsPermalink(t *testing.T) {
	const azureLink = "?path=/a%20b/c%23.go&version=GCc0&line=3&lineEnd=6&lineStartColumn=1&lineEndColumn=1" +
		"&lineStyle=plain&_a=contents"
	for identity, want := range map[string]string{
		"github.com/o/r":              "https://github.com/o/r/blob/c0/a%20b/c%23.go#L3-L5",
		"ssh.github.com:443/o/r":      "https://github.com/o/r/blob/c0/a%20b/c%23.go#L3-L5",
		"gitlab.com/g/sub/r":          "https://gitlab.com/g/sub/r/-/blob/c0/a%20b/c%23.go#L3-5",
		"gitlab.corp:2222/g/r":        "https://gitlab.corp/g/r/-/blob/c0/a%20b/c%23.go#L3-5",
		"code.corp:8443/g/r":          "https://code.corp:8443/g/r/-/blob/c0/a%20b/c%23.go#L3-5",
		"bitbucket.org/o/r":           "https://bitbucket.org/o/r/src/c0/a%20b/c%23.go#lines-3:5",
		"bitbucket.corp/scm/key/r":    "https://bitbucket.corp/projects/KEY/repos/r/browse/a%20b/c%23.go?at=c0#3-5",
		"bitbucket.corp:7999/~me/r":   "https://bitbucket.corp/users/me/repos/r/browse/a%20b/c%23.go?at=c0#3-5",
		"codeberg.org/o/r":            "https://codeberg.org/o/r/src/commit/c0/a%20b/c%23.go#L3-L5",
		"gitea.corp:3000/o/r":         "https://gitea.corp:3000/o/r/src/commit/c0/a%20b/c%23.go#L3-L5",
		"dev.azure.com/o/my p/_git/r": "https://dev.azure.com/o/my%20p/_git/r" + azureLink,
		"ssh.dev.azure.com/v3/o/p/r":  "https://dev.azure.com/o/p/_git/r" + azureLink,
		"o.visualstudio.com/p/_git/r": "https://o.visualstudio.com/p/_git/r" + azureLink,
		"git.unknown.example/o/r":     "",
		"/srv/github/r":               "",
	} {
		l := newLinker(result.Provenance{Identity: identity, Kind: target.Repository}, map[string]string{"code.corp": gitlab})
		if got := l.to(finding.Evidence{Path: "a b/c#.go", Line: 3, EndLine: 5}, "c0"); got != want {
			t.Errorf("%s: got %s, want %s", identity, got, want)
		}
	}
}

func TestALinkGoesOnlyWhereTheEvidenceIs(t *testing.T) {
	repository := newLinker(result.Provenance{Identity: "github.com/o/r", Kind: target.Repository, Source: source.Source{
		Revision: "c0", Submodules: []source.Submodule{
			{Path: "near", URL: "../near.git", Commit: "c1"}, {Path: "far", URL: "git@gitlab.com:g/far.git", Commit: "c2"},
		},
	}}, nil)
	documents := newLinker(result.Provenance{Source: source.Source{
		Documents: []source.Document{{Path: "a.pdf", URL: "https://example.com/a.pdf"}},
	}}, nil)
	link := func(path string, line int) string {
		return repository.to(finding.Evidence{Path: path, Line: line}, "c0")
	}
	for want, got := range map[string]string{
		"https://github.com/o/r/blob/c0/README.md?plain=1#L3": link("README.md", 3),
		"https://github.com/o/r/blob/c0/go.mod":               link("go.mod", 0),
		"https://github.com/o/near/blob/c1/a.c#L1":            link("near/a.c", 1),
		"https://gitlab.com/g/far/-/blob/c2/a.c#L1":           link("far/a.c", 1),
		"https://example.com/a.pdf#page=4":                    documents.to(finding.Evidence{Page: 4}, ""),
		"":                                                    link("../../x/y", 1),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOnlyADateIsTakenForOne(t *testing.T) {
	now := time.Date(2027, 3, 15, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"2027-01-31": "2027-01-31", "7d": "2027-03-08", "2 weeks ago": "2027-03-01", "1.month.ago": "2027-02-15",
		"yesterday": "2027-03-14", "last week": "2027-03-08", "mian": "", "7": "", "2027-13-01": "",
	} {
		at, isDate := parseDate(text, now)
		if isDate != (want != "") || isDate && at.Format(time.DateOnly) != want {
			t.Errorf("%q is %v, %v", text, at, isDate)
		}
	}
}
