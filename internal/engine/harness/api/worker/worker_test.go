package worker

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/api"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
)

// rig runs launches of the worker in this process.
type rig struct {
	*testing.T
	harness.Request
	root     string
	model    *agenttest.Model
	user     agenttest.User
	launches int
	// draft is what a launch finds in its output folder as report.md, unless it is empty.
	draft string
}

func newRig(t *testing.T, cli agenttest.CLI, script agenttest.Script) *rig {
	r := &rig{T: t, root: t.TempDir(), model: agenttest.NewModel(t, script)}
	r.user = agenttest.BuiltInUser(r.root, cli, r.model)
	r.Profile, r.Environ = r.user.Profile, r.user.Env
	r.Places = harness.Places{
		Output: r.dir("out"), Input: r.dir("in"), Source: r.dir("source"), Worktree: r.dir("worktree"), State: r.dir("state"),
	}
	return r
}

func onBothAPIs(t *testing.T, script agenttest.Script, test func(*rig)) {
	t.Parallel()
	for _, cli := range agenttest.BuiltIn() {
		t.Run(string(cli), func(t *testing.T) { test(newRig(t, cli, script)) })
	}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) dir(name string) string {
	path := filepath.Join(r.root, name)
	r.must(os.MkdirAll(path, 0o700))
	return path
}

func (r *rig) write(name, text string) {
	r.must(os.WriteFile(filepath.Join(r.root, name), []byte(text), 0o600))
}

func (r *rig) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(r.root, name))
	return string(data)
}

func (r *rig) journalName() string { return "state/journal/" + api.LaunchName(r.Places) + ".jsonl" }

// run takes one launch to its end, and leaves it unjudged.
func (r *rig) run(prompt string) {
	r.Helper()
	r.launches++
	r.Places.Launch = r.dir(fmt.Sprint("1.", r.launches))
	r.must(os.RemoveAll(r.Places.Output))
	r.dir("out")
	if r.draft != "" {
		r.write("out/report.md", r.draft)
	}
	invocation, err := api.New().Invoke(r.Request)
	r.must(err)
	order, _, err := durable.ReadJSON[api.Order](invocation.Argv[2])
	r.must(err)
	r.must(Run(r.Context(), order, harness.EnvOf(invocation.Env), prompt, io.Discard))
}

func (r *rig) judge() harness.Report {
	r.Helper()
	report, err := api.New().Judge(harness.Ended{Profile: r.Profile, Places: r.Places, Thread: r.Thread, ExitCode: -1})
	r.must(err)
	r.Thread = report.Thread
	return report
}

func (r *rig) launch(prompt string, want harness.Class) harness.Report {
	r.Helper()
	r.run(prompt)
	report := r.judge()
	if report.Class != want {
		r.Fatalf("the launch is %s, want %s: %s", report.Class, want, report.Message)
	}
	return report
}

func refuse(message string) agenttest.Reply {
	return agenttest.Raw(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, fmt.Sprintf(`{"error":{"type":"invalid_request_error","message":%q}}`, message), http.StatusBadRequest)
	}))
}

func maxTokens(request agenttest.Request) int64 {
	var sent struct {
		Max int64 `json:"max_tokens"`
	}
	_ = json.Unmarshal([]byte(request.Body), &sent) // the mock has read it
	return sent.Max
}

func edit(old, replacement string) agenttest.Reply {
	return agenttest.Tool("edit", fmt.Sprintf(`{"path":"report.md","old":%q,"new":%q}`, old, replacement))
}

// A kill or a power cut leaves some start of the journal.
func TestEveryStartOfAJournalGoesOn(t *testing.T) {
	const requests = 3
	script := func(request agenttest.Request) agenttest.Reply {
		replies := map[int]agenttest.Reply{
			0: agenttest.Together(agenttest.Read("main.go"), edit("draft", "draft 1")).After("First."),
			2: agenttest.Together(edit("draft", "draft 2"), agenttest.Write("notes.md", "N")).After("Then."),
			4: agenttest.Say("Done."),
		}
		return replies[len(request.Results())]
	}
	onBothAPIs(t, script, func(r *rig) {
		r.write("source/main.go", "package main")
		r.draft = "draft"
		r.launch("Review.", harness.Answered)
		whole, first, last := r.read(r.journalName()), r.Places.Launch, r.model.Last().Body
		for end := 0; end <= len(whole); end++ {
			if end > 0 && whole[end-1] != '\n' {
				continue
			}
			torn := whole[end:min(end+7, len(whole))] + "\x00\x00\n"
			r.Places.Launch, r.Thread = first, harness.Thread{}
			r.write(r.journalName(), whole[:end]+torn)
			r.Continues = r.judge().Entered
			before := len(r.model.Requests())
			report := r.launch("Review.", harness.Answered)

			paid := strings.Count(whole[:end], `{"reply":`)
			again := len(r.model.Requests()) - before
			got := []string{report.Reply, r.read("out/report.md"), r.read("out/notes.md")}
			if paid+again != requests || !slices.Equal(got, []string{"Done.", "draft 2 1", "N"}) {
				r.Errorf("after %d replies and %d bytes: %d requests gave %q", paid, end, again, got)
			}
			if paid == requests-1 && r.model.Last().Body != last {
				r.Errorf("the request is repeated as\n%s\nand was\n%s", r.model.Last().Body, last)
			}
		}
	})
}

