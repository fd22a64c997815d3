package mailbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestARepeatedCallHasItsOwnKeyAndARelaunchTheSame(t *testing.T) {
	keysOfALaunch := func() []string {
		dir := t.TempDir()
		finish, err := Serve(dir, func(call Call) (Reply, error) { return Reply{ID: call.Key}, nil }, func() {})
		must(t, err)
		var keys []string
		for range 2 {
			reply, err := Send(t.Context(), dir, Call{Agent: "reader", Task: "read"})
			must(t, err)
			keys = append(keys, reply.ID)
		}
		must(t, finish())
		return keys
	}
	first, second := keysOfALaunch(), keysOfALaunch()
	if first[0] == first[1] || !slices.Equal(first, second) {
		t.Errorf("keys %q, then %q", first, second)
	}
}

func TestNoCallIsLeftWhereNobodyCanAnswer(t *testing.T) {
	dir := t.TempDir()
	if _, err := Send(t.Context(), dir, Call{}); !errors.Is(err, ErrUnattended) || len(list(dir)) > 0 {
		t.Errorf("error %v, calls %v", err, list(dir))
	}
}

func TestACallOutlivesADriverThatFailed(t *testing.T) {
	dir := t.TempDir()
	_, err := leave(dir, Call{Task: "read"})
	must(t, err)
	broken := errors.New("broken")
	for _, failure := range []error{broken, nil} {
		if !Unserved(dir) {
			t.Fatal("the call is not open")
		}
		told := false
		finish, err := Serve(dir, func(Call) (Reply, error) { return Reply{}, failure }, func() { told = true })
		must(t, err)
		if err := finish(); !errors.Is(err, failure) || told != (failure != nil) {
			t.Errorf("finish = %v, want %v; told of a failure: %t", err, failure, told)
		}
	}
	if Unserved(dir) {
		t.Error("the call is still open")
	}
}

func TestOverlappingWaitsCountOnce(t *testing.T) {
	dir := t.TempDir()
	for name, second := range map[string]int64{
		"a.call": 10, "a.reply": 20, "b.call": 15, "b.reply": 25, "c.call": 16, "c.reply": 17,
		"d.call": 40, "d.reply": 41,
	} {
		path := filepath.Join(dir, name)
		must(t, os.WriteFile(path, nil, 0o600))
		must(t, os.Chtimes(path, time.Time{}, time.Unix(second, 0)))
	}
	if got := Waited(dir); got != 16*time.Second {
		t.Errorf("waited %s", got)
	}
}
