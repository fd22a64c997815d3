package turn

import (
	"os"
	"path/filepath"
	"strconv"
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
	s.turn.Profile.Harness = "claude"
	text := s.briefing(harness.Places{Source: source})
	if !strings.Contains(text, source+"/report.md") || strings.Contains(text, source+"/summary.json") {
		t.Errorf("the briefing is %s", text)
	}
}

func TestOnlySmallTextInputsAreQuotedAndOnlyOnce(t *testing.T) {
	s := activeTurn{turn: Turn{Outputs: []string{"report.md"}, Inputs: map[string]string{
		"notes.md": "a note\n", "large.txt": strings.Repeat("x", maxInlined+1), "latin.txt": "caf\xe9", "nul": "a\x00",
	}}}
	text := s.briefing(harness.Places{Input: "/in"})
	if !strings.Contains(text, ": input \"notes.md\" ---\na note\n--- end ") ||
		strings.Count(text, "\n--- begin ") != 1 || !strings.Contains(text, "/in: large.txt, latin.txt, notes.md, nul.") {
		t.Errorf("the briefing is %.900s", text)
	}
	s.outcome.History.Remembers = true
	if text := s.briefing(harness.Places{Input: "/in"}); strings.Contains(text, "a note") {
		t.Errorf("a worker that remembers is told %.900s", text)
	}
}

func TestManySmallInputsAreQuotedUpToABound(t *testing.T) {
	inputs := map[string]string{"z-smallest": "kept"}
	for i := range 5000 {
		inputs[strconv.Itoa(i)] = "some text"
	}
	if text := inlined(inputs); len(text) > maxInlinedInAll+200 || !strings.Contains(text, "kept") {
		t.Errorf("%d bytes are quoted: %.300s", len(text), text)
	}
}
