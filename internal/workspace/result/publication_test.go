package result

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/model/usage"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWriteReplacesEarlierTries(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "run", "publication")
	must(t, Write(dir, map[string]string{"old.md": "old"}, Provenance{Identity: "a"}))
	must(t, writeDraft(dir+".draft", "half.md", nil))
	want := map[string]string{"report.md": "r\r\n", "data/x.bin": "\x00\xff"}
	must(t, Write(dir, want, Provenance{Identity: "a"}))
	_, got, err := Read(dir)
	must(t, err)
	all, _ := filepath.Glob(dir + "*/*")
	if !maps.Equal(got, want) || len(all) != 3 {
		t.Errorf("read %q; on disk %q", got, all)
	}
	must(t, os.WriteFile(filepath.Join(dir, "report.md"), nil, 0o600))
	if _, _, err := Read(dir); !errors.Is(err, ErrDamaged) {
		t.Errorf("a changed file gives %v", err)
	}
}

func TestProvenanceKeepsUnknownApartFromNothing(t *testing.T) {
	for _, c := range []struct {
		p    Provenance
		want []string
	}{
		{Provenance{Usage: usage.Unknown()}, []string{`"model": null`, `"tokens": null`, `"cost_usd": null`}},
		{Provenance{Params: map[string]string{}}, []string{`"params": {}`, `"tokens": 0`, `"cost_usd": 0`}},
		{Provenance{Usage: usage.Usage{InputTokens: 2, OutputTokens: 3, KnownUSD: 0.5, Models: []string{"m"}}},
			[]string{`"model": "m"`, `"tokens": 5`, `"cost_usd": 0.5`}},
	} {
		dir := filepath.Join(t.TempDir(), "p")
		c.p.Identity = "a"
		must(t, Write(dir, nil, c.p))
		data, err := os.ReadFile(filepath.Join(dir, ProvenanceFile))
		must(t, err)
		for _, want := range c.want {
			if !strings.Contains(string(data), want) || strings.Contains(string(data), `"profile"`) {
				t.Errorf("want %s and no profile in %s", want, data)
			}
		}
		got, err := ReadProvenance(dir)
		if err != nil || (got.Params == nil) != (c.p.Params == nil) {
			t.Errorf("params %#v, %v; want %#v", got.Params, err, c.p.Params)
		}
	}
}

func TestNewerFormatIsNeverOverwritten(t *testing.T) {
	dir := t.TempDir()
	must(t, writeDraft(dir, ProvenanceFile, []byte(`{"started_at": 7, "files": [], "format": 2}`)))
	if err := Write(dir, nil, Provenance{Identity: "a"}); !errors.Is(err, ErrNewerFormat) {
		t.Errorf("error %v", err)
	}
}

func TestBadNamesAreRefused(t *testing.T) {
	for _, name := range []string{"", ".", "../x", "/x", "a//b", "a\nb", "\xff",
		"x/.GIT/config", ".gitattributes", "Provenance.json", "REPORT.md", "report.md/x"} {
		if CheckNames(map[string]string{"report.md": "", name: ""}) == nil {
			t.Errorf("%q is accepted", name)
		}
	}
}
