package worker

import (
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/mailbox"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
)

func TestOnlyAnInterruptedDelegationGetsItsChildAgain(t *testing.T) {
	for _, delegation := range []agenttest.Reply{
		agenttest.Delegate(agenttest.Task{Agent: "helper", Task: "Vote."}), agenttest.DelegateAsync("helper", "Vote."),
	} {
		r := newRig(t, agenttest.API, agenttest.Steps(delegation, delegation, agenttest.Say("Done.")))
		r.Delegates = []string{"helper"}
		// keysOfLaunch returns the keys of a launch's calls, by which the driver knows their children.
		keysOfLaunch := func(name string) (keys []string) {
			r.Places.Mailbox = r.dir(name)
			finish, err := mailbox.Serve(r.Places.Mailbox, func(call mailbox.Call) (mailbox.Reply, error) {
				keys = append(keys, call.Key)
				return mailbox.Reply{ID: call.Key, Result: call.Key}, nil
			}, func() {})
			r.must(err)
			r.launch("Go.", harness.Answered)
			r.must(finish())
			return keys
		}
		first := keysOfLaunch("first")
		// The launch dies while it waits for its second child.
		whole := r.read(r.journalName())
		r.write(r.journalName(), whole[:strings.LastIndex(whole, `{"results":`)])
		r.Continues = true
		second := keysOfLaunch("second")
		if len(first) != 2 || first[0] == first[1] || len(second) != 1 || second[0] != first[1] {
			t.Errorf("the launches called for %q and %q", first, second)
		}
	}
}
