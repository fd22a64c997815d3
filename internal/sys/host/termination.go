package host

import (
	"sync"
)

var terminated = make(chan struct{})

// NoteTermination records that this process has been sent SIGTERM, and goes on for now.
var NoteTermination = sync.OnceFunc(func() { close(terminated) })

// Terminated is closed by NoteTermination.
func Terminated() <-chan struct{} { return terminated }
