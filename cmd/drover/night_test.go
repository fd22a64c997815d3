package main

import (
	"flag"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

var fullNight = flag.Bool("full-night", false, "give every agent CLI a night of 30 targets, not Claude Code one of 5")

// requestCost is what the mock bills for a reply, at 3, 15 and 0.3 dollars per million tokens.
const requestCost = (3*agenttest.InputTokens + 15*agenttest.OutputTokens + 0.3*agenttest.CacheReadTokens) / 1e6

// badNight is a provider that has a usage limit once a fifth of the targets are answered, and an
// overload at two fifths. It refuses the target "flagged" whenever it is asked.
type badNight struct {
	targets, jobs int
	// tight gives a cap that is one request short of finishing all.
	tight bool

	mu                                         sync.Mutex
	billed, answers, limited, overloads, flags int
	reset                                      time.Time
}

func (n *badNight) reply(request agenttest.Request) agenttest.Reply {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.reset.IsZero() && n.answers >= max(n.targets/5, 1) {
		n.reset = time.Now().Add(3 * time.Second).Truncate(time.Second)
	}
	switch {
	case time.Now().Before(n.reset):
		n.limited++
		return agenttest.LimitUntil(n.reset)
	// The overload outlasts the launches at work, so a probe meets it too.
	case n.answers >= max(2*n.targets/5, 2) && n.overloads <= n.jobs:
		n.overloads++
		return agenttest.Fail(agenttest.Overloaded)
	case isAbout(request, "flagged"):
		n.flags++
		return agenttest.Fail(agenttest.Flagged)
	}
	n.billed++
	n.answers += len(request.Results())
	return writesReport(request)
}

func (n *badNight) overloaded() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.overloads > 0
}

// limitingHost serves the sandbox's sources. It answers 429 twice from when it is first asked for one of them.
func limitingHost(s *drovertest.Sandbox, from string) (url string, refused *atomic.Int64) {
	git, err := exec.LookPath("git")
	if err != nil {
		s.T.Fatal(err)
	}
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + s.Root, "GIT_HTTP_EXPORT_ALL=1"}}
	refused = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if soFar := refused.Load(); soFar == 1 || soFar == 0 && strings.Contains(r.URL.Path, from) {
			refused.Add(1)
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	s.T.Cleanup(server.Close)
	return server.URL + "/sources/", refused
}

func TestANightThatReachesItsCap(t *testing.T) {
	drovertest.Slow(t)
	t.Parallel()
	spendNight(t, agenttest.Claude, &badNight{targets: 7, jobs: 2, tight: true})
}

// A batch under a cap meets a usage limit, an overload, a Git host's 429 and a refusal, and its
// controller is killed. Nothing is typed but the same command again.
func TestANightInMiniature(t *testing.T) {
	drovertest.Slow(t)
	t.Parallel()
	if !*fullNight {
		spendNight(t, agenttest.Claude, &badNight{targets: 5, jobs: 2})
		return
	}
	// One CLI at a time: each takes all the cores there are.
	for _, cli := range agenttest.CLIs() {
		t.Run(string(cli), func(t *testing.T) { spendNight(t, cli, &badNight{targets: 30, jobs: 4}) })
	}
}

func spendNight(t *testing.T, cli agenttest.CLI, night *badNight) {
	mock := agenttest.NewModel(t, night.reply)
	s := withReporter(t, cli, mock)
	s.Commit(map[string]string{
		"drover.toml": s.Read("workspace/drover.toml") + "prices = { input = 3, output = 15, cache_read = 0.3 }\n",
	})
	sound := numbered("t", night.targets-1)
	names := append([]string{"flagged"}, sound...)
	s.Sources(names...)
	host, turnedAway := limitingHost(s, sound[len(sound)/2])
	s.Write("list.txt", host+strings.Join(names, "\n"+host))
	// Two requests make an answer. A launch that the limit or the overload interrupts repeats one.
	maxCost := requestCost * float64(2*night.targets+4*night.jobs)
	exit := model.ExitStopped
	if night.tight {
		maxCost, exit = requestCost*float64(2*len(sound)-1), model.ExitUnfinished
	}
	command := []string{"batch", s.Path("list.txt"), "--json",
		"--jobs", fmt.Sprint(night.jobs), "--max-cost", fmt.Sprint(maxCost)}

	batch := s.Start(command...)
	s.Await("the overload", night.overloaded)
	if err := batch.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	batch.Finish()
	summary := s.Run(command...).Exits(exit).Summary()

	// The counts would not do: a cap may stop the command before it has seen that a result is current.
	done := len(strings.Fields(s.Git("ls-files", "results/*/report.md")))
	left := len(sound) - done
	if (left > 0) != night.tight || summary.Counts[model.Stopped] != 1 {
		t.Fatalf("the night ended with %d results, and %v", done, summary.Counts)
	}
	night.mu.Lock()
	defer night.mu.Unlock()
	spent := requestCost * float64(night.billed)
	if spent > maxCost || math.Abs(summary.Caps.SpentUSD-spent) > 1e-9 || summary.Caps.MaxCost != maxCost {
		t.Errorf("$%g billed and $%g counted; the cap was $%g and is $%g",
			spent, summary.Caps.SpentUSD, maxCost, summary.Caps.MaxCost)
	}
	// A target is left only if the cap could not finish it.
	if summary.Caps.Reached != night.tight || night.tight && maxCost-spent >= spent/float64(max(done, 1)) {
		t.Errorf("%d targets are left, with $%g of $%g spent", left, spent, maxCost)
	}
	if night.answers != done || night.limited == 0 || night.overloads <= night.jobs || turnedAway.Load() < 2 {
		t.Errorf("%d answers, after %d limits, %d overloads and %d refusals of the Git host",
			night.answers, night.limited, night.overloads, turnedAway.Load())
	}
	if night.flags != 1 {
		t.Errorf("the refused request was sent %d times", night.flags)
	}
	for _, request := range mock.Requests() {
		prompts := strings.Join(request.Prompts(), "\n")
		if strings.Count(prompts, "Report on <") != 1 || strings.Contains(prompts, "Your last attempt") {
			t.Fatalf("a prompt was sent twice, or an attempt spent: %q", request.Prompts())
		}
	}
	s.Run("doctor").Exits(0)
	t.Logf("%d requests, of which %d met the limit and %d the overload; $%.4f of $%.4f",
		len(mock.Requests()), night.limited, night.overloads, spent, maxCost)
}
