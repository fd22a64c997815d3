package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"

	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

// Each folder of testdata has the histories that the release at that commit left on a
// server: an event a line, with its payloads as plain JSON. Never edit one to make a test pass.
var plainPayloads = map[string]any{common.EnablePayloadShorthandMetadataKey: true}

func TestRecord(t *testing.T) {
	commit := drovertest.Recording(t)
	s := newServer(t)
	r := newRig(t, s, oneAsk, counted+`
if [ -e "$SANDBOX/limited" ]; then cp "$SANDBOX/limited" "$DROVER_RESET_FILE"; exit 75; fi
echo '{"input_tokens": 900, "output_tokens": 100, "cost_usd": 0.25, "model": "a-model"}' > "$DROVER_USAGE_FILE"
`+gated+reports, "reports_usage = true\n")
	r.Use(drovertest.Release(t, "drover", commit))
	r.Drover = drovertest.Release(t, "drover-fleet", commit)
	a := r.host("a", 1)
	// An identity is digested into its workflow's key, so it must not hold this machine's folder.
	const forge = "https://forge.invalid/sources/"
	r.Sources("troubled", "limited")
	r.Git("config", "--global", "url."+r.locator("")+"/.insteadOf", forge)

	// One target is cancelled and retried, loses its host and its keeper, and is acknowledged.
	submitter := r.Start("analyse", forge+"troubled", "--json")
	r.pid("troubled", "a")
	r.Run("cancel", "troubled").Exits(0)
	finished(r.Sandbox, submitter, 2, "1 stopped")
	r.Run("retry", "troubled").Exits(0)
	submitter = r.Start("resume", "--json")
	r.AwaitLines("starts", 2)
	a.kill()
	drovertest.KillAll(a.State)
	r.awaitUnreachable()
	a.start()
	finished(r.Sandbox, submitter, 3, "1 attention")
	r.Write("open", "")
	r.Run("acknowledge", "troubled").Exits(0)
	work(r.Sandbox, 0, "1 integrated", "resume")

	// The other meets a usage limit, finishes under caps, and is cleaned.
	r.Write("limited", fmt.Sprint(time.Now().Add(8*time.Second).Unix()))
	work(r.Sandbox, 3, "1 pending", "analyse", forge+"limited", "--on-limit", "pause", "--clean")
	r.remove("limited")
	work(r.Sandbox, 0, "2 integrated", "resume", "--max-cost", "5", "--max-tokens", "90000", "--jobs", "2",
		"--workers", "2", "--timeout", "1h", "--stop-after", "1h")
	r.Await("the cleaning", func() bool { return strings.Contains(s.payloads("default"), `"Cleaned":true`) })

	r.saveHistories(filepath.Join("testdata", commit))
}

// saveHistories writes each workflow's history, with neutral names for this machine and its folders.
func (r *rig) saveHistories(dir string) {
	must := func(err error) {
		r.T.Helper()
		if err != nil {
			r.T.Fatal(err)
		}
	}
	ask := func(args ...string) []byte {
		out, err := r.server.command(append(args, "--output", "json")...).Output()
		must(err)
		return out
	}
	machine, err := os.Hostname()
	must(err)
	machineName := regexp.MustCompile(`\b` + regexp.QuoteMeta(fmt.Sprintf("%.40s", machine)) + `\b`)
	targetName := regexp.MustCompile(`sources/(\w+)`)
	var listed []struct{ Execution struct{ WorkflowID string } }
	must(json.Unmarshal(ask("workflow", "list"), &listed))
	must(os.MkdirAll(dir, 0o755))
	for _, workflow := range listed {
		id := workflow.Execution.WorkflowID
		shown := bytes.NewReader(ask("workflow", "show", "--workflow-id", id))
		events, err := client.HistoryFromJSON(shown, client.HistoryJSONOptions{})
		must(err)
		var lines bytes.Buffer
		for _, event := range events.GetEvents() {
			line, err := temporalproto.CustomJSONMarshalOptions{Metadata: plainPayloads}.Marshal(event)
			must(err)
			must(json.Compact(&lines, line))
			lines.WriteByte('\n')
		}
		text := machineName.ReplaceAllString(strings.ReplaceAll(lines.String(), r.Root, "/sandbox"), "host")
		name := "control"
		if !strings.HasSuffix(id, "/control") {
			name = "target-" + targetName.FindStringSubmatch(text)[1]
		}
		must(os.WriteFile(filepath.Join(dir, name+".jsonl"), []byte(text), 0o644))
	}
}

