package skill

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestInstallReplacesOnlyWhatDroverWrote(t *testing.T) {
	older := withChecksum("An earlier release's skill.\n")
	for name, c := range map[string]struct {
		before string
		want   Outcome
	}{
		"this release":     {withChecksum(Text), Current},
		"an older release": {older, Updated},
		"edited":           {strings.Replace(older, "skill.", "skill, and my rule.", 1), Kept},
		"appended to":      {older + "My rule.\n", Kept},
		"a person's own":   {"My skill.\n", Kept},
	} {
		t.Run(name, func(t *testing.T) {
			dotfile, link := filepath.Join(t.TempDir(), "dotfile.md"), filepath.Join(t.TempDir(), "SKILL.md")
			if err := os.WriteFile(dotfile, []byte(c.before), 0o644); err != nil {
				t.Fatal(err)
			}
			if err := os.Symlink(dotfile, link); err != nil {
				t.Fatal(err)
			}
			if got, err := Install(link); err != nil || got != c.want {
				t.Fatalf("got %q, %v; want %q", got, err, c.want)
			}
			want := withChecksum(Text)
			if c.want == Kept {
				want = c.before
			}
			if after, _ := os.ReadFile(dotfile); string(after) != want {
				t.Errorf("the file is now:\n%s", after)
			}
		})
	}
}
