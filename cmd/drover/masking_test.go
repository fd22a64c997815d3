package main

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/drovertest"
	"github.com/drover-cli/drover/internal/workspace/result"
)

func TestAResultSaysWhatWasMaskedInIt(t *testing.T) {
	t.Parallel()
	const prose, password = "It uses postgres, and TLS is disabled.", "Tr0ub4dor%263"
	const workflow = `
def analyse(target):
    files = ask("work", "Go.", outputs = ["report.md", "raw.md"])
    return {"report.md": files["report.md"], "renamed.md": files["raw.md"]}
`
	s := drovertest.Scripted(t, workflow, `echo "`+prose+`" >report.md; echo "$LIVE_URL" >raw.md`,
		`env = ["DATABASE_URL", "AUTH_MODE", "LIVE_URL"]`+"\n")
	s.Env = append(s.Env, "DATABASE_URL=postgres://postgres:postgres@localhost/app", "AUTH_MODE=disabled",
		"LIVE_URL=postgres://app:"+password+"@db/app")
	s.Run("analyse", s.Sources("a")[0]).Exits(0)

	holders := filesHolding(s, `"masked": {`)
	published := slices.IndexFunc(holders, func(path string) bool {
		return filepath.Base(path) == result.ProvenanceFile
	})
	if published < 0 {
		t.Fatal("no provenance says that anything was masked")
	}
	dir := filepath.Dir(holders[published])
	provenance, _, err := result.Read(dir)
	if err != nil || !maps.EqualFunc(provenance.Masked, map[string][]string{"renamed.md": {"LIVE_URL"}}, slices.Equal) {
		t.Errorf("masked = %v, error %v", provenance.Masked, err)
	}
	if report, _ := os.ReadFile(filepath.Join(dir, "report.md")); string(report) != prose+"\n" {
		t.Errorf("the report is %q", report)
	}
	if shown := s.Run("inspect", "a").Exits(0).Stdout; !strings.Contains(shown, "LIVE_URL masked in output/raw.md") {
		t.Errorf("inspect does not show the masking:\n%s", shown)
	}
	if leaks := filesHolding(s, password); len(leaks) > 0 {
		t.Errorf("the password is in %v", leaks)
	}
}
