package health

import "testing"

func TestFate(t *testing.T) {
	tests := []struct {
		name string
		seen observation
		want Fate
	}{
		{"in place", observation{found: true, ours: true, branchExists: true}, Present},
		{"merged from a branch that is gone", observation{found: true, ours: true}, Present},
		{"reset away", observation{branchExists: true}, Left},
		{"reset to an older result", observation{found: true, branchExists: true}, Left},
		{"reset to a newer result", observation{found: true, later: true, branchExists: true}, Replaced},
		{"deleted by a commit", observation{inHistory: true, branchExists: true}, Deleted},
		{"reverted to an older result", observation{found: true, inHistory: true, branchExists: true}, Replaced},
		{"provenance spoilt by a commit",
			observation{found: true, unreadable: true, inHistory: true, branchExists: true}, Present},
		{"branch deleted unmerged", observation{}, BranchGone},
	}
	for _, test := range tests {
		if got := test.seen.fate(); got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}
