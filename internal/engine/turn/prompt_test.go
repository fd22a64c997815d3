package turn

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/engine/harness"
)

func TestTheBriefingNamesASourceFileThatAnOutputHides(t *testing.T) {
	source := t.TempDir()
	if err := os.WriteFile(filepath.Join(source, "report.md"), []byte("theirs"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := activeTurn{turn: Turn{Outputs: []string{"report.md", "summary.json"}}}
	text := s.briefing(harness.Places{Source: source})
	if !strings.Contains(text, source+"/report.md") || strings.Contains(text, source+"/summary.json") {
		t.Errorf("the briefing is %s", text)
	}
}
