package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/drovertest"
	"github.com/drover-cli/drover/internal/workspace/result"
)

const (
	// threeSteps hands each answer to the next step.
	threeSteps = `
def step(role, inputs = {}, **options):
    return ask(role, read(role + ".md"), [role + ".txt"], inputs, **options)

def analyse(target):
    return step("last", step("middle", step("first")))
`
	// firstWordWorker answers with its prompt's first word and its inputs, for a dollar.
	firstWordWorker = `echo "$DROVER_ROLE" >>"$SANDBOX/paid"
read -r word rest; { echo "$word"; cat "$DROVER_INPUT"/*.txt 2>/dev/null; } >"$DROVER_OUTPUTS"
echo '{"cost_usd": 1}' >"$DROVER_USAGE_FILE"`
)

// reuseRig has analysed one source with threeSteps.
type reuseRig struct {
	*drovertest.Sandbox
	source string
}

func newReuseRig(t *testing.T) reuseRig {
	t.Helper()
	t.Parallel()
	r := reuseRig{Sandbox: drovertest.Scripted(t, threeSteps, firstWordWorker, "")}
	r.source = r.Sources("a")[0]
	r.Commit(map[string]string{
		"methods/m/first.md": "One", "methods/m/middle.md": "Two", "methods/m/last.md": "Three",
		"methods/m/guide.md": "For workers to open.",
	})
	r.pays("first middle last")
	return r
}

// pays analyses the source, and checks which roles were launched.
func (r reuseRig) pays(roles string, args ...string) drovertest.Result {
	r.T.Helper()
	ended := r.Run(append([]string{"analyse", r.source}, args...)...).Exits(0)
	r.paid(roles)
	return ended
}

// paid checks the roles that were launched since it was last called.
func (r reuseRig) paid(roles string) {
	r.T.Helper()
	if got := strings.Join(r.Lines("paid"), " "); got != roles {
		r.T.Fatalf("paid for %q, want %q", got, roles)
	}
	r.Write("paid", "")
}

func (r reuseRig) edit(name, text string) { r.Commit(map[string]string{"methods/m/" + name: text}) }

func (r reuseRig) provenance() (p result.Provenance) {
	r.T.Helper()
	if err := json.Unmarshal([]byte(resultFile(r.Sandbox, result.ProvenanceFile)), &p); err != nil {
		r.T.Fatal(err)
	}
	return p
}

func TestReuseAfterEditsToAMethod(t *testing.T) {
	r := newReuseRig(t)
	first := r.provenance()
	r.edit("last.md", "Drei")
	r.pays("last")
	p := r.provenance()
	if got := resultFile(r.Sandbox, "last.txt"); got != "Drei\nTwo\nOne\n" || *p.CostUSD != 1 || p.SavedUSD != 2 {
		t.Errorf("got %q for %v, saving %v", got, *p.CostUSD, p.SavedUSD)
	}
	if len(p.Steps) != 3 || !p.Steps[1].Reused || p.Steps[1].Run != first.Run || p.Steps[2].Reused {
		t.Errorf("the steps are %+v", p.Steps)
	}
	r.Run("clean", "--all").Exits(0)
	r.edit("last.md", "Three")
	r.pays("")
	r.edit("workflow.star", "# A comment.\n"+threeSteps)
	r.pays("")
	r.edit("first.md", "One, in other words") // Its answer differs, so all that follows does.
	r.pays("first middle last")
	r.edit("first.md", "One again") // Its answer is as at first.
	r.pays("first")
	r.edit("guide.md", "A worker may have read this.")
	r.pays("first middle last")
	r.pays("first middle last", "--force")
	r.Run("doctor").Exits(0)
}

func TestReuseCountsAFileThatAProgramMadeForTheWorker(t *testing.T) {
	r := newReuseRig(t)
	preparing := func(notes string) string {
		return `
def analyse(target):
    run(["sh", "-c", 'echo ` + notes + ` >"$DROVER_WORKTREE/notes.txt"'])
    return ask("first", "Read $DROVER_WORKTREE/notes.txt.", ["first.txt"])
`
	}
	r.edit("workflow.star", preparing("old"))
	r.pays("first")
	r.edit("workflow.star", "# A comment."+preparing("old"))
	r.pays("")
	r.edit("workflow.star", preparing("new"))
	r.pays("first")
}

