package store

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/drover-cli/drover/internal/engine/turn"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// withResult returns a store in which the session "lead" has a pending turn and a completed delegation.
func withResult(t *testing.T) *Store {
	ctx := t.Context()
	s := ok(Open(ctx, filepath.Join(t.TempDir(), "sessions.db")))
	t.Cleanup(func() { _ = s.Close() })
	ok(0, s.CreateStandalone(ctx, Tree{ID: "lead"}, Session{ID: "lead", Tree: "lead", Agent: "lead"}, "Go."))
	child := Session{ID: "kid", Tree: "lead", Parent: "lead", ParentTurn: 1, Delegation: "d1", Agent: "kid", Depth: 1}
	ok(0, s.CreateChild(ctx, child, "lead", "task"))
	ok(0, s.Settle(ctx, "kid", Turn{Number: 1}, TurnAnswered, turn.Outcome{}))
	ok(0, s.CompleteDelegation(ctx, "d1", turn.Outcome{Reply: "done"}))
	return s
}

func TestAResultWaitsForAnIdleParentAndComesBeforeALaterPrompt(t *testing.T) {
	ctx := t.Context()
	s := withResult(t)
	if ok(s.QueueDelivery(ctx, "lead")) || len(ok(s.Turns(ctx, "lead"))) != 1 {
		t.Fatal("a result was delivered to a parent with an open turn")
	}
	ok(0, s.Settle(ctx, "lead", Turn{Number: 1}, TurnAnswered, turn.Outcome{}))
	if number := ok(s.QueuePrompt(ctx, "lead", "More.")); number != 3 || ok(s.Session(ctx, "kid")).DeliveredIn != 2 {
		t.Errorf("the prompt is turn %d of %+v", number, ok(s.Turns(ctx, "lead")))
	}
	if err := s.Settle(ctx, "lead", Turn{Number: 1}, TurnFailed, turn.Outcome{}); err == nil {
		t.Error("a turn ended twice")
	}
}

func TestCheckFindsEachBrokenRule(t *testing.T) {
	ctx := t.Context()
	s := withResult(t)
	ok(0, s.Settle(ctx, "lead", Turn{Number: 1}, TurnAnswered, turn.Outcome{}))
	ok(s.QueueDelivery(ctx, "lead"))
	ok(0, s.Settle(ctx, "lead", Turn{Number: 2}, TurnAnswered, turn.Outcome{}))
	if problems := ok(s.Check(ctx)); len(problems) > 0 {
		t.Fatal(problems)
	}
	for damage, want := range map[string]string{
		`DELETE FROM delegations`:                                   "has lost its delegation",
		`DELETE FROM sessions WHERE depth = 1`:                      "has lost its child session",
		`DELETE FROM sessions WHERE depth = 0`:                      "has lost its parent",
		`DELETE FROM turns WHERE kind = 'delivery'`:                 "is delivered, and no turn",
		`UPDATE sessions SET delivered_in = 0`:                      "is a delivery of nothing",
		`UPDATE turns SET status = 'pending' WHERE prompt = 'task'`: "its child has not finished",
		`UPDATE turns SET status = 'pending' WHERE prompt = 'Go.'`:  "ended before an earlier one",
	} {
		// The store has one connection, so Check runs inside this transaction.
		ok(s.database.Exec("BEGIN; " + damage))
		if problems := fmt.Sprint(ok(s.Check(ctx))); !strings.Contains(problems, want) {
			t.Errorf("after %s: %s", damage, problems)
		}
		ok(s.database.Exec("ROLLBACK"))
	}
}
