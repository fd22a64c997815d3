package host

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// Timer slack is how late the kernel may end a sleep. A new process inherits it from the thread that starts it.
const (
	usualSlack  = 50 * time.Microsecond
	coarseSlack = time.Millisecond
)

// WithCoarseTimers calls start, which starts one of drover's own processes. Go's runtime wakes every
// 20 µs while a process is in a system call, and ours are in little else, so looser timers save CPU.
func WithCoarseTimers(start func() error) error { return withSlack(coarseSlack, start) }

// WithUsualTimers calls start, which starts a user's program, so that it inherits no coarse timers.
func WithUsualTimers(start func() error) error { return withSlack(usualSlack, start) }

func withSlack(slack time.Duration, start func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	previous, err := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
	if err != nil {
		return start() // a sandbox may forbid it, which costs only time
	}
	setSlack(slack)
	defer setSlack(time.Duration(previous))
	return start()
}

func setSlack(slack time.Duration) {
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack.Nanoseconds()), 0, 0, 0)
}
