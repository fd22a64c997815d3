package cluster

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"go.temporal.io/api/serviceerror"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestOnlyAServerThatIsAwayOrBusyIsWaitedFor(t *testing.T) {
	for err, want := range map[error]bool{
		serviceerror.NewUnavailable("restarting"):         true,
		serviceerror.NewWorkflowNotReady("no worker"):     true,
		context.DeadlineExceeded:                          true,
		serviceerror.NewNotFound("no such workflow"):      false,
		serviceerror.NewPermissionDenied("wrong key", ""): false,
		errors.New("our own"):                             false,
	} {
		if got := temporary(fmt.Errorf("call: %w", err)); got != want {
			t.Errorf("%v: temporary is %v", err, got)
		}
	}
}

func TestAnOutageIsCountedAndNotedOnce(t *testing.T) {
	var notes []string
	c := &Client{note: func(text string) { notes = append(notes, text) }}
	calls := 0
	err := c.retry(t.Context(), func() error {
		calls++
		if calls <= 2 {
			return serviceerror.NewUnavailable("restarting")
		}
		return nil
	})
	if err != nil || c.Outages() != 1 || len(notes) != 2 {
		t.Errorf("got %v after %d outages, with the notes %q", err, c.Outages(), notes)
	}
}

func TestAMissingNamespaceIsWaitedForOnlyIfItHasAnswered(t *testing.T) {
	c := &Client{note: func(string) {}}
	missingOnce := func() func() error {
		answers := []error{serviceerror.NewNamespaceNotFound("default"), nil}
		return func() error {
			answer := answers[0]
			answers = answers[1:]
			return answer
		}
	}
	if err := c.retry(t.Context(), missingOnce()); err == nil {
		t.Error("a mistyped namespace was waited for")
	}
	if err := c.retry(t.Context(), func() error { return nil }); err != nil {
		t.Fatal(err)
	}
	if err := c.retry(t.Context(), missingOnce()); err != nil {
		t.Errorf("a namespace that had answered was given up: %v", err)
	}
}
