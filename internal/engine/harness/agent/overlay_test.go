package agent

import (
	"os"
	"path/filepath"
	"testing"
)

func TestASourcesFileNeverPassesForAnOptionalOutputOrADecline(t *testing.T) {
	var p Plan
	p.Env = map[string]string{"DROVER_OUTPUTS": "a.md", "DROVER_OPTIONAL": "b.md\nc.md", "DROVER_DECLINE": "DECLINED.txt"}
	p.Places.Source, p.Places.Output, p.Places.Launch = t.TempDir(), t.TempDir(), t.TempDir()
	for _, name := range []string{"a.md", "b.md", "c.md", "DECLINED.txt", "other.md"} {
		if err := os.WriteFile(filepath.Join(p.Places.Source, name), []byte("text"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := p.prepareOverlay(); err != nil {
		t.Fatal(err)
	}
	if err := p.Overlay.Copy(); err != nil {
		t.Fatal(err)
	}
	copied, err := os.ReadDir(p.Places.Output)
	if err != nil || len(copied) != 1 || copied[0].Name() != "other.md" {
		t.Fatalf("copied %v, %v", copied, err)
	}
}
