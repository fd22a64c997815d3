package tui

import (
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestClippingKeepsCharactersWhole(t *testing.T) {
	const family = "👨\u200d👩\u200d👧"
	for _, test := range []struct {
		text       string
		columns    int
		head, tail string
	}{
		{"abcdef", 6, "abcdef", "abcdef"},
		{"abcdef", 4, "abc…", "…def"},
		{"abcdef", 0, "", ""},
		{"日本語", 5, "日本…", "…本語"},
		{"日本語", 4, "日…", "…語"},
		{"e\u0301bce\u0301", 2, "e\u0301…", "…e\u0301"},
		{family + "x" + family, 3, family + "…", "…" + family},
	} {
		head := clip(test.text, test.columns)
		tail := clipStart(test.text, test.columns)
		if head != test.head || tail != test.tail {
			t.Errorf("%q in %d columns: %q and %q", test.text, test.columns, head, tail)
		}
	}
}