func TestAReplayStoresNoAnswerUnderAFileThatWasMadeLater(t *testing.T) {
	t.Parallel()
	const studying = `
def analyse(target):
    for part in PARTS:
        run(["sh", "-c", 'echo %s >"$DROVER_WORKTREE/part.txt"' % part])
        answer = ask("reader", "Study part.txt.", ["report.md"])
    return answer
`
	const worker = `cp "$DROVER_WORKTREE/part.txt" report.md; grep -q one report.md || test -e "$SANDBOX/mended"`
	s := drovertest.Scripted(t, `PARTS = ["one", "two"]`+studying, worker, "")
	source := s.Sources("a")[0]
	s.Run("analyse", source).Exits(2)
	s.Run("retry", "--all").Exits(0)
	s.Run("resume").Exits(2)
	s.Write("mended", "")
	s.Commit(map[string]string{"methods/m/workflow.star": `PARTS = ["two"]` + studying})
	s.Run("analyse", source).Exits(0)
	if got := resultFile(s, "report.md"); got != "two\n" {
		t.Errorf("the answer about part two is %q", got)
	}
}

func TestReuseCountsTheFilesThatAWorkerIsLedTo(t *testing.T) {
	r := newReuseRig(t)
	r.Commit(map[string]string{"rubric.txt": "Strict.", "repos.txt": "a"})
	r.edit("guide.md", "Judge by rubric.txt, and write as last.md says.")
	r.edit("first.md", "One by guide.md")
	r.pays("first middle last")
	again := func(files map[string]string, comment string) {
		files["methods/m/workflow.star"] = "# " + comment + "\n" + threeSteps
		r.Commit(files)
	}
	again(map[string]string{"repos.txt": "a b"}, "No worker is told of the list.")
	r.pays("")
	again(map[string]string{"rubric.txt": "Lenient."}, "The guide names the rubric.")
	r.pays("first")
	r.edit("last.md", "Three, in short")
	r.pays("first last")
}

func TestReuseGoesByContentNotByNames(t *testing.T) {
	r := newReuseRig(t)
	r.GitIn(r.Path("sources/a"), "commit", "--allow-empty", "-m", "Nothing")
	r.pays("")
	r.Write("workspace/methods/m/last.md", "Tres")
	r.Run("try", r.source).Exits(0)
	r.paid("last")
	r.Git("commit", "-am", "Keep the trial")
	r.pays("")

	r.GitIn(r.Root, "clone", r.Workspace, "clone")
	r.Workspace = r.Path("clone")
	r.Git("checkout", "-b", "other")
	r.Git("mv", "methods/m", "methods/renamed")
	r.Write("clone/drover.toml", strings.ReplaceAll(r.Read("clone/drover.toml"), `"m"`, `"renamed"`))
	r.Git("commit", "-am", "Rename the method")
	r.pays("")

	r.Write("sources/a/README.md", "Changed.\n")
	r.GitIn(r.Path("sources/a"), "commit", "-am", "Change")
	r.pays("first middle last")
}

func TestReuseSurvivesAFailedWorkflowAndObeysTodaysChecks(t *testing.T) {
	r := newReuseRig(t)
	checked := func(check string) string {
		return strings.Replace(threeSteps, `step("first")))`, `step("first")), check = lambda files: `+check+`)`, 1)
	}
	r.Commit(map[string]string{"methods/m/last.md": "Drei", "methods/m/workflow.star": checked(`files["typo"]`)})
	if r.Run("analyse", r.source).Code == 0 {
		t.Fatal("the mistake went unnoticed")
	}
	r.paid("last")
	r.edit("workflow.star", checked(`[]`))
	r.pays("")
	r.edit("workflow.star", checked(`["never good enough"]`))
	if r.Run("analyse", r.source).Code == 0 {
		t.Fatal("a stored answer escaped today's check")
	}
	r.paid("last")
}

