package formattest

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const digestsFixture = "digests.txt"

// spellings are a kind and a locator each.
var spellings = [][2]string{
	{"repository", "https://forge.invalid/team/api"},
	{"repository", "https://user@Forge.INVALID/Team/API.git/"},
	{"repository", "git@forge.invalid:team/sub/group/web.git"},
	{"repository", "ssh://git@forge.invalid:2222/a/b"},
	{"repository", "ssh://git@forge.invalid:22/a/c"},
	{"repository", "forge.invalid/team/" + strings.Repeat("a-long-name-", 8) + "end"},
	{"local", "./vendor/app/"},
	{"documents", "papers"},
	{"documents", "./papers/a.txt"},
	{"documents", "http://papers.invalid/caf%C3%A9.txt?v=2&sig=secret"},
}

// digests has a line for each name that decides whether a result is found and current.
func (s sandbox) digests() (lines []string) {
	for _, spelling := range spellings {
		kind, locator := spelling[0], spelling[1]
		target := s.targets(0, "analyse", "--method", "free", "--kind", kind, locator)[0]
		slug := path.Base(target.Result)
		lines = append(lines, fmt.Sprintf("%s %s: identity %s, slug %s", kind, locator, target.Identity, slug))
	}
	for _, method := range []string{"free", "prompted", "steps", "team"} {
		lines = append(lines, fmt.Sprintf("method %s: %s", method, s.plan(method, "script").Digest))
	}
	for _, profile := range []string{"script", "tuned", "claude", "codex"} {
		lines = append(lines, fmt.Sprintf("profile %s: %s", profile, s.plan("steps", profile).Profile.Digest))
	}
	return lines
}

type plannedMethod struct {
	Digest  string
	Profile struct{ Digest string }
}

// plan queues a target, which runs nothing, and returns what was recorded for it.
func (s sandbox) plan(method, profile string) plannedMethod {
	s.Run("add", "--method", method, "--profile", profile, "forge.invalid/"+method+"/"+profile+"-plan").Exits(0)
	queues, _ := filepath.Glob(s.Path("state/workspaces/*/queue.db"))
	database := s.openDatabase(strings.TrimPrefix(queues[0], s.Root))
	defer database.Close()
	var plan struct{ Method plannedMethod }
	s.must(json.Unmarshal([]byte(s.column(database, "SELECT plan FROM plans ORDER BY id DESC")[0]), &plan))
	return plan.Method
}

func recordDigests(s sandbox, path string) {
	s.must(os.WriteFile(path, []byte(strings.Join(s.digests(), "\n")+"\n"), 0o644))
}

func TestReleasedDigestsAndIdentitiesHold(t *testing.T) {
	eachRelease(t, digestsFixture, func(t *testing.T, path string) {
		s := newSandbox(t)
		s.furnish()
		released, err := os.ReadFile(path)
		s.must(err)
		now := s.digests()
		for line := range strings.Lines(string(released)) {
			if !slices.Contains(now, strings.TrimSuffix(line, "\n")) {
				t.Errorf("users would pay again, since this no longer holds: %s", line)
			}
		}
		if t.Failed() {
			t.Logf("today's are:\n%s", strings.Join(now, "\n"))
		}
	})
}