func TestOnlyAWholeReplyAdvancesATurn(t *testing.T) {
	onBothAPIs(t, agenttest.Steps(agenttest.Write("a", "a"), agenttest.Fail(agenttest.CutStream)), func(r *rig) {
		first := r.launch("Go.", harness.Transient)
		r.Continues = true
		if second := r.launch("", harness.Transient); !first.Advanced || second.Advanced {
			r.Errorf("the reports are %+v and %+v", first, second)
		}
	})
}

func TestANewPromptAfterOpenCalls(t *testing.T) {
	onBothAPIs(t, agenttest.Steps(agenttest.Read("a"), agenttest.Say("")), func(r *rig) {
		r.run("One.")
		kept, _, _ := strings.Cut(r.read(r.journalName()), `{"results":`)
		r.write(r.journalName(), kept)
		r.judge()
		// The mock refuses a call with no result, and an empty message.
		r.launch("Two.", harness.Answered)
		r.launch(" ", harness.Answered)
		if prompts := r.model.Last().Prompts(); len(prompts) != 3 {
			r.Errorf("the prompts are %q", prompts)
		}
	})
}

func TestALostJournalBeginsAnotherConversation(t *testing.T) {
	r := newRig(t, agenttest.API, agenttest.Steps(agenttest.Say("Done.")))
	r.launch("One.", harness.Answered)
	r.must(os.Remove(filepath.Join(r.root, r.journalName())))
	r.Places.Launch = r.dir("2.1")
	if report := r.judge(); report.Class != harness.Spent || report.Thread.ID != "" {
		t.Errorf("%+v", report)
	}
}

func TestCallsOfOneReplyKeepTheirOrder(t *testing.T) {
	report := agenttest.Read("report.md")
	calls := agenttest.Together(agenttest.Write("report.md", "one"), report, edit("one", "two"), report,
		agenttest.Tool("read", `{"path": `))
	onBothAPIs(t, agenttest.Steps(calls, agenttest.Say("Done.")), func(r *rig) {
		troubles := r.launch("Go.", harness.Answered).Troubles
		results := r.model.Last().Results()
		if len(results) != 5 || !strings.Contains(results[1], "one") || !strings.Contains(results[3], "two") ||
			len(troubles) != 1 {
			r.Errorf("the results are %q, and the troubles %q", results, troubles)
		}
	})
}

func TestCallsWithoutIDsGetSome(t *testing.T) {
	sloppy := agenttest.Raw(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `data: {"choices":[{"finish_reason":"stop","delta":{"tool_calls":[`+
			`{"index":0,"function":{"name":"list"}},{"index":1,"id":"x","function":{}}]}}]}`+"\n\n")
	}))
	r := newRig(t, agenttest.APIOpenAI, agenttest.Steps(sloppy, sloppy, sloppy, agenttest.Say("Done.")))
	if used := r.launch("Go.", harness.Answered).Usage; used.Tokens() != nil {
		t.Errorf("a server that counts nothing used %+v", used)
	}
}

func TestALoopWithoutProgressEnds(t *testing.T) {
	tooLong := agenttest.Raw(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `data: {"choices":[{"finish_reason":"length","delta":{"content":"And"}}]}`+"\n\n")
	}))
	for name, c := range map[string]struct {
		script   agenttest.Script
		requests int
		told     string
	}{
		"repeats": {func(q agenttest.Request) agenttest.Reply {
			return agenttest.Write(fmt.Sprint(len(q.Results())%2), "same")
		}, 2 + maxRepeats, "You are repeating"},
		"failures": {func(q agenttest.Request) agenttest.Reply {
			return agenttest.Read(fmt.Sprint(len(q.Results())))
		}, maxFailures, ""},
		"cut off": {agenttest.Steps(tooLong), maxCutOff, "too long"},
	} {
		r := newRig(t, agenttest.APIOpenAI, c.script)
		r.launch("Go.", harness.Spent)
		if sent := len(r.model.Requests()); sent != c.requests || !strings.Contains(r.model.Last().Body, c.told) {
			t.Errorf("%s: %d requests, want %d; the last was %s", name, sent, c.requests, r.model.Last().Body)
		}
	}
}

