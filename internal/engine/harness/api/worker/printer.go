package worker

import (
	"encoding/json"
	"io"
	"time"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/api"
	"github.com/drover-cli/drover/internal/engine/harness/api/chat"
	"github.com/drover-cli/drover/internal/engine/harness/api/journal"
)

// printer writes the worker's log.
type printer struct {
	out          io.Writer
	lastStreamed time.Time
}

// print ignores a failure, since no outcome depends on the log.
func (p *printer) print(event api.Event) { _ = json.NewEncoder(p.out).Encode(event) }

// streaming shows the keeper that a long reply is no stall.
func (p *printer) streaming() {
	if time.Since(p.lastStreamed) >= time.Second {
		p.lastStreamed = time.Now()
		p.print(api.Event{Type: api.EventStreaming})
	}
}

// entry prints what people want to know of one. open are the calls that it may answer.
func (p *printer) entry(entry journal.Entry, open []chat.Call) {
	switch {
	case entry.Request != nil:
		p.print(api.Event{Type: api.EventRequest})
	case entry.Reply != nil && entry.Reply.Fault != nil:
		message := harness.Clip(entry.Reply.Fault.Message, harness.MaxMessage)
		p.print(api.Event{Type: api.EventReply, Troubles: []string{message}})
	case entry.Reply != nil && entry.Reply.Stop != chat.Complete:
		p.print(api.Event{Type: api.EventReply, Troubles: []string{"the reply was cut off"}})
	case entry.Reply != nil:
		event := api.Event{Type: api.EventReply, Said: entry.Reply.Message.Text}
		for _, call := range entry.Reply.Message.Calls {
			event.Calls = append(event.Calls, api.DescribeCall(call))
		}
		p.print(event)
	case entry.Results != nil:
		p.print(api.Event{Type: api.EventResults, Troubles: api.Troubles(open, *entry.Results)})
	case entry.End != nil && entry.End.GaveUp != "":
		p.print(api.Event{Type: api.EventEnd, Troubles: []string{entry.End.GaveUp}})
	case entry.End != nil:
		p.print(api.Event{Type: api.EventEnd})
	}
}
