package health

import "testing"

func TestFate(t *testing.T) {
	tests := []struct {
		name string
		seen sighting
		want Fate
	}{
		{"in place", sighting{found: true, ours: true, branchExists: true}, Present},
		{"merged from a branch that is gone", sighting{found: true, ours: true}, Present},
		{"reset away", sighting{branchExists: true}, Left},
		{"reset to an older result", sighting{found: true, branchExists: true}, Left},
		{"reset to a newer result", sighting{found: true, later: true, branchExists: true}, Replaced},
		{"deleted by a commit", sighting{inHistory: true, branchExists: true}, Deleted},
		{"reverted to an older result", sighting{found: true, inHistory: true, branchExists: true}, Replaced},
		{"provenance spoilt by a commit", sighting{found: true, unreadable: true, inHistory: true, branchExists: true}, Present},
		{"branch deleted unmerged", sighting{}, BranchGone},
	}
	for _, test := range tests {
		if got := test.seen.fate(); got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}
