package mailbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/wakeup"
)

// Serve answers the mailbox's open calls, concurrently, until finish is called, which
// waits for the answers under way and returns their errors. A call whose handler
// fails stays open, and its worker would wait for ever. So failed is then called
// again and again, until finish.
func Serve(dir string, handle func(Call) (Reply, error), failed func()) (finish func() error, err error) {
	called, err := wakeup.Listen(filepath.Join(dir, driverFIFO))
	if err != nil {
		return nil, fmt.Errorf("listen for delegations: %w", err)
	}
	// The last driver may have died between writing a reply and waking its caller.
	wakeup.SignalAll(dir)
	s := &server{
		dir: dir, handle: handle, failed: failed, called: called,
		taken: map[string]bool{}, stop: make(chan struct{}),
	}
	s.work.Go(s.run)
	return s.finish, nil
}

// server is one driver's service of a mailbox.
type server struct {
	dir    string
	handle func(Call) (Reply, error)
	failed func()
	called *wakeup.Listener
	// taken has the keys of the calls that were given to handle.
	taken map[string]bool
	stop  chan struct{}
	work  sync.WaitGroup

	mu       sync.Mutex
	failures []error
}

func (s *server) run() {
	for {
		s.takeOpenCalls()
		select {
		case <-s.called.Signals:
		case <-s.stop:
			// A call may have come just before the stop.
			s.takeOpenCalls()
			return
		}
	}
}

func (s *server) takeOpenCalls() {
	for _, call := range list(s.dir) {
		if call.replied.IsZero() && !s.taken[call.key] {
			s.taken[call.key] = true
			s.work.Go(func() { s.serve(call.key) })
		}
	}
}

func (s *server) serve(key string) {
	err := answer(s.dir, key, s.handle)
	slog.Debug("served a delegation", "mailbox", s.dir, "call", key, "answered", err == nil)
	if err == nil {
		return
	}
	s.mu.Lock()
	s.failures = append(s.failures, err)
	s.mu.Unlock()
	for {
		s.failed()
		select {
		case <-s.stop:
			return
		case <-time.After(checkEvery):
		}
	}
}

func (s *server) finish() error {
	close(s.stop)
	s.work.Wait()
	s.called.Close()
	return errors.Join(s.failures...)
}

// Unserved reports whether a call waits in a mailbox that has no driver.
func Unserved(dir string) bool {
	open := slices.ContainsFunc(list(dir), func(call storedCall) bool { return call.replied.IsZero() })
	return open && !wakeup.HasListener(filepath.Join(dir, driverFIFO))
}

func answer(dir, key string, handle func(Call) (Reply, error)) error {
	base := filepath.Join(dir, key)
	var reply Reply
	if call, err := readCall(base + callSuffix); err != nil {
		reply.Error = "unreadable delegation: " + err.Error()
	} else {
		call.Key = key
		reply, err = handle(call)
		if err != nil {
			return err
		}
	}
	if err := durable.WriteJSON(base+replySuffix, reply); err != nil {
		return fmt.Errorf("write the reply to a delegation: %w", err)
	}
	wakeup.Signal(base + fifoSuffix)
	return nil
}

// readCall trusts nothing about the file: the worker can write to its mailbox.
func readCall(path string) (call Call, err error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return call, fmt.Errorf("open it: %w", err)
	}
	defer file.Close()
	const longestEscape = 6
	if err := json.NewDecoder(io.LimitReader(file, longestEscape*MaxTask)).Decode(&call); err != nil {
		return Call{}, fmt.Errorf("decode it: %w", err)
	}
	return call, nil
}

// Waited is how long the worker has spent waiting in its mailbox, counting
// overlapping calls once.
func Waited(dir string) time.Duration {
	calls := list(dir)
	slices.SortFunc(calls, func(a, b storedCall) int { return a.called.Compare(b.called) })
	var total time.Duration
	var counted time.Time
	for _, call := range calls {
		from, to := call.called, call.replied
		if to.IsZero() {
			to = time.Now()
		}
		if from.Before(counted) {
			from = counted
		}
		if to.After(from) {
			total += to.Sub(from)
			counted = to
		}
	}
	return total
}

// storedCall is a call in the mailbox. Its replied is zero while it is open.
type storedCall struct {
	key             string
	called, replied time.Time
}

func list(dir string) []storedCall {
	entries, _ := os.ReadDir(dir)
	var calls []storedCall
	for _, entry := range entries {
		key, isCall := strings.CutSuffix(entry.Name(), callSuffix)
		if !isCall {
			continue
		}
		info, err := entry.Info()
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		call := storedCall{key: key, called: info.ModTime()}
		if reply, err := os.Lstat(filepath.Join(dir, key+replySuffix)); err == nil {
			call.replied = reply.ModTime()
		}
		calls = append(calls, call)
	}
	return calls
}
