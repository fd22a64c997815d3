package launch

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drover-cli/drover/internal/sys/host"
	"github.com/drover-cli/drover/internal/sys/logfile"
)

// Watcher returns, for a harness, a reader of its events. After each it says whether
// the worker has given its final one, and whether judging the launch needs this one.
// It returns nil for a worker that has no events.
type Watcher func(harness string) func(line []byte) (final, needed bool)

// logs keeps a launch's logs bounded and masked while its processes live.
type logs struct {
	launch         Launch
	masker         *masker
	stdout, stderr *logfile.Trimmer

	// printed is the size of stdout.
	printed atomic.Int64
	// final says that stdout ends in a terminal event.
	final atomic.Bool
	// sawFullDisk says that a write may have failed, though there may be room again.
	sawFullDisk atomic.Bool
	// flooded receives why a log cannot be bounded.
	flooded chan error
}

func (l Launch) openLogs(reservation Reservation, secrets *masker, watcher Watcher) (*logs, error) {
	g := &logs{launch: l, masker: secrets, flooded: make(chan error, 1)}
	var err error
	g.stdout, err = g.open(l.Stdout(), reservation.StdoutData)
	if err != nil {
		return nil, err
	}
	g.stderr, err = g.open(l.Stderr(), reservation.StderrData)
	if err != nil {
		return nil, err
	}
	if watch := watcher(reservation.Harness); watch != nil {
		g.stdout.Keep = func(line []byte) bool {
			final, needed := watch(line)
			g.final.Store(final)
			return needed
		}
	}
	return g, nil
}

func (g *logs) open(path string, data int64) (*logfile.Trimmer, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, fmt.Errorf("open a log to trim it: %w", err)
	}
	// Masking fails only with the disk, which is when a cut is needed most.
	maskEdge := func(offset int64) { _ = g.masker.edge(g.launch, file, offset) }
	return &logfile.Trimmer{File: file, Head: logHead(data), BeforeCut: maskEdge}, nil
}

func logHead(data int64) int64 { return max(data, logfile.Head) }

// maintain trims and masks the logs until stop is called.
func (g *logs) maintain() (stop func()) {
	stopped := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		trim, mask := time.Tick(logfile.TrimEvery), time.Tick(checkEvery)
		for {
			select {
			case <-trim:
				g.trim()
			case <-mask:
				g.trimAndMask()
			case <-stopped:
				g.trim()
				return
			}
		}
	})
	return func() {
		close(stopped)
		running.Wait()
	}
}

func (g *logs) trim() {
	// Asked first, since trimming makes room.
	if host.Full(string(g.launch)) {
		g.sawFullDisk.Store(true)
	}
	// Any other failure may pass, and the next call tries again.
	stdoutErr := g.stdout.Trim()
	stderrErr := g.stderr.Trim()
	if err := errors.Join(stdoutErr, stderrErr); errors.Is(err, logfile.ErrFlooded) {
		select {
		case g.flooded <- err:
		default:
		}
	}
	g.printed.Store(g.stdout.Size())
}

func (g *logs) trimAndMask() {
	// Trimming first spares masking what is cut.
	g.trim()
	// A failure to mask recurs at settlement, where it is dealt with.
	_ = g.masker.logs(g.launch)
}

// compactLogs leaves a log as it is if there is no room for its copy. Drover reads both forms.
func (l Launch) compactLogs(reservation Reservation) {
	_ = logfile.Compact(l.Stdout(), logHead(reservation.StdoutData))
	_ = logfile.Compact(l.Stderr(), logHead(reservation.StderrData))
}
