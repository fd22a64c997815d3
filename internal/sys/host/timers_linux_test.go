package host

import (
	"os/exec"
	"strings"
	"testing"
)

func TestAProcessInheritsTheTimersItIsStartedWith(t *testing.T) {
	var slack string
	start := func() error {
		out, err := exec.Command("cat", "/proc/self/timerslack_ns").Output()
		slack = strings.TrimSpace(string(out))
		return err
	}
	expect := func(want string, err error) {
		t.Helper()
		if err != nil || slack != want {
			t.Errorf("the slack is %q (%v), want %s", slack, err, want)
		}
	}
	expect("1000000", WithCoarseTimers(start))
	expect("50000", WithCoarseTimers(func() error { return WithUsualTimers(start) }))
	expect("50000", WithUsualTimers(func() error {
		if err := WithCoarseTimers(start); err != nil {
			return err
		}
		return start()
	}))
}