func TestReuseLosesOnlyTheDamagedAnswer(t *testing.T) {
	r := newReuseRig(t)
	stored, _ := filepath.Glob(filepath.Join(r.State, "answers/*/*/*"))
	for _, path := range stored {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), `"role":"middle"`) {
			r.Write(strings.TrimPrefix(path, r.Root), string(data[:len(data)/2]))
		}
	}
	r.edit("workflow.star", "# A comment.\n"+threeSteps)
	r.pays("middle")
}

func TestReuseKeepsIdenticalAsksDistinct(t *testing.T) {
	t.Parallel()
	const opinions = `def analyse(target):
    return {"report.md": "".join([ask("judge", "Go.", ["o"])["o"] for _ in range(N)])}`
	s := drovertest.Scripted(t, strings.Replace(opinions, "N", "2", 1),
		`echo judge >>"$SANDBOX/paid"; wc -l <"$SANDBOX/paid" >o`, "")
	source := s.Sources("a")[0]
	s.Run("analyse", source).Exits(0)
	s.Commit(map[string]string{"methods/m/workflow.star": strings.Replace(opinions, "N", "3", 1)})
	s.Run("analyse", source).Exits(0)
	if got := strings.Fields(resultFile(s, "report.md")); !slices.Equal(got, []string{"1", "2", "3"}) {
		t.Errorf("the opinions are %v", got)
	}
}

func wantWords(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("%s is not in:\n%s", pattern, text)
		}
	}
}

func TestReuseIsForeseenAndShown(t *testing.T) {
	r := newReuseRig(t)
	first := r.provenance()
	r.edit("middle.md", "Zwei")
	wantWords(t, r.pays("", "--dry-run").Stdout, `first +reused +if its request`, `middle +bought +middle.md changed`,
		`last +unknown +reused if its inputs come out the same after middle`, `about \$3.00`, `save up to \$2.00`)

	const saving = `cost \$2.00 · 1 answer reused, saving \$1.00`
	wantWords(t, r.pays("middle last").Stdout, saving)
	wantWords(t, r.Run("status").Stdout, saving)
	wantWords(t, r.Run("inspect", r.source).Stdout, `1 +first +`+first.Run+` +`+first.Source.Revision[:12]+`\w* +\$1.00`)
	wantWords(t, r.Run("report", "--json").Stdout, `"cost_usd":2,"saved_usd":1,`)
	r.Run("report", "-o", r.Path("report.csv")).Exits(0)
	wantWords(t, r.Read("report.csv"), `,saved_usd,reused_answers\n.*,1,1\n`)

	r.Commit(map[string]string{"methods/m/middle.md": "Two", "methods/m/workflow.star": "# Undone.\n" + threeSteps})
	wantWords(t, r.pays("", "--dry-run").Stdout, `middle +reused`, `about \$3.00`, `save up to \$3.00`)
	r.Write("sources/a/README.md", "Changed.\n")
	r.GitIn(r.Path("sources/a"), "commit", "-am", "Change")
	wantWords(t, r.pays("", "--dry-run", "--check-remote").Stdout, `first +bought +the source changed`)
}

func TestReuseEndsWithPruning(t *testing.T) {
	r := newReuseRig(t)
	wantWords(t, r.Run("answers", "--bound", "1GiB").Exits(0).Stdout, `kept: 3, which take 24 KiB of at most 1.0 GiB`)
	wantWords(t, r.Run("answers", "prune", "--to", "500").Stderr, `give a size with its unit`)
	wantWords(t, r.Run("answers", "prune").Exits(0).Stdout, `removed: 0,`)
	wantWords(t, r.Run("answers", "prune", "--to", "0").Exits(0).Stdout, `removed: 3,`)
	r.edit("workflow.star", "# A comment.\n"+threeSteps)
	r.pays("first middle last")
}

func TestAResultThatLostAFileSaysSoAndIsRestoredFree(t *testing.T) {
	r := newReuseRig(t)
	r.Git("rm", "-q", string(r.Status().Targets[0].Result)+"/last.txt")
	r.Git("commit", "-qm", "A bad merge")
	if said := r.pays("").Stderr; !strings.Contains(said, "is missing last.txt") {
		t.Errorf("it said only:\n%s", said)
	}
	if got := resultFile(r.Sandbox, "last.txt"); got != "Three\nTwo\nOne\n" {
		t.Errorf("the restored file is %q", got)
	}
}
