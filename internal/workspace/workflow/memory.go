package workflow

import (
	"bytes"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"

	"go.starlark.net/starlark"
)

// The interpreter does not count its allocations, so memory is bounded for a
// whole process. No resource limit is set, since workers would inherit it.
const (
	// maxMemory bounds what a workflow keeps. Past it, its next operation fails.
	maxMemory = 1 << 30
	// fatalMemory ends the process. One operation, such as list(range(n)),
	// can take any amount and cannot be interrupted.
	fatalMemory = 2 * maxMemory
	// sampleEvery is how often memory is looked at while Starlark computes.
	sampleEvery = 5 * time.Millisecond

	memoryLimit = "memory limit: the workflow holds more than 1 GiB; " +
		"end the loop, or leave large data to a program and run() it"
	fatalPrefix = "fatal error: "
)

// guard is nil until LimitMemory is called.
var guard atomic.Pointer[memoryGuard]

// LimitMemory bounds the memory of this process's workflows. It may end the
// process, so its parent must give what it printed to DiedOfMemory.
func LimitMemory() {
	// This keeps garbage from counting towards fatalMemory.
	debug.SetMemoryLimit(maxMemory + maxMemory/4)
	g := &memoryGuard{computing: map[*starlark.Thread]bool{}, started: make(chan struct{}, 1)}
	guard.Store(g)
	ready := make(chan struct{})
	go g.watch(ready)
	<-ready
}

// DiedOfMemory reports whether a dead process's error output says that Starlark took all memory.
func DiedOfMemory(stderr []byte) bool {
	says := func(text string) bool { return bytes.Contains(stderr, []byte(text)) }
	// The runtime itself gives up at an allocation that the system refuses outright.
	refused := says(fatalPrefix+"runtime: out of memory") || says(fatalPrefix+"out of memory") ||
		says(fatalPrefix+"runtime: cannot allocate memory") || says(fatalPrefix+"stack overflow") ||
		says("panic: runtime error: makeslice") || says("panic: runtime error: growslice")
	return says(fatalPrefix+memoryLimit) || refused && says("go.starlark.net/")
}

// OutOfMemory is the error for the method in the named folder, once DiedOfMemory has said yes.
func OutOfMemory(name string) error {
	return (&Program{name: name}).fileError(workflowFile, memoryLimit)
}

// memoryGuard watches the process's memory while any thread computes, and so not while all wait for workers.
type memoryGuard struct {
	mu        sync.Mutex
	computing map[*starlark.Thread]bool
	exceeded  bool
	// started wakes the watch.
	started chan struct{}
}

// startComputing puts a thread under the guard's watch, until stopComputing.
func startComputing(thread *starlark.Thread) {
	g := guard.Load()
	if g == nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.computing[thread] = true
	if g.exceeded {
		thread.Cancel(memoryLimit)
	}
	select {
	case g.started <- struct{}{}:
	default:
	}
}

func stopComputing(thread *starlark.Thread) {
	g := guard.Load()
	if g == nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.computing, thread)
}

// watch must not allocate once a thread computes: the collector would have it
// help to scan a huge allocation, while the workflow fills that.
func (g *memoryGuard) watch(ready chan<- struct{}) {
	fatalMessage := []byte(fatalPrefix + memoryLimit + "\n")
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/stacks:bytes"},
	}
	live, objects, stacks := &samples[0], &samples[1], &samples[2]
	metrics.Read(samples) // The first reading allocates, and so does the first sleep.
	time.Sleep(time.Nanosecond)
	close(ready)
	for range g.started {
		for busy := true; busy; {
			time.Sleep(sampleEvery)
			metrics.Read(samples)
			if objects.Value.Uint64()+stacks.Value.Uint64() > fatalMemory {
				_, _ = os.Stderr.Write(fatalMessage)
				os.Exit(2)
			}
			busy = g.enforce(live.Value.Uint64())
		}
	}
}

// enforce cancels the computing threads if the live heap is too large, and reports whether there are any.
func (g *memoryGuard) enforce(live uint64) (busy bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if live > maxMemory && !g.exceeded {
		g.exceeded = true
		for thread := range g.computing {
			thread.Cancel(memoryLimit)
		}
	}
	return len(g.computing) > 0
}
