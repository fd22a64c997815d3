package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

// echoingWorker reports its role, its prompt and its inputs.
const echoingWorker = `echo "$DROVER_ROLE" >>"$SANDBOX/roles"
{ echo "$DROVER_ROLE"; cat; cat "$DROVER_INPUT"/* 2>/dev/null; } >report.md
exit 0`

const otherProfile = "[profiles.other]\nharness = \"command\"\ncommand = [\"./tools/worker.sh\", \"other\"]\n"

// commitToSource commits a file to the source a, or nothing if name is empty.
func commitToSource(s *drovertest.Sandbox, name, text string) {
	if name != "" {
		s.Write("sources/a/"+name, text)
	}
	s.GitIn(s.Path("sources/a"), "add", ".")
	s.GitIn(s.Path("sources/a"), "commit", "-q", "--allow-empty", "-m", "Change")
}

// rolesOf runs analyse, and returns the roles that it launched.
func rolesOf(s *drovertest.Sandbox, args ...string) string {
	s.T.Helper()
	s.Write("roles", "")
	s.Run(append([]string{"analyse"}, args...)...).Exits(0)
	return strings.Join(s.Lines("roles"), " ")
}

// documented returns the first block of a page that is in language and contains part.
func documented(t *testing.T, page, language, part string) string {
	t.Helper()
	text, err := os.ReadFile("../../docs/" + page)
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		if strings.Contains(block[1], part) {
			return block[1]
		}
	}
	t.Fatalf("%s has no example with %q", page, part)
	return ""
}

func TestUpdatingMethodsStartAfreshUnlessOnlyTheSourceChanged(t *testing.T) {
	t.Parallel()
	const releasedRecipe = `def analyse(target):
    last = target.previous
    if not last:
        return ask("review", read("review.md"), outputs = ["report.md"])
    prompt = read("update.md") + "\nThe last report describes revision " + last.revision
    return ask("update", prompt, outputs = ["report.md"], inputs = {"last.md": last.files["report.md"]})`
	for name, test := range map[string]struct{ workflow, prompt, fresh, given, afterEmptyCommit string }{
		"the how-to":   {documented(t, "howto/knowledge-base.md", "python", ""), "review.md", "review", "+news", ""},
		"prompts only": {"", "prompt.md", "analyse", "+news", ""},
		"released":     {releasedRecipe, "review.md", "review", "describes revision", "update"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := drovertest.Scripted(t, test.workflow, echoingWorker, otherProfile)
			if test.workflow == "" {
				s.Git("rm", "-q", "methods/m/workflow.star")
			}
			s.Commit(map[string]string{"methods/m/" + test.prompt: "First question.\n", "methods/m/update.md": "Mend it.\n"})
			source := s.Sources("a")[0]
			want := func(roles string, parts []string, flags ...string) {
				t.Helper()
				if got := rolesOf(s, append(flags, source)...); got != roles {
					t.Fatalf("launched %q, want %q", got, roles)
				}
				for _, part := range parts {
					if report := resultFile(s, "report.md"); !strings.Contains(report, part) {
						t.Fatalf("no %q in %s", part, report)
					}
				}
			}
			want(test.fresh, nil)
			commitToSource(s, "new", "news\n")
			want("update", []string{"Mend it.", "First question.", test.given})
			commitToSource(s, "", "")
			want(test.afterEmptyCommit, []string{"Mend it."})
			steps := reuseRig{Sandbox: s}.provenance().Steps
			if len(steps) != 1 || steps[0].Role != "update" || steps[0].Reused != (test.afterEmptyCommit == "") {
				t.Errorf("after an empty commit the steps are %+v", steps)
			}
			commitToSource(s, "new", "more\n")
			s.Commit(map[string]string{"methods/m/" + test.prompt: "Second question.\n"})
			want(test.fresh, []string{"Second question."})
			want(test.fresh, nil, "--profile", "other")
		})
	}
}

const tellingWorkflow = `def analyse(target):
    ask("wait", target.revision, ["report.md"])
    last, changes = target.previous, target.changes
    return {"report.md": "%s %s %s" % (last and last.reason, last and len(last.files), changes and changes.paths)}`

func TestAWorkflowIsToldWhyItRunsAndWhatChanged(t *testing.T) {
	t.Parallel()
	s := drovertest.Scripted(t, tellingWorkflow, echoingWorker, otherProfile)
	s.Sources("a")
	dir := s.Path("sources/a")
	want := func(told string, flags ...string) {
		t.Helper()
		rolesOf(s, append(flags, dir)...)
		if got := resultFile(s, "report.md"); got != told {
			t.Fatalf("it was told %q, want %q", got, told)
		}
	}
	want("None None None")

	s.GitIn(dir, "config", "diff.external", "touch "+s.Path("ran"))
	s.GitIn(dir, "config", "diff.own.textconv", "touch "+s.Path("ran"))
	commitToSource(s, ".gitattributes", "* diff=own\n")
	want(`source 1 [".gitattributes"]`)
	if _, err := os.Stat(s.Path("ran")); err == nil {
		t.Error("the source's own program ran")
	}

	s.Write("sources/a/draft", "uncommitted\n")
	want(`source 1 ["draft"]`)
	commitToSource(s, "draft", "committed\n")
	want("source 1 None")

	s.GitIn(dir, "commit", "-q", "--amend", "-m", "Rewritten")
	s.GitIn(dir, "reflog", "expire", "--expire=now", "--all")
	s.GitIn(dir, "prune")
	want("source 1 None")

	commitToSource(s, "draft", "forced\n")
	want("forced 1 None", "--force")
	want("profile 0 None", "--force", "--profile", "other")
	s.Commit(map[string]string{"methods/m/notes.md": "New.\n"})
	want("method 0 None")
}

func TestChangesAreReplayedAfterTheOldRevisionHasGone(t *testing.T) {
	t.Parallel()
	s := drovertest.Scripted(t, `def analyse(target):
    return ask("r", target.changes.diff if target.changes else "Afresh.", ["report.md"])`,
		`test ! -s "$SANDBOX/broken" || exit 1`+"\n"+echoingWorker, "")
	source := s.Sources("a")[0]
	rolesOf(s, source)
	commitToSource(s, "new", "news\n")
	s.Write("broken", "yes")
	s.Run("analyse", source).Exits(2)
	s.Write("broken", "")
	if err := os.RemoveAll(s.Path("sources/a")); err != nil {
		t.Fatal(err)
	}
	s.Run("retry", "a").Exits(0)
	s.Run("resume").Exits(0)
	if report := resultFile(s, "report.md"); !strings.Contains(report, "+news") {
		t.Errorf("got %s", report)
	}
}

func TestAnUpdateStillDependsOnTheParamsThatTheFirstResultRead(t *testing.T) {
	t.Parallel()
	s := drovertest.Scripted(t, `def analyse(target):
    if target.changes:
        return ask("update", "Update it.", ["report.md"], target.previous.files)
    return ask("write", target.params["focus"], ["report.md"])`, echoingWorker, "")
	source := s.Sources("a")[0]
	batch := func(focus, want string) {
		t.Helper()
		s.Write("roles", "")
		s.Write("list.csv", "url,focus\n"+source+","+focus+"\n")
		s.Run("batch", s.Path("list.csv")).Exits(0)
		if got := strings.Join(s.Lines("roles"), " "); got != want {
			t.Fatalf("launched %q, want %q", got, want)
		}
	}
	batch("speed", "write")
	commitToSource(s, "new", "text")
	batch("speed", "update")
	batch("safety", "write")
}