// eachReleasedHistory also checks that there is one of every workflow type.
func eachReleasedHistory(t *testing.T, test func(t *testing.T, kind string, events []*history.HistoryEvent)) {
	paths, _ := filepath.Glob("testdata/*/*.jsonl")
	kinds := map[string]bool{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var events []*history.HistoryEvent
		for line := range bytes.Lines(text) {
			event := new(history.HistoryEvent)
			if err := (temporalproto.CustomJSONUnmarshalOptions{Metadata: plainPayloads}).Unmarshal(line, event); err != nil {
				t.Fatalf("%s: %v", path, err)
			}
			events = append(events, event)
		}
		kind := events[0].GetWorkflowExecutionStartedEventAttributes().GetWorkflowType().GetName()
		kinds[kind] = true
		t.Run(path, func(t *testing.T) { test(t, kind, events) })
	}
	if !kinds[workflows.TargetWorkflow] || !kinds[workflows.ControlWorkflow] {
		t.Errorf("there are histories only of %v", kinds)
	}
}

// A target's workflow never completes, so each new worker replays what the release began.
func TestReleasedHistoriesReplay(t *testing.T) {
	t.Parallel()
	eachReleasedHistory(t, func(t *testing.T, _ string, events []*history.HistoryEvent) {
		replayer := worker.NewWorkflowReplayer()
		workflows.Register(replayer)
		silent := log.NewStructuredLogger(slog.New(slog.DiscardHandler))
		if err := replayer.ReplayWorkflowHistory(silent, &history.History{Events: events}); err != nil {
			t.Error(err)
		}
	})
}

// A replay checks only the order of commands, and would not notice a value that is dropped.
func TestReleasedPayloadsKeepEveryValue(t *testing.T) {
	t.Parallel()
	eachReleasedHistory(t, func(t *testing.T, kind string, events []*history.HistoryEvent) {
		state, change := keeps[workflows.Record], keeps[workflows.Command]
		if kind == workflows.ControlWorkflow {
			state, change = keeps[workflows.Control], keeps[workflows.News]
		}
		activities := map[int64]string{}
		for _, event := range events {
			// A getter returns nil for an event of another type.
			state(t, event.GetWorkflowExecutionStartedEventAttributes().GetInput().GetPayloads()...)
			state(t, event.GetWorkflowPropertiesModifiedEventAttributes().GetUpsertedMemo().GetFields()[workflows.Memo])
			update := event.GetWorkflowExecutionUpdateAcceptedEventAttributes().GetAcceptedRequest()
			change(t, update.GetInput().GetArgs().GetPayloads()...)

			scheduled := event.GetActivityTaskScheduledEventAttributes()
			keeps[workflows.Claim](t, scheduled.GetInput().GetPayloads()...)
			activities[event.GetEventId()] = scheduled.GetActivityType().GetName()
			completed := event.GetActivityTaskCompletedEventAttributes()
			switch activities[completed.GetScheduledEventId()] {
			case workflows.PlaceActivity:
				keeps[workflows.Placement](t, completed.GetResult().GetPayloads()...)
			case workflows.WorkActivity:
				keeps[workflows.Delivery](t, completed.GetResult().GetPayloads()...)
			}
		}
	})
}

// Under another key a target would get a second workflow, and be paid for again.
func TestReleasedTargetsKeepTheirKeys(t *testing.T) {
	t.Parallel()
	eachReleasedHistory(t, func(t *testing.T, kind string, events []*history.HistoryEvent) {
		if kind != workflows.TargetWorkflow {
			return
		}
		started := events[0].GetWorkflowExecutionStartedEventAttributes()
		var record workflows.Record
		if err := json.Unmarshal(started.GetInput().GetPayloads()[0].GetData(), &record); err != nil {
			t.Fatal(err)
		}
		if !strings.HasSuffix(started.GetWorkflowId(), "/"+record.Key()) {
			t.Errorf("the workflow %s now has the key %s", started.GetWorkflowId(), record.Key())
		}
	})
}

// keeps checks that payloads lose nothing when they are read as a T and written again.
func keeps[T any](t *testing.T, payloads ...*common.Payload) {
	t.Helper()
	for _, payload := range payloads {
		if payload == nil {
			continue
		}
		var value T
		if err := json.Unmarshal(payload.GetData(), &value); err != nil {
			t.Fatalf("%T: %v", value, err)
		}
		written, err := json.Marshal(value)
		if err != nil {
			t.Fatalf("%T: %v", value, err)
		}
		if losses := drovertest.Lost(payload.GetData(), written); len(losses) > 0 {
			t.Fatalf("%T: %s", value, strings.Join(losses, "; "))
		}
	}
}
