package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"

	"github.com/drover-cli/drover/internal/testutil/agenttest"
)

// The scripts here have every worker do the same, with its own tools and one call to a request.

// call is a tool call whose arguments are text.
func call(tool string, arguments map[string]string) agenttest.Reply {
	return agenttest.Tool(tool, string(must(json.Marshal(arguments))))
}

func listSource(cli agenttest.CLI) agenttest.Reply {
	switch cli {
	case agenttest.Claude:
		return call("Glob", map[string]string{"pattern": "*"})
	case agenttest.Codex:
		return agenttest.Shell("ls")
	case agenttest.Pi:
		return call("ls", map[string]string{"path": "."})
	default:
		return call("list", map[string]string{"path": "."})
	}
}

func searchSource(cli agenttest.CLI, pattern string) agenttest.Reply {
	switch cli {
	case agenttest.Claude:
		return call("Grep", map[string]string{"pattern": pattern, "output_mode": "content"})
	case agenttest.Codex:
		return agenttest.Shell("rg -n '" + pattern + "' .")
	case agenttest.Pi:
		return call("grep", map[string]string{"pattern": pattern})
	default:
		return call("search", map[string]string{"pattern": pattern})
	}
}

// step is a look at the source, with a text that its result must have.
type step struct {
	reply agenttest.Reply
	shows string
}

// looksAround lists the source, and then has rounds of a search and three reads.
func looksAround(cli agenttest.CLI, rounds int) []step {
	steps := []step{{listSource(cli), "file07.txt"}}
	for round := range rounds {
		steps = append(steps, step{searchSource(cli, fmt.Sprintf("value %d[0-9]$", 10+round)), " has the value "})
		for i := range 3 {
			steps = append(steps, step{agenttest.Read(fmt.Sprintf("file%02d.txt", 3*round+i)), " has the value "})
		}
	}
	return steps
}

// results are all of a conversation's, since a model that is told to continue does not start again.
func results(request agenttest.Request) (texts []string) {
	for _, message := range request.History {
		if message.Role == agenttest.Result {
			texts = append(texts, message.Text)
		}
	}
	return texts
}

var inputsNamed = regexp.MustCompile(`Your inputs are in (\S+): (.*)\.`)

// investigator looks around, reads the inputs that its prompt does not quote, and writes its files.
// It repeats one look that fails, as a kill can make it. More would distort the figures, and end the benchmark.
// With saysDone, the built-in worker's model marks its last write as such, which that tool offers.
func investigator(rounds int, saysDone bool) agenttest.Script {
	return func(request agenttest.Request) agenttest.Reply {
		prompt := request.Prompts()[0]
		steps := looksAround(request.CLI, rounds)
		if named := inputsNamed.FindStringSubmatch(prompt); named != nil {
			for name := range strings.SplitSeq(named[2], ", ") {
				if !strings.Contains(prompt, fmt.Sprintf("input %q ---", name)) {
					steps = append(steps, step{reply: agenttest.Read(named[1] + "/" + name)})
				}
			}
		}
		outputs := strings.Split(filesAskedFor.FindStringSubmatch(prompt)[1], ", ")
		for i, name := range outputs {
			reply := agenttest.Write(name, writtenFile(name, prompt))
			if saysDone && i == len(outputs)-1 {
				reply = call("write", map[string]string{"path": name, "content": writtenFile(name, prompt), "done": "true"})
			}
			steps = append(steps, step{reply: reply})
		}
		done, failed := 0, 0
		for _, result := range results(request) {
			if strings.Contains(result, steps[done].shows) {
				done++
			} else {
				failed++
			}
		}
		switch {
		case failed > 1:
			return agenttest.Fail(agenttest.BadRequest)
		case done == len(steps):
			return agenttest.Say("Done.")
		}
		return steps[done].reply
	}
}

// writtenFile is as long as the review's prompts allow, by half, and differs with the prompt.
func writtenFile(name, prompt string) string {
	random := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(prompt))))
	switch name {
	case "scope.json":
		return `{"review": true, "reason": "A list of items.", "areas": [{"path": "file00.txt", "why": "It is first."}]}`
	case "verdict.json":
		return `{"objections": []}`
	case "summary.json":
		return `{"purpose": "p", "architecture": "a", "health": "sound", "verdict": "v", "findings": []}`
	case "report.md":
		return "## Verdict\nv\n## Architecture\na\n## Strengths\ns\n## Findings\nf\n## Limits\n" + prose(random, 4500)
	}
	return prose(random, 2400)
}
