package mailbox

import (
	"encoding/json"
	"errors"
	"io"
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

// Serve answers the desk's open calls, concurrently, until the returned function
// is called. That function waits for the answers under way and returns their
// errors. A call whose handler fails stays open, and failed is called until then,
// again and again, since the worker would otherwise wait for ever.
func Serve(dir string, handle func(Call) (Reply, error), failed func()) (finish func() error, err error) {
	called, err := wakeup.Listen(filepath.Join(dir, driverBell))
	if err != nil {
		return nil, err
	}
	// The last driver may have died between writing a reply and ringing for it.
	wakeup.SignalAll(dir)
	var (
		work     sync.WaitGroup
		mu       sync.Mutex
		failures []error
		stop     = make(chan struct{})
	)
	work.Go(func() {
		taken := map[string]bool{}
		for stopping := false; ; {
			for _, call := range list(dir) {
				if !call.replied.IsZero() || taken[call.key] {
					continue
				}
				taken[call.key] = true
				work.Go(func() {
					if err := answer(dir, call.key, handle); err != nil {
						mu.Lock()
						failures = append(failures, err)
						mu.Unlock()
						repeat(failed, stop)
					}
				})
			}
			if stopping {
				return
			}
			select {
			case <-called.Signals:
			case <-stop:
				stopping = true
			}
		}
	})
	return func() error {
		close(stop)
		work.Wait()
		called.Close()
		return errors.Join(failures...)
	}, nil
}

func repeat(do func(), stop <-chan struct{}) {
	for {
		do()
		select {
		case <-stop:
			return
		case <-time.After(lookEvery):
		}
	}
}

// Unserved reports whether a call waits at a desk that has no driver.
func Unserved(dir string) bool {
	open := slices.ContainsFunc(list(dir), func(call filed) bool { return call.replied.IsZero() })
	return open && !wakeup.HasListener(filepath.Join(dir, driverBell))
}

func answer(dir, key string, handle func(Call) (Reply, error)) error {
	base := filepath.Join(dir, key)
	var reply Reply
	if call, err := readCall(base + callSuffix); err != nil {
		reply.Error = "unreadable delegation: " + err.Error()
	} else {
		call.Key = key
		if reply, err = handle(call); err != nil {
			return err
		}
	}
	if err := durable.WriteJSON(base+replySuffix, reply); err != nil {
		return err
	}
	wakeup.Signal(base + bellSuffix)
	return nil
}

// readCall trusts nothing about the file: the worker can write to its desk.
func readCall(path string) (call Call, err error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return call, err
	}
	defer file.Close()
	const longestEscape = 6
	err = json.NewDecoder(io.LimitReader(file, longestEscape*MaxTask)).Decode(&call)
	return call, err
}

// Waited is how long the worker has spent waiting at its desk, counting
// overlapping calls once.
func Waited(dir string) time.Duration {
	calls := list(dir)
	slices.SortFunc(calls, func(a, b filed) int { return a.called.Compare(b.called) })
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
			total, counted = total+to.Sub(from), to
		}
	}
	return total
}

type filed struct {
	key             string
	called, replied time.Time
}

func list(dir string) []filed {
	entries, _ := os.ReadDir(dir)
	var calls []filed
	for _, entry := range entries {
		key, isCall := strings.CutSuffix(entry.Name(), callSuffix)
		if !isCall {
			continue
		}
		info, err := entry.Info()
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		call := filed{key: key, called: info.ModTime()}
		if reply, err := os.Lstat(filepath.Join(dir, key+replySuffix)); err == nil {
			call.replied = reply.ModTime()
		}
		calls = append(calls, call)
	}
	return calls
}
