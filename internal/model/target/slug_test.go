package target

import (
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line, parsed later, overrides it
	os.Exit(m.Run())
}

func TestSlugsAreSafeAndDistinct(t *testing.T) {
	safe := regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,76}$`)
	identities := rapid.OneOf(rapid.String(), rapid.StringMatching(`[aA./-]{0,200}`), rapid.StringMatching(`a{50,300}`))
	rapid.Check(t, func(t *rapid.T) {
		identity := identities.Draw(t, "identity")
		slug := Target{Identity: identity}.Slug()
		if !safe.MatchString(slug) {
			t.Fatalf("unsafe slug %q", slug)
		}
		similar := []string{strings.ToUpper(identity), strings.ReplaceAll(identity, "/", "-"), identity + "/", "a" + identity}
		for _, near := range similar {
			if near != identity && (Target{Identity: near}).Slug() == slug {
				t.Fatalf("%q and %q share %s", identity, near, slug)
			}
		}
	})
}

// Committed results are found by their slug, so it must never change.
func TestSlugIsStable(t *testing.T) {
	if got := (Target{Identity: "github.com/owner/repo"}).Slug(); got != "github-com-owner-repo-620c3a937ce854b7" {
		t.Fatal(got)
	}
}
