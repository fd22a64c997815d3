package target

import "testing"

func TestFold(t *testing.T) {
	// Each row is one target, and no two rows are the same.
	targets := [][]string{
		{"github.com/acme/widget", "github.com/Acme/Widget", "www.github.com/acme/widget", "ssh.github.com:443/ACME/widget"},
		{"github.com/acme/widget//Docs", "www.github.com/Acme/widget//Docs"},
		{"github.com/acme/widget//docs"},
		{"gitlab.com/a/b/c", "altssh.gitlab.com:443/A/b/C"},
		{
			"dev.azure.com/Acme/My Project/_git/App", "acme.visualstudio.com/My Project/_git/app",
			"acme.visualstudio.com/DefaultCollection/My Project/_git/app", "ssh.dev.azure.com/v3/acme/My%20Project/app",
			"vs-ssh.visualstudio.com/v3/acme/My%20Project/app",
		},
		{"dev.azure.com/acme/app/_git/app", "dev.azure.com/acme/_git/app", "acme.visualstudio.com/_git/app"},
		{"other.visualstudio.com/_git/app"},
		{"h.test/a/b"}, {"h.test/A/b"}, {"www.h.test/a/b"}, {"github.com:8443/acme/widget"},
		{"local:./App"}, {"local:./app"}, {"documents:https://github.com/A"}, {"documents:https://github.com/a"},
	}
	seen := map[string]bool{}
	for _, spellings := range targets {
		folded := Fold(spellings[0])
		if seen[folded] {
			t.Errorf("%s is taken for another target", spellings[0])
		}
		seen[folded] = true
		for _, spelling := range spellings {
			if got := Fold(spelling); got != folded {
				t.Errorf("%s folds to %s, want %s", spelling, got, folded)
			}
		}
	}
}
