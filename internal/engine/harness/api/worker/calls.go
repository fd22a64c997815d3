package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/api/chat"
	"github.com/drover-cli/drover/internal/engine/harness/api/journal"
	"github.com/drover-cli/drover/internal/engine/harness/api/tools"
	"github.com/drover-cli/drover/internal/engine/mailbox"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// maxCallsAtOnce bounds the memory and the open files of one reply's calls.
const maxCallsAtOnce = 16

func definitions(delegates []string) (offered []chat.Tool) {
	for _, tool := range tools.Definitions() {
		offered = append(offered, chat.Tool(tool))
	}
	if len(delegates) > 0 {
		wait, async := mailbox.Tools(delegates)
		offered = append(offered, chat.Tool(wait), chat.Tool(async))
	}
	return offered
}

func isDelegation(name string) bool { return name == mailbox.DelegateTool || name == mailbox.AsyncTool }

// runCalls answers the open calls. They run together, except that a write runs alone, in its place.
// After an error nothing is recorded, and the next launch makes them again.
func (w *worker) runCalls(ctx context.Context) error {
	calls := w.talk.openCalls()
	results := make([]tools.Result, len(calls))
	var running errgroup.Group
	running.SetLimit(maxCallsAtOnce)
	for i, call := range calls {
		if tools.Writes(call.Name) {
			_ = running.Wait() // faults are in the results
			results[i] = w.call(ctx, call)
			continue
		}
		running.Go(func() error {
			results[i] = w.call(ctx, call)
			return nil
		})
	}
	_ = running.Wait()

	entry := journal.Entry{Results: &chat.Message{}}
	for i, result := range results {
		if result.Fault != nil {
			return fmt.Errorf("run the tool %s: %w", calls[i].Name, result.Fault)
		}
		entry.Results.Results = append(entry.Results.Results,
			chat.Result{ID: calls[i].ID, Text: result.Text, Failed: result.Failed})
		entry.Looks = append(entry.Looks, result.Looks...)
		entry.Unseen = cmp.Or(entry.Unseen, result.Doubt)
	}
	return w.record(entry)
}

func (w *worker) call(ctx context.Context, call chat.Call) tools.Result {
	if !isDelegation(call.Name) || len(w.order.Delegates) == 0 {
		return w.tools.Call(ctx, call.Name, []byte(call.Arguments))
	}
	text, failed, err := w.delegate(ctx, call)
	if errors.Is(err, mailbox.ErrUnattended) {
		return tools.Result{Fault: err}
	}
	if err != nil {
		return tools.Result{Text: err.Error(), Failed: true}
	}
	text, err = w.shorten(text)
	return tools.Result{Text: text, Failed: failed, Doubt: "the worker delegated", Fault: err}
}

func (w *worker) delegate(ctx context.Context, call chat.Call) (text string, failed bool, err error) {
	var given struct {
		mailbox.Task
		Tasks []mailbox.Task `json:"tasks"`
	}
	if err := json.Unmarshal([]byte(call.Arguments), &given); err != nil {
		return "", true, fmt.Errorf("the arguments do not fit the tool's schema, so nothing was delegated: %w", err)
	}
	if call.Name == mailbox.AsyncTool {
		given.Origin = call.ID
		text, err = mailbox.Dispatch(ctx, w.order.Places.Mailbox, given.Task)
		return text, false, err
	}
	if len(given.Tasks) == 0 {
		given.Tasks = []mailbox.Task{given.Task}
	}
	for i := range given.Tasks {
		given.Tasks[i].Origin = call.ID
	}
	texts, failed, err := mailbox.Delegate(ctx, w.order.Places.Mailbox, given.Tasks)
	return strings.Join(texts, "\n\n"), failed, err
}

// shorten moves a delegation's result to a file if it would take more than about a tenth of the window.
func (w *worker) shorten(text string) (string, error) {
	limit := int(w.talk.room.window * chat.ManyBytesPerToken / 10)
	if len(text) <= limit {
		return text, nil
	}
	file := attachmentPath(w.order.Places, text)
	if err := durable.WriteFile(file, []byte(text)); err != nil {
		return "", fmt.Errorf("keep a long result: %w", err)
	}
	return harness.Clip(text, limit) + fmt.Sprintf("\n[That is the start. Read all %d bytes in %s.]", len(text), file), nil
}
