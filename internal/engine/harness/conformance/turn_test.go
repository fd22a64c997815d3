package conformance

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/agent"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
)

func TestAnswerThenCorrection(t *testing.T) {
	t.Parallel()
	for _, login := range []agenttest.Login{agenttest.APIKey, agenttest.Subscription} {
		t.Run(string(login), func(t *testing.T) {
			t.Parallel()
			eachAgent(t, login, func(r *rig) {
				const quoted = "The source says: You've hit your usage limit. 401 Unauthorized."
				r.Instructions = "Sign as HOUSE-RULE.\n" + strings.Repeat("More rules. ", 15_000) + "LAST-RULE"
				r.steps(agenttest.Write("report.md", "draft"), agenttest.Say(quoted))
				first := r.launch("/clear", harness.Answered)
				r.equal("reply and file", []string{first.Reply, r.output("report.md")}, []string{quoted, "draft"})
				r.equal("models", first.Usage.Models, []string{filepath.Base(r.Profile.Model)})
				r.equal("troubles", first.Troubles, nil)
				r.contains("the system prompt", r.model.Last().System, "HOUSE-RULE", "LAST-RULE")
				r.contains("the description", r.described, "report.md", quoted)
				if r.cli != agenttest.Codex && !r.cli.BuiltIn() {
					r.used(first, 2)
				} else if first.Usage.Cost() != nil || first.Usage.Tokens() == nil {
					r.Errorf("without prices, usage = %+v, want tokens and an unknown cost", first.Usage)
				}
				if first.Usage.Notional != (login == agenttest.Subscription && !r.cli.BuiltIn()) || !first.Entered ||
					r.progress != (harness.Progress{Replied: true, Final: true}) {
					r.Errorf("report = %+v, progress = %+v", first, r.progress)
				}
				sent := r.model.Last().Credential
				if sent != r.user.Credential || !slices.Contains(r.invocation.Secrets, r.user.Credential) {
					r.Errorf("sent %q and masked %q, want %q", sent, r.invocation.Secrets, r.user.Credential)
				}

				// This CLI never gets to exit by itself.
				before := r.model.Last().History
				r.Profile.Prices = listPrices()
				r.killAtFinal = true
				r.steps(agenttest.Say("Corrected."))
				second := r.launch("Fix it.", harness.Answered)
				r.used(second, 1)
				want := append(slices.Clone(before), agenttest.Message{Role: agenttest.Assistant, Text: quoted},
					agenttest.Message{Role: agenttest.Human, Text: "Fix it."})
				got := r.model.Last().History
				if !slices.Equal(got, want) || want[0].Text != "/clear" || second.Reply != "Corrected." {
					r.Errorf("reply %q to the history %q, want the history %q", second.Reply, got, want)
				}
				r.lacks("argv", strings.Join(r.invocation.Argv, " "), r.user.Credential)
				r.must(filepath.WalkDir(r.root, func(path string, entry os.DirEntry, err error) error {
					if err == nil && entry.Type().IsRegular() {
						data, _ := os.ReadFile(path)
						r.lacks(path, string(data), r.user.Credential)
					}
					return nil
				}))
			})
		})
	}
}

// One conversation meets every fault, so each launch also shows that the one before left it fit to resume.
func TestFaults(t *testing.T) {
	t.Parallel()
	eachAgent(t, agenttest.APIKey, func(r *rig) {
		r.Profile.Prices = listPrices()
		var prompts []string
		for _, c := range []struct {
			fault agenttest.Fault
			want  harness.Class
		}{
			{agenttest.BadLogin, harness.Rejected}, {agenttest.NoCredit, harness.Rejected},
			{agenttest.UsageLimit, harness.Limited},
			{agenttest.RateLimit, harness.Transient}, {agenttest.ServerError, harness.Transient},
			{agenttest.BadRequest, harness.Spent}, {agenttest.CutStream, harness.Transient},
		} {
			r.steps(agenttest.Fail(c.fault))
			prompts = append(prompts, "Meet a "+string(c.fault))
			report := r.launch(prompts[len(prompts)-1], c.want)
			if !report.Entered || report.Message == "" || report.Reply != "" ||
				!report.ResetAt.IsZero() || !r.progress.Final {
				r.Errorf("%s: report = %+v, progress = %+v", c.fault, report, r.progress)
			}
			if c.fault != agenttest.CutStream {
				r.used(report, 0)
				if r.progress.Replied {
					r.Errorf("%s counts as a reply, which would lift a hold", c.fault)
				}
			}
		}
		r.steps(agenttest.Say("At last."))
		r.used(r.launch("Continue.", harness.Answered), 1)
		r.promptsAre(append(prompts, "Continue.")...)
	})
}

