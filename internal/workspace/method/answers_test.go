package method_test

import (
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace/method"
)

// withSettings commits the fixture's settings with more lines in both profiles, and a profile for a role.
func (f fixture) withSettings(lines string) {
	text := strings.ReplaceAll(settings, "harness = ", lines+"\nharness = ")
	f.Commit(files{"drover.toml": text + "[methods.team]\nroles = { a = 'claude' }\n"})
}

func TestSettingsThatCannotChangeAnAnswerMakeNoOutcomeStale(t *testing.T) {
	f := newFixture(t)
	f.store = ""
	edits := []string{"stall = '1m'", "", "stall = '2m'\nprices = { input = 1, output = 2 }", "stall = '0'"}
	for _, name := range []string{"review", "team"} {
		var outcomes []model.MethodVersion
		for _, lines := range edits {
			f.withSettings(lines)
			shallow := f.selects(method.Selection{Method: name})
			whole := f.selects(method.Selection{Method: name, History: true})
			for _, version := range outcomes {
				if !shallow.Accepts(version) {
					t.Errorf("%s with %q refuses %+v", name, lines, version)
				}
				version.Answers = ""
				if !whole.Accepts(version) {
					t.Errorf("%s with %q refuses an older drover's %+v", name, lines, version)
				}
			}
			outcomes = append(outcomes, whole.Version())
		}
		f.withSettings("env = ['OTHER']")
		changed := f.selects(method.Selection{Method: name, History: true})
		for _, version := range outcomes {
			if changed.Accepts(version) {
				t.Errorf("%s with another env accepts %+v", name, version)
			}
		}
	}
}

func TestTheProfileOfARoleCounts(t *testing.T) {
	f := newFixture(t)
	plain := f.selects(byDefault)
	withRole := strings.Replace(settings, "[methods.review]", "[methods.review]\nroles = { analyse = 'claude' }", 1)
	f.Commit(files{"drover.toml": withRole})
	m := f.selects(byDefault)
	if m.ProfileFor("analyse").Name != "claude" || m.ProfileFor("other").Name != "script" || len(m.Profiles()) != 2 {
		t.Errorf("the profiles are %+v", m.Profiles())
	}
	if m.Accepts(plain.Version()) {
		t.Error("giving a role a profile left the outcome current")
	}
	f.Commit(files{"drover.toml": strings.Replace(withRole, "sonnet", "opus", 1)})
	if f.selects(method.Selection{History: true}).Accepts(m.Version()) {
		t.Error("another model for the role left the outcome current")
	}
	renamed := strings.NewReplacer(
		"profiles.claude", "profiles.c", "'claude'", "'c'", `profile = "claude"`, `profile = "c"`)
	f.Commit(files{"drover.toml": renamed.Replace(withRole)})
	if !f.selects(byDefault).Accepts(m.Version()) {
		t.Error("renaming the role's profile made the outcome stale")
	}
}

func TestMistakesInRolesAreRefusedWithTheirLine(t *testing.T) {
	f := newFixture(t)
	for roles, want := range map[string]string{
		"{ analyse = 'clade' }":  `did you mean "claude"`,
		"{ analyze = 'claude' }": `did you mean "analyse"`,
		"{ analyse = 1 }":        "must be text",
	} {
		f.Commit(files{"drover.toml": strings.Replace(settings, "[methods.review]", "[methods.review]\nroles = "+roles, 1)})
		f.refuses(byDefault, "drover.toml:13: methods.review.roles.", want)
	}
}
