package api

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/agent"
	"github.com/drover-cli/drover/internal/engine/harness/api/chat"
	"github.com/drover-cli/drover/internal/engine/harness/api/journal"
	"github.com/drover-cli/drover/internal/engine/looks"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
)

// maxTroubles bounds a report.
const maxTroubles = 100

// tally is all that a launch's journal adds up to.
type tally struct {
	bill             *Bill
	resumable        bool
	entered, replied bool
	advanced         bool
	end              *journal.End
	// calls are those of the last reply.
	calls    []chat.Call
	troubles []string
	omitted  int
}

func (t *tally) add(entry journal.Entry) {
	t.bill.Add(entry)
	switch {
	case entry.Start != nil:
		t.resumable = entry.Start.After != ""
	case entry.Prompt != nil:
		t.resumable, t.entered = true, true
	case entry.Reply != nil:
		t.replied = t.replied || entry.Reply.Began
		t.advanced = t.advanced || entry.Reply.Stop == chat.Complete
		t.calls = entry.Reply.Message.Calls
	case entry.Results != nil:
		troubles := Troubles(t.calls, *entry.Results)
		kept := min(len(troubles), maxTroubles-len(t.troubles))
		t.troubles = append(t.troubles, troubles[:kept]...)
		t.omitted += len(troubles) - kept
	case entry.End != nil:
		t.end = entry.End
	}
}

// DescribeCall words a call for people.
func DescribeCall(call chat.Call) string {
	return harness.Clip(call.Name+" "+call.Arguments, agent.MaxDetail)
}

// Troubles words the results that failed, each with its call if that is among calls.
func Troubles(calls []chat.Call, results chat.Message) (troubles []string) {
	for i, result := range results.Results {
		if !result.Failed {
			continue
		}
		trouble := harness.Clip(result.Text, agent.MaxDetail)
		if i < len(calls) {
			trouble = DescribeCall(calls[i]) + ": " + trouble
		}
		troubles = append(troubles, trouble)
	}
	return troubles
}

// Judge reads the launch's journal, which outlasts a power cut as its stdout may not.
func (adapter) Judge(ended harness.Ended) (harness.Report, error) {
	folder, name := journal.In(ended.Places.State), LaunchName(ended.Places)
	sum := tally{bill: NewBill(ended.Profile.Prices)}
	if err := folder.Read(name, sum.add); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return harness.Report{}, err
	}
	report := sum.verdict(ended)
	report.Entered, report.Replied, report.Advanced = sum.entered, sum.replied, sum.advanced
	report.Usage = sum.bill.Total()
	if sum.end == nil && ended.ExitCode < 0 {
		// A power cut may have taken the entry of a request.
		report.Usage = report.Usage.Add(usage.Unknown())
	}
	report.Troubles = sum.troubles
	if sum.omitted > 0 {
		report.Troubles = append(report.Troubles, fmt.Sprintf("and %d more", sum.omitted))
	}
	if !sum.resumable {
		return withEarlierThread(report, ended)
	}
	report.Thread = harness.Thread{ID: name}
	if sum.end != nil {
		return report, nil
	}
	// The next launch's journal will lead back through this one, which its worker may never have synced.
	return report, folder.Sync(name)
}

// withEarlierThread completes the report of a launch that added nothing to the conversation.
func withEarlierThread(report harness.Report, ended harness.Ended) (harness.Report, error) {
	_, err := journal.In(ended.Places.State).Chain(ended.Thread.ID)
	if errors.Is(err, journal.ErrGone) {
		// Resuming could only fail again, so whatever comes next begins a new conversation.
		return harness.Report{Class: harness.Spent, Message: err.Error()}, nil
	}
	report.Thread = ended.Thread
	return report, err
}

func (t *tally) verdict(ended harness.Ended) harness.Report {
	switch end := t.end; {
	case end == nil:
		return agent.Interrupted(ended)
	case end.Fault != nil:
		fault := agent.Fault{
			Status: end.Fault.Status, Kinds: end.Fault.Kinds, Message: end.Fault.Message, ResetAt: end.Fault.ResetAt,
		}
		return fault.Report(ended)
	case end.Capped:
		return harness.Report{Class: harness.Capped, Message: "paused between two requests, at a cap"}
	case end.GaveUp != "":
		return harness.Report{Class: harness.Spent, Message: end.GaveUp}
	default:
		return harness.Report{Class: harness.Answered, Reply: end.Answer}
	}
}

// Looks implements harness.Witness. The model sees nothing that is not in the journal first.
func (adapter) Looks(_ model.ProfileSettings, places harness.Places, _ string) ([]looks.Look, error) {
	var all []looks.Look
	var unseen string
	err := journal.In(places.State).Read(LaunchName(places), func(entry journal.Entry) {
		all = append(all, entry.Looks...)
		unseen = cmp.Or(unseen, entry.Unseen)
	})
	if err != nil {
		return nil, err
	}
	if unseen != "" {
		return nil, errors.New(unseen)
	}
	return all, nil
}
