package main

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/testutil/agenttest"
)

const (
	question = "Which environment variables does it read? Answer in report.md.\n"
	search   = `Getenv|LookupEnv|os\.environ|process\.env|env::var`
	// hitsRead is how many of the files that match are read.
	hitsRead = 3
)

var manifests = []string{"go.mod", "package.json", "pyproject.toml", "Cargo.toml", "setup.py"}

func narrowQuestion(r *rig) { r.askWeekly(func(history) []string { return nil }) }

func questionWithManifest(r *rig) { r.askWeekly(history.manifest) }

// manifest names the file that lists the project's dependencies, if it has one.
func (h history) manifest() []string {
	files := strings.Split(h.git("ls-tree", "--name-only", h.commits[len(h.commits)-1]), "\n")
	for _, name := range manifests {
		if slices.Contains(files, name) {
			return []string{name}
		}
	}
	return nil
}

// askWeekly puts the question to each history in each of its weeks. more names the files read besides the hits.
func (r *rig) askWeekly(more func(history) []string) {
	contenders := r.contenders()
	totals := make([]bill, len(contenders))
	for _, h := range r.histories(r.weeks) {
		bills := make([]bill, len(contenders))
		for i, contender := range contenders {
			bills[i] = contender.replay(h, searcher(more(h)))
			totals[i] = totals[i].plus(bills[i])
		}
		r.note(fmt.Sprintf("launches, %s, at %d revisions", h.name, h.revisions()), beside(bills, launchesOf))
	}
	r.saving(fmt.Sprintf("all %d weeks", r.weeks), totals, 3)
}

func (r *rig) replay(h history, script agenttest.Script) (total bill) {
	s := r.newSurvey("question", script)
	defer s.close()
	s.write("methods/question/prompt.md", question)
	s.commit()
	for week := range h.commits {
		h.turnTo(week)
		total = total.plus(s.analyse(h.url))
	}
	return total
}

// searcher searches, reads the first hits and the files in more, and answers.
func searcher(more []string) agenttest.Script {
	return func(request agenttest.Request) agenttest.Reply {
		results := request.Results()
		steps := []agenttest.Reply{grep(request, search, "files_with_matches")}
		if len(results) == 0 {
			return steps[0]
		}
		files := firstHits(results[0])
		for _, name := range more {
			files = append(files, path.Join(sourceOf(request), name))
		}
		var names []string
		for _, file := range files {
			steps = append(steps, agenttest.Read(file))
			names = append(names, path.Base(file))
		}
		answer := agenttest.Write("report.md", "Those in: "+strings.Join(names, ", ")+".\n")
		return request.Step(append(steps, answer, agenttest.Say("Done."))...)
	}
}

// firstHits goes by name, since Claude Code lists the files by their times.
func firstHits(listing string) []string {
	heading, rest, _ := strings.Cut(listing, "\n")
	if !strings.HasPrefix(heading, "Found ") {
		return nil
	}
	rest, _, _ = strings.Cut(rest, "\n\n")
	hits := slices.Sorted(strings.SplitSeq(strings.TrimSpace(rest), "\n"))
	return hits[:min(len(hits), hitsRead)]
}
