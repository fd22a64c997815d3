package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

// withAgent is a sandbox with the starter methods, whose default profile is a real CLI talking to model.
func withAgent(t *testing.T, cli agenttest.CLI, mock *agenttest.Model) (*drovertest.Sandbox, agenttest.User) {
	t.Helper()
	s, user := drovertest.New(t), agenttest.NewUser(t, cli, agenttest.APIKey, mock)
	s.Env = append(s.Env, user.Env...)
	s.Run("init").Exits(0)
	const defaults = "default_method = \"review\"\ndefault_profile = \"agent\"\n"
	s.Commit(map[string]string{"drover.toml": defaults + user.ProfileTOML("agent")})
	return s, user
}

var filesAskedFor = regexp.MustCompile(`Write each of these files, whole, in \S+: (.*)\.`)

// reviewSections is the least that the review method takes for a report.
const reviewSections = "## Verdict\nv\n## Architecture\na\n## Strengths\ns\n## Findings\nf\n## Limits\nl\n"

// reviewer writes whatever files the review method asks for. cite is what its risk lens cites.
func reviewer(request agenttest.Request, cite string) agenttest.Reply {
	content := map[string]string{
		"scope.json":   `{"review": true, "reason": "A program.", "areas": []}`,
		"verdict.json": `{"objections": []}`,
		"summary.json": `{"purpose": "p", "architecture": "a", "health": "sound", "verdict": "v", "findings": []}`,
		"report.md":    reviewSections,
		"risk.md":      "See " + cite + ".",
	}
	var steps []agenttest.Reply
	for name := range strings.SplitSeq(filesAskedFor.FindStringSubmatch(request.Prompt())[1], ", ") {
		text, special := content[name]
		if !special {
			text = "It has a title, README.md:1."
		}
		steps = append(steps, agenttest.Write(name, text))
	}
	return request.Step(append(steps, agenttest.Say("Done."))...)
}

func TestAReviewThroughClaudeCodeIsCorrectedInItsSession(t *testing.T) {
	t.Parallel()
	var corrected atomic.Bool
	mock := agenttest.NewModel(t, func(request agenttest.Request) agenttest.Reply {
		if prompts := request.Prompts(); len(prompts) == 2 && strings.Contains(prompts[1], "README.md:99") {
			corrected.Store(true)
			return reviewer(request, "README.md:1")
		}
		return reviewer(request, "README.md:99")
	})
	s, user := withAgent(t, agenttest.Claude, mock)
	target := s.Run("analyse", "--method", "review", "--json", s.Sources("a")[0]).Exits(0).Summary().Targets[0]
	if target.Status != model.Integrated || !corrected.Load() {
		t.Fatalf("corrected: %v; %+v", corrected.Load(), target)
	}
	const perRequest = agenttest.InputTokens + agenttest.CacheReadTokens + agenttest.OutputTokens
	want := int64(perRequest * len(mock.Requests()))
	if *target.Tokens != want || *target.CostUSD <= 0 || len(target.Usage.Models) != 1 {
		t.Errorf("usage is %+v, want %d tokens, a cost and a model", target.Usage, want)
	}
	logs := s.Run("logs", "a").Exits(0).Stdout
	if !strings.Contains(logs, "verify | Done.") || strings.Contains(logs, `"session_id"`) {
		t.Errorf("the logs are not readable:\n%s", logs)
	}
	if leaks := filesHolding(s, user.Credential); len(leaks) > 0 {
		t.Errorf("the key is in %v", leaks)
	}
}

var fullBatches = flag.Bool("full-batches", false, "have every agent CLI do twelve reviews, and not Claude Code alone")

func TestReviewsRideOutAUsageLimit(t *testing.T) {
	t.Parallel()
	// One CLI at a time: each takes all the cores there are.
	for _, cli := range agenttest.CLIs() {
		t.Run(string(cli), func(t *testing.T) {
			// How a batch waits does not depend on the CLI, so the two that are slow to start do a short one.
			reviews := 2
			if cli == agenttest.Claude || *fullBatches {
				reviews = 12
			}
			beforeLimit := int64(6 * reviews)
			var requests, refused atomic.Int64
			reset := sync.OnceValue(func() time.Time { return time.Now().Add(3 * time.Second).Truncate(time.Second) })
			mock := agenttest.NewModel(t, func(request agenttest.Request) agenttest.Reply {
				if requests.Add(1) > beforeLimit && time.Now().Before(reset()) {
					refused.Add(1)
					return agenttest.LimitUntil(reset())
				}
				return reviewer(request, "README.md:1")
			})
			s, _ := withAgent(t, cli, mock)
			batch := s.Start(append([]string{"analyse", "--json"}, s.Sources(numbered("t", reviews)...)...)...)
			s.Await("half the batch", func() bool { return refused.Load() > 0 })
			expectCounts(t, batch.Finish().Exits(0).Summary(), map[model.Status]int{model.Integrated: reviews})

			// A relaunch after the limit continued its session, and no prompt was sent twice.
			continued := 0
			for _, request := range mock.Requests() {
				if sent := strings.Count(strings.Join(request.Prompts(), "\n"), "The source to study is in"); sent != 1 {
					t.Fatalf("a session got its prompt %d times: %q", sent, request.Prompts())
				}
				if strings.Contains(request.Prompt(), "You were interrupted") {
					continued++
				}
			}
			if continued == 0 {
				t.Error("no session was continued")
			}
			s.Run("doctor").Exits(0)
		})
	}
}

