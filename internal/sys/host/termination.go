package host

import (
	"sync"
	"time"
)

var (
	terminated = make(chan struct{})
	// terminatedAt is set before terminated is closed.
	terminatedAt time.Time
)

// NoteTermination records that this process has been sent SIGTERM, and goes on for now.
var NoteTermination = sync.OnceFunc(func() {
	terminatedAt = time.Now()
	close(terminated)
})

// Terminated is closed by NoteTermination.
func Terminated() <-chan struct{} { return terminated }

// TerminatedAt is when NoteTermination was called, or zero.
func TerminatedAt() time.Time {
	select {
	case <-terminated:
		return terminatedAt
	default:
		return time.Time{}
	}
}
