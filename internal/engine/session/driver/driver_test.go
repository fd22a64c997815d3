package driver

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/drover-cli/drover/internal/engine/session/store"
	"github.com/drover-cli/drover/internal/model"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestStatusAfter(t *testing.T) {
	unstartable := model.Halt{Code: model.Unstartable, Reason: "no such program"}
	for name, c := range map[string]struct {
		taken   taken
		status  store.TurnStatus
		failure string
	}{
		"an answer outlives a cancel":    {taken{cancelled: true}, store.TurnAnswered, ""},
		"a prompt fails":                 {taken{kind: store.Prompt, failure: "no"}, store.TurnFailed, "no"},
		"a delivery never fails":         {taken{kind: store.Delivery, failure: "no"}, store.TurnAttention, "no"},
		"a cap leaves it open":           {taken{halt: model.Halt{Code: model.Budget}}, store.TurnPending, ""},
		"an unstartable root stays open": {taken{kind: store.Prompt, halt: unstartable}, store.TurnPending, ""},
		"an unstartable child fails": {
			taken{kind: store.Prompt, halt: unstartable, delegated: true}, store.TurnFailed, "no such program",
		},
		"a cancel ends it": {
			taken{halt: model.Halt{Code: model.Budget}, cancelled: true}, store.TurnCancelled, model.ErrCancelled.Reason,
		},
		"a disk fault may hide an answer": {
			taken{halt: model.Halt{Code: model.DiskFault}, cancelled: true}, store.TurnPending, "",
		},
	} {
		if status, failure := statusAfter(c.taken); status != c.status || failure != c.failure {
			t.Errorf("%s: %s, %q", name, status, failure)
		}
	}
}

func TestAHaltedChildRunsAgainAtARetry(t *testing.T) {
	d := &driver{retry: make(chan struct{})}
	group := newChildGroup(1)
	endings := make(chan error)
	group.start("child", d.nextRetry, func() error { return <-endings })
	endings <- model.ErrCancelled
	<-group.changed
	if group.takeResultFlag() {
		t.Error("a halt passed for a result")
	}
	d.retryHalted()
	endings <- nil
	<-group.changed
	if closed, halts := group.closeIfIdle(); !closed || halts != nil || !group.takeResultFlag() {
		t.Errorf("closed: %t, with %v", closed, halts)
	}
}