func TestARejectedLoginFailsAndPausesUntilRetried(t *testing.T) {
	t.Parallel()
	var loggedIn atomic.Bool
	mock := agenttest.NewModel(t, func(request agenttest.Request) agenttest.Reply {
		if !loggedIn.Load() {
			return agenttest.Fail(agenttest.BadLogin)
		}
		return reviewer(request, "README.md:1")
	})
	s, _ := withAgent(t, agenttest.Claude, mock)
	s.Commit(map[string]string{"methods/brief/prompt.md": "Describe it."})
	args := append([]string{"analyse", "--method", "brief", "--jobs", "1", "--json"}, s.Sources("a", "b")...)
	summary := s.Run(args...).Exits(3).Summary()
	if a := summary.Targets[0]; a.Code != model.LoginRejected || summary.Targets[1].Status != model.Pending {
		t.Fatalf("%+v", summary.Targets)
	}
	loggedIn.Store(true)
	s.Run("retry", "--all").Exits(0)
	expectCounts(t, s.Run("resume", "--json").Exits(0).Summary(), map[model.Status]int{model.Integrated: 2})
}

func TestAnAgentThatStallsOrHangsIsEnded(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	mock := agenttest.NewModel(t, func(request agenttest.Request) agenttest.Reply {
		if requests.Add(1) == 1 {
			return agenttest.Fail(agenttest.Stall)
		}
		return reviewer(request, "README.md:1")
	})
	s, _ := withAgent(t, agenttest.Claude, mock)
	s.Write("hanging-claude", "#!/bin/sh\nclaude \"$@\"\ncase \"$*\" in *--output-format*) exec sleep 1000 ;; esac\n")
	s.Commit(map[string]string{
		"methods/brief/prompt.md": "Describe it.",
		"drover.toml": s.Read("workspace/drover.toml") +
			"stall = \"8s\"\ncommand = [\"" + s.Path("hanging-claude") + "\"]\n",
	})
	s.Run("analyse", "--method", "brief", s.Sources("a")[0]).Exits(0)
	var detail struct {
		Launches []struct {
			End     string
			Attempt int
		}
	}
	s.Run("inspect", "a", "--json").Decode(&detail)
	first, last := detail.Launches[0], detail.Launches[len(detail.Launches)-1]
	if first.End != "stalled" || last.End != "lingered" || last.Attempt != 1 {
		t.Errorf("launches: %+v", detail.Launches)
	}
}

func TestAnAgentsSearchWithNoFolderFindsTheSource(t *testing.T) {
	t.Parallel()
	const workflow = `
def analyse(target):
    return ask("work", "Is there a README?", outputs = ["report.md"])
`
	for cli, search := range map[agenttest.CLI]agenttest.Reply{
		agenttest.Claude: agenttest.Tool("Glob", `{"pattern":"*.md"}`),
		agenttest.Codex:  agenttest.Shell("find . -type f"),
		agenttest.Pi:     agenttest.Tool("ls", "{}"),
	} {
		t.Run(string(cli), func(t *testing.T) {
			mock := agenttest.NewModel(t, func(request agenttest.Request) agenttest.Reply {
				found := strings.Contains(strings.Join(request.Results(), "\n"), "README.md")
				return request.Step(search, agenttest.Write("report.md", fmt.Sprint("found: ", found)),
					agenttest.Say("Done."))
			})
			s, _ := withAgent(t, cli, mock)
			s.Commit(map[string]string{"methods/review/workflow.star": workflow})
			s.Run("analyse", s.Sources("a")[0]).Exits(0)
			reports := filesHolding(s, "found: true")
			archived := slices.IndexFunc(reports,
				func(path string) bool { return strings.HasSuffix(path, "/output/report.md") })
			if archived < 0 {
				t.Fatalf("the agent got %q", mock.Last().Results())
			}
			if left, _ := os.ReadDir(filepath.Dir(reports[archived])); len(left) != 1 {
				t.Errorf("the launch's output holds %v", left)
			}
		})
	}
}
