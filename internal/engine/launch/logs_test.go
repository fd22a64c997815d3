package launch

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func appendTo(t *testing.T, path, text string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := file.WriteString(text); err != nil {
		t.Fatal(err)
	}
}

func TestASecretIsMaskedAcrossWritesAndChunks(t *testing.T) {
	const secret = "dummy-secret"
	for moved := range 2 * len(secret) {
		l, m := Launch(t.TempDir()), newMasker([]string{secret})
		padding := strings.Repeat(".", maskChunk+len(secret)-moved)
		for _, piece := range []string{padding + secret + secret[:5], secret[5:] + "!"} {
			appendTo(t, l.Stdout(), piece)
			if err := m.logs(l); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := os.ReadFile(l.Stdout()); string(got) != padding+strings.Repeat("*", 2*len(secret))+"!" {
			t.Fatalf("moved by %d, the log ends in %q", moved, got[len(padding):])
		}
	}
}

func TestATailPassesOnWholeLinesOnce(t *testing.T) {
	path, long := Launch(t.TempDir()).Stdout(), strings.Repeat("x", 200<<10)
	tail := NewTail(path)
	var lines []string
	visit := func(line []byte) { lines = append(lines, string(line)) }
	if tail.Read(visit) {
		t.Error("a missing log grew")
	}
	for _, piece := range []string{"one\ntw", "o\n" + long, "\nlast"} {
		appendTo(t, path, piece)
		if !tail.Read(visit) || tail.Read(visit) {
			t.Errorf("growth by %.10q is not seen exactly once", piece)
		}
	}
	tail.Flush(visit)
	if !slices.Equal(lines, []string{"one", "two", long, "last"}) {
		t.Errorf("lines: %.10q", lines)
	}
}
