package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/drover-cli/drover/internal/testutil/agenttest"
)

const reviewFolder = "methods/review/"

// editedPrompts are edited in turn during a survey's life. They are spread over the review's stages.
var editedPrompts = []string{"verify.md", "synthesis.md", "lenses/risk.md", "lens.md", "lenses/structure.md"}

var filesAskedFor = regexp.MustCompile(`Write each of these files, whole, in \S+: (.*)\.`)

// reviewer searches every line of the source, so that no answer outlasts a change there.
// Like a real model it never words an answer twice alike, so the steps that follow a launch get new inputs.
func reviewer(request agenttest.Request) agenttest.Reply {
	asked := filesAskedFor.FindStringSubmatch(request.Prompt())
	if asked == nil {
		return agenttest.Fail(agenttest.BadRequest)
	}
	wording := rand.Text()
	content := map[string]string{
		"scope.json":   `{"review": true, "reason": "` + wording + `", "areas": []}`,
		"verdict.json": `{"objections": []}`,
		"report.md":    "## Verdict\nv\n## Architecture\na\n## Strengths\ns\n## Findings\nf\n## Limits\n" + wording + "\n",
		"summary.json": `{"purpose": "p", "architecture": "a", "health": "sound", "verdict": "v", "findings": []}`,
	}
	steps := []agenttest.Reply{grep(request, ".", "content")}
	for name := range strings.SplitSeq(asked[1], ", ") {
		text, special := content[name]
		if !special {
			text = "It is sound, in the words " + wording + ".\n"
		}
		steps = append(steps, agenttest.Write(name, text))
	}
	return request.Step(append(steps, agenttest.Say("Done."))...)
}

// change is something that happens between two analyses, with the most launches that it may cost.
type change struct {
	name  string
	most  float64
	apply func(workspace, source place)
}

var changes = []change{
	{"the first review", 6, func(_, _ place) {}},
	{"its last prompt edited", 1, func(workspace, _ place) { workspace.extend(reviewFolder+"verify.md", "Be brief.\n") }},
	{"that edit undone", 0, func(workspace, _ place) {
		edit := workspace.git("log", "-1", "--format=%H", "--", reviewFolder+"verify.md")
		workspace.git("revert", "--no-edit", edit)
	}},
	{"a comment added", 0, func(workspace, _ place) { workspace.extend(reviewFolder+"workflow.star", "# A comment.\n") }},
	{"`prices` added", 0, func(workspace, _ place) {
		workspace.extend("drover.toml", "prices = { input = 3, output = 15 }\n")
	}},
	{"a line added to the source", 2, func(_, source place) { source.extend("file00.txt", "one more item\n") }},
}

func reviewEdits(r *rig) {
	bills := make([][]bill, len(changes))
	for _, contender := range r.contenders() {
		for i, paid := range contender.undergoChanges() {
			bills[i] = append(bills[i], paid)
		}
	}
	for i, c := range changes {
		r.row("launches, "+c.name, beside(bills[i], launchesOf), atMost(float64(bills[i][0].launches), c.most, ""))
	}
}

func (r *rig) undergoChanges() (bills []bill) {
	s := r.newSurvey("review", reviewer)
	defer s.close()
	source := place{r, must(os.MkdirTemp(r.dir, "changing-"))}
	source.git("clone", "--quiet", r.path("source"), ".")
	for _, c := range changes {
		c.apply(s.place, source)
		bills = append(bills, s.analyse("file://"+source.root))
	}
	return bills
}

// life is what the three parts of a survey's life took.
type life struct{ first, edits, refreshes bill }

func reviewLife(r *rig) {
	histories := r.histories(1 + r.refreshes)
	var first, edits, refreshes, totals []bill
	for _, contender := range r.contenders() {
		l := contender.live(histories)
		first = append(first, l.first)
		edits = append(edits, l.edits)
		refreshes = append(refreshes, l.refreshes)
		totals = append(totals, l.first.plus(l.edits).plus(l.refreshes))
	}
	var names []string
	for _, h := range histories {
		names = append(names, h.name)
	}
	r.note("launches, the first run on "+strings.Join(names, ", "), beside(first, launchesOf))
	r.note(fmt.Sprintf("launches, %d edits to prompts", r.promptEdits), beside(edits, launchesOf))
	r.note(fmt.Sprintf("launches, %d weekly refreshes", r.refreshes), beside(refreshes, launchesOf))
	r.saving("in all", totals, 2)
}

func (r *rig) live(histories []history) (l life) {
	s := r.newSurvey("review", reviewer)
	defer s.close()
	analyseAt := func(week int) bill {
		var urls []string
		for _, h := range histories {
			h.turnTo(week)
			urls = append(urls, h.url)
		}
		return s.analyse(urls...)
	}
	l.first = analyseAt(0)
	for _, prompt := range editedPrompts[:r.promptEdits] {
		s.extend(reviewFolder+prompt, "Be brief.\n")
		l.edits = l.edits.plus(analyseAt(0))
	}
	for week := 1; week <= r.refreshes; week++ {
		l.refreshes = l.refreshes.plus(analyseAt(week))
	}
	return l
}