func TestALongConversationStaysInItsWindow(t *testing.T) {
	const files, window = 24, 8000
	script := func(request agenttest.Request) agenttest.Reply {
		done := len(request.Results())
		switch {
		case len(request.Body) > 4*window:
			return refuse("prompt is too long: 9000 tokens > 8000 maximum")
		case done == 0:
			return agenttest.Write("report.md", strings.Repeat("Early. ", 100)).After("Begin.")
		case done <= files:
			return agenttest.Read(fmt.Sprint(done)).After("More.")
		}
		return agenttest.Say("Done.")
	}
	onBothAPIs(t, script, func(r *rig) {
		for i := range files {
			r.write(fmt.Sprint("source/", i+1), strings.Repeat(fmt.Sprintf("a line of file %d\n", i+1), 100))
		}
		for setting, mostRefused := range map[int64]int{window: 0, 0: 2} {
			r.Thread, r.Profile.ContextWindow = harness.Thread{}, setting
			before := len(r.model.Requests())
			r.launch("Read all.", harness.Answered)
			requests := r.model.Requests()[before:]
			if refused := len(requests) - (files + 2); refused > mostRefused {
				r.Errorf("with the window set to %d, %d requests were refused", setting, refused)
			}
			for _, request := range requests[1:] {
				if results := request.Results(); results[len(results)-1] == droppedResult {
					r.Error("a result was dropped before the model saw it")
				}
			}
			if last := r.model.Last(); !strings.HasPrefix(last.Prompt(), "Read all.") || strings.Contains(last.Body, "Early.") {
				r.Errorf("the last request is %s", last.Body)
			}
		}
		r.Thread = harness.Thread{}
		report := r.launch(strings.Repeat("word ", window), harness.Spent)
		if !strings.Contains(report.Message, "shorten the prompt") {
			r.Error(report.Message)
		}
	})
}

func TestABoundAboveTheModelsIsLowered(t *testing.T) {
	r := newRig(t, agenttest.API, func(request agenttest.Request) agenttest.Reply {
		if bound := maxTokens(request); bound > 8192 {
			return refuse(fmt.Sprintf("max_tokens: %d > 8192, which is the maximum allowed number of output tokens", bound))
		}
		return request.Step(agenttest.Write("a", "a"), agenttest.Say("Done."))
	})
	used := r.launch("Go.", harness.Answered).Usage
	if sent := len(r.model.Requests()); sent != 4 || used.InputTokens != 2*agenttest.InputTokens || used.TokensUnknown {
		t.Errorf("%d requests used %+v", sent, used)
	}
}

func TestThinkingThatIsRefusedIsLeftOut(t *testing.T) {
	r := newRig(t, agenttest.API, func(request agenttest.Request) agenttest.Reply {
		if strings.Contains(request.Body, "Hm.") {
			return refuse("messages.1.content.0: Invalid `signature` in `thinking` block")
		}
		return request.Step(agenttest.Write("a", "a").After("Hm."), agenttest.Say("Done."))
	})
	r.launch("Go.", harness.Answered)
	if sent := len(r.model.Requests()); sent != 3 {
		t.Errorf("there were %d requests", sent)
	}
}

func TestTheKeyReachesNeitherTheModelNorARecord(t *testing.T) {
	script := func(request agenttest.Request) agenttest.Reply {
		return request.Step(agenttest.Read(".env"), refuse("the key "+request.Credential+" is odd"))
	}
	onBothAPIs(t, script, func(r *rig) {
		r.write("source/.env", "KEY="+r.user.Credential)
		report := r.launch("Go.", harness.Spent)
		all := fmt.Sprint(report, r.model.Last().Body, r.read(r.journalName()), r.read("1.1/order.json"))
		if strings.Contains(all, r.user.Credential) || !strings.Contains(r.model.Last().Body, "KEY=****") {
			r.Error(all)
		}
	})
}

func TestThePrefixIsSmallAndTheSameEverywhere(t *testing.T) {
	var prefixes [][]byte
	for range 2 {
		r := newRig(t, agenttest.API, agenttest.Steps(agenttest.Say("Done.")))
		r.Delegates = []string{"helper"}
		r.write("source/"+filepath.Base(r.root), "")
		r.launch("Study "+r.root, harness.Answered)
		var sent struct{ System, Tools json.RawMessage }
		r.must(json.Unmarshal([]byte(r.model.Last().Body), &sent))
		prefixes = append(prefixes, slices.Concat(sent.Tools, sent.System))
	}
	t.Log(len(prefixes[0]), "bytes")
	if !bytes.Equal(prefixes[0], prefixes[1]) || len(prefixes[0]) > 4000 {
		t.Errorf("the prefixes are\n%s\n%s", prefixes[0], prefixes[1])
	}
}
