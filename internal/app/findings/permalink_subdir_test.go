package findings

import (
	"testing"

	"github.com/drover-cli/drover/internal/model/finding"
	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/workspace/result"
	"github.com/drover-cli/drover/internal/workspace/source"
)

func TestASubdirsEvidenceLinksIntoItsRepository(t *testing.T) {
	provenance := result.Provenance{
		Identity: "github.com/o/r//apps/x", Kind: target.Repository,
		Source: source.Source{Part: target.Part{Subdir: "apps/x"}},
	}
	got := newLinker(provenance, nil).to(finding.Evidence{Path: "apps/x/a.go", Line: 3}, "abc")
	if want := "https://github.com/o/r/blob/abc/apps/x/a.go#L3"; got != want {
		t.Errorf("the link is %q, want %q", got, want)
	}
}
