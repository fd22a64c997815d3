package mailbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// This file has the two tools by which a model delegates, for the MCP server and the built-in worker.

// The names of the tools.
const (
	DelegateTool = "delegate"
	AsyncTool    = "delegate_async"
)

// maxFanOut bounds the tasks of one call, each of which holds a file open while it waits.
const maxFanOut = 200

// Task is work for another agent. It cannot name a parent or a depth: the mailbox decides both.
type Task struct {
	Agent string `json:"agent"`
	Task  string `json:"task"`
	// Origin is that of its Call.
	Origin string `json:"-"`
}

// Tool describes a tool to a model.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
}

// Tools describes the tools of a worker that may call the agents.
func Tools(agents []string) (delegate, async Tool) {
	names, _ := json.Marshal(agents) // strings always encode
	task := fmt.Appendf(nil, `{"type":"object","required":["agent","task"],"properties":{`+
		`"agent":{"type":"string","enum":%s},"task":{"type":"string",`+
		`"description":"All that the agent needs to know; it does not see this conversation."}}}`, names)
	delegate = Tool{
		Name:        DelegateTool,
		Description: "Give tasks to other agents and wait. They run at once, and their results come back in order.",
		Schema: fmt.Appendf(nil, `{"type":"object","required":["tasks"],"properties":{`+
			`"tasks":{"type":"array","minItems":1,"maxItems":%d,"items":%s}}}`, maxFanOut, task),
	}
	async = Tool{
		Name:        AsyncTool,
		Description: "Give a task to another agent without waiting. End your turn; its result arrives as a new message.",
		Schema:      task,
	}
	return delegate, async
}

var errIncomplete = errors.New("each task needs an agent and a task; nothing was delegated")

func (t Task) incomplete() bool { return t.Agent == "" || strings.TrimSpace(t.Task) == "" }

func (t Task) call(wait bool) Call {
	return Call{Agent: t.Agent, Task: t.Task, Wait: wait, Origin: t.Origin}
}

// Delegate runs the tasks at once, and words each one's result. allFailed says that none succeeded.
func Delegate(ctx context.Context, dir string, tasks []Task) (texts []string, allFailed bool, _ error) {
	if len(tasks) > maxFanOut {
		return nil, true, fmt.Errorf("one call takes at most %d tasks; nothing was delegated", maxFanOut)
	}
	if slices.ContainsFunc(tasks, Task.incomplete) {
		return nil, true, errIncomplete
	}
	replies, failures := make([]Reply, len(tasks)), make([]error, len(tasks))
	var calls sync.WaitGroup
	for i, task := range tasks {
		calls.Go(func() {
			replies[i], failures[i] = Send(ctx, dir, task.call(true))
		})
	}
	calls.Wait()
	allFailed = true
	for i, reply := range replies {
		if failures[i] != nil {
			reply.Error = failures[i].Error()
		}
		text := fmt.Sprintf("Task %d (%s) failed:\n%s", i+1, tasks[i].Agent, reply.Error)
		if reply.Error == "" {
			text = fmt.Sprintf("Task %d (%s):\n%s", i+1, tasks[i].Agent, reply.Result)
			allFailed = false
		}
		texts = append(texts, text)
	}
	if errors.Is(errors.Join(failures...), ErrUnattended) {
		return texts, allFailed, ErrUnattended
	}
	return texts, allFailed, nil
}

// Dispatch starts a task, and words that for the model.
func Dispatch(ctx context.Context, dir string, task Task) (string, error) {
	if task.incomplete() {
		return "", errIncomplete
	}
	reply, err := Send(ctx, dir, task.call(false))
	if err != nil {
		return "", err
	}
	if reply.Error != "" {
		return "", errors.New(reply.Error)
	}
	return fmt.Sprintf("Delegation %s is dispatched. Its result will arrive as a new message after this turn.",
		reply.ID), nil
}
