// Package delegation durably records the tasks that one agent session hands to
// another, so that each result reaches its parent once, whatever is killed when.
//
// A record goes from [Dispatched] to [Completed] to [Delivered], and never back.
// Create it before the child starts, mark it completed when the child ends, and
// claim its delivery before handing the result on. Every step is atomic across
// processes and safe to repeat, so recovery may race the normal path.
//
// A claim followed by a send has a gap in which a crash loses the result. To
// close it, keep the records in your own database with [New], and claim through
// [Store.In] in the transaction that queues the parent's next turn.
package delegation

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// Status is how far a delegation has come.
type Status string

// The statuses, in the only order in which a record passes through them.
const (
	// Dispatched means that the child has not ended, and may not have started.
	Dispatched Status = "dispatched"
	// Completed means that the child's result or error waits for its parent.
	Completed Status = "completed"
	// Delivered means that one caller has claimed the result.
	Delivered Status = "delivered"
)

var (
	// ErrNotFound means that there is no such record.
	ErrNotFound = errors.New("no such delegation")
	// ErrExists means that a record has the ID or the child's task already.
	ErrExists = errors.New("the delegation exists")
)

// Lineage says who delegates to whom. A task is one turn of a session.
type Lineage struct {
	// ID is made up by [Store.Create] if it is empty.
	ID           string `json:"id"`
	ParentTaskID string `json:"parent_task_id"`
	// ParentSessionID is empty if the caller is no session, and collects the result itself.
	ParentSessionID string `json:"parent_session_id"`
	ParentAgent     string `json:"parent_agent"`
	// ChildAgent is required.
	ChildAgent string `json:"child_agent"`
	// ChildTaskID is required, and belongs to one record only.
	ChildTaskID    string `json:"child_task_id"`
	ChildSessionID string `json:"child_session_id"`
	// Depth is the child's distance from the root session, which is at 0.
	Depth int `json:"depth"`
}

// Record is one delegation. From [Completed] on it has either a Result or an Error.
type Record struct {
	Lineage
	Status    Status          `json:"status"`
	Result    json.RawMessage `json:"result"`
	Error     string          `json:"error"`
	CreatedAt time.Time       `json:"created_at"`
	UpdatedAt time.Time       `json:"updated_at"`
}

// MarshalJSON writes null for a parent, a result or an error that the record lacks.
func (r Record) MarshalJSON() ([]byte, error) {
	type fields Record
	orNull := func(text string) *string {
		if text == "" {
			return nil
		}
		return &text
	}
	encoded, err := json.Marshal(struct {
		fields
		ParentTaskID    *string `json:"parent_task_id"`
		ParentSessionID *string `json:"parent_session_id"`
		ParentAgent     *string `json:"parent_agent"`
		Error           *string `json:"error"`
	}{fields(r), orNull(r.ParentTaskID), orNull(r.ParentSessionID), orNull(r.ParentAgent), orNull(r.Error)})
	if err != nil {
		return nil, fmt.Errorf("encode delegation %s: %w", r.ID, err)
	}
	return encoded, nil
}