func TestUsageLimitInMidTurn(t *testing.T) {
	t.Parallel()
	eachAgent(t, agenttest.Subscription, func(r *rig) {
		r.Profile.Prices = listPrices()
		reset := time.Now().Add(26 * time.Hour).Truncate(time.Minute)
		r.steps(agenttest.Write("half.md", "half"), agenttest.LimitUntil(reset))
		report := r.launch("Review.", harness.Limited)
		if r.cli.BuiltIn() {
			report.ResetAt = report.ResetAt.Round(time.Minute) // an API key is told only how long to wait
		}
		if !report.ResetAt.Equal(reset) || !report.Entered {
			r.Errorf("report = %+v, want the prompt entered and a reset at %s", report, reset)
		}
		r.used(report, 1)
		r.steps(agenttest.Say("Done."))
		r.used(r.launch("Continue.", harness.Answered), 1)
		r.promptsAre("Review.", "Continue.")
	})
}

func TestKilledLaunchesEnterAPromptOnce(t *testing.T) {
	t.Parallel()
	eachAgent(t, agenttest.APIKey, func(r *rig) {
		r.Profile.Prices = listPrices()
		stallAfter := func(steps int, signal syscall.Signal) {
			r.play(func(request agenttest.Request) agenttest.Reply {
				if len(request.Results()) < steps {
					return agenttest.Write("half.md", "half")
				}
				r.kill <- signal
				return agenttest.Fail(agenttest.Stall)
			})
		}
		var kept []string
		interrupt := func(prompt string) harness.Report {
			report := r.launch(prompt, harness.Transient)
			if report.Entered {
				kept = append(kept, prompt)
			}
			return report
		}
		killAtStart := func(prompt string) {
			if r.cli.BuiltIn() {
				return // it may be faster than the signal; its own tests end it after each entry of its journal
			}
			before := r.Thread.ID
			r.kill <- syscall.SIGKILL
			if report := interrupt(prompt); report.Entered || report.Thread.ID != before {
				r.Errorf("killed at its start: report = %+v", report)
			}
		}
		killAtStart("Unprinted.")
		stallAfter(0, syscall.SIGKILL)
		report := interrupt("Unanswered.")
		if report.Usage.Cost() != nil || r.progress != (harness.Progress{}) {
			r.Errorf("killed in its first request: report = %+v, progress = %+v", report, r.progress)
		}
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
			stallAfter(1, signal)
			report = interrupt("Halfway " + signal.String())
			if report.Usage.InputTokens != agenttest.InputTokens || report.Usage.Cost() != nil {
				r.Errorf("%s in its second request: report = %+v", signal, report)
			}
		}
		killAtStart("Unprinted again.")
		r.steps(agenttest.Say("Done."))
		r.used(r.launch("Continue.", harness.Answered), 1)
		r.promptsAre(append(kept, "Continue.")...)
	})
}

func TestLargePromptsArriveWhole(t *testing.T) {
	t.Parallel()
	eachAgent(t, agenttest.APIKey, func(r *rig) {
		for _, size := range []int{200 << 10, 3 << 20} {
			prompt := "START " + strings.Repeat("né \"x\"\n", size/8) + "END"
			r.Thread = harness.Thread{}
			r.play(func(request agenttest.Request) agenttest.Reply {
				if _, file, _ := strings.Cut(request.Prompt(), "\n"); filepath.IsAbs(file) {
					return request.Step(agenttest.Shell("cp "+agent.ShellWord(file)+" copy"), agenttest.Say("Read."))
				}
				return agenttest.Say("Read.")
			})
			r.launch(prompt, harness.Answered)
			requests := r.model.Requests()
			got := cmp.Or(r.output("copy"), requests[len(requests)-1].Prompt())
			if got != prompt {
				r.Errorf("a prompt of %d bytes arrived as %d bytes: %.100q", len(prompt), len(got), got)
			}
		}
	})
}

func TestDelegationTools(t *testing.T) {
	t.Parallel()
	eachAgent(t, agenttest.APIKey, func(r *rig) {
		r.withMailbox("reader", "writer")
		if r.cli.BuiltIn() {
			defer r.echoCalls()()
		}
		r.steps(agenttest.Delegate(agenttest.Task{Agent: "reader", Task: "one"},
			agenttest.Task{Agent: "writer", Task: "fail"},
			agenttest.Task{Agent: "writer", Task: "two"}), agenttest.DelegateAsync("reader", "later"),
			agenttest.Delegate(agenttest.Task{Agent: "reader", Task: "long"}), agenttest.Say("Done."))
		r.launch("Lead.", harness.Answered)
		r.contains("the first request", r.model.Requests()[0].Body, "delegate_async")
		rest := strings.Join(r.model.Last().Results(), "\n")
		inOrder := []string{"reader did one", "writer gave up", "writer did two", "reader did later", "MIDDLE"}
		for _, part := range inOrder {
			r.contains("the remaining results", rest, part)
			_, rest, _ = strings.Cut(rest, part)
		}
		if !isFile(filepath.Join(r.Places.Mailbox, "later")) {
			r.Error("the mailbox was not written")
		}
	})
}
