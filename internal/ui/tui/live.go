package tui

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/drover-cli/drover/internal/model"
)

const (
	// tickEvery keeps the clocks going, and drawAtMostEvery gathers a burst of events into one frame.
	tickEvery       = time.Second
	drawAtMostEvery = 100 * time.Millisecond
)

// live redraws the view from a goroutine of its own, so that a terminal that is
// slow or stopped never holds up the work.
type live struct {
	screen  *screen
	palette palette
	status  func() (model.Summary, error)
	began   time.Time

	changed       chan struct{}
	closing, done chan struct{}

	mu     sync.Mutex
	events []string
	pace   model.Pace
}

func startLive(s *screen, p palette, status func() (model.Summary, error)) *live {
	l := &live{
		screen: s, palette: p, status: status, began: time.Now(),
		changed: make(chan struct{}, 1), closing: make(chan struct{}), done: make(chan struct{}),
	}
	go l.run()
	return l
}

func (l *live) note(t model.Target) { l.change(func() { l.pace.Note(t) }) }
func (l *live) print(line string)   { l.change(func() { l.events = append(l.events, line) }) }

func (l *live) change(apply func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	apply()
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

func (l *live) close() {
	close(l.closing)
	<-l.done
}

func (l *live) run() {
	defer close(l.done)
	defer func() { l.screen.draw(l.takeEvents(), nil) }()
	redraw := make(chan os.Signal, 1)
	signal.Notify(redraw, syscall.SIGWINCH, syscall.SIGCONT)
	defer signal.Stop(redraw)
	tick := time.NewTicker(tickEvery)
	defer tick.Stop()
	l.learnPace()
	for {
		select {
		case <-l.closing:
			return
		case <-time.After(drawAtMostEvery):
		}
		l.screen.draw(l.takeEvents(), l.frame())
		select {
		case <-l.closing:
			return
		case <-l.changed:
		case <-redraw:
		case <-tick.C:
		}
	}
}

func (l *live) takeEvents() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	events := l.events
	l.events = nil
	return events
}

// learnPace gives an estimate before the first run ends, if there are earlier ones to go by.
func (l *live) learnPace() {
	summary, err := l.status()
	if err != nil {
		return
	}
	earlier, _ := summary.First(model.PaceSample, model.Integrated)
	for _, t := range earlier {
		l.note(t)
	}
}

func (l *live) frame() []string {
	columns, rows, visible := l.screen.room()
	if !visible {
		return nil
	}
	v, err := l.view()
	if err != nil {
		return []string{clip("cannot read the queue: "+oneLine(err.Error(), longestReason), columns)}
	}
	return v.lines(columns, rows)
}

// view reads where the targets stand now.
func (l *live) view() (view, error) {
	summary, err := l.status()
	if err != nil {
		return view{}, err
	}
	running, err := summary.First(summary.Counts[model.Running], model.Running)
	if err != nil {
		return view{}, err
	}
	v := view{palette: l.palette, summary: summary, running: running, began: l.began, now: time.Now()}
	if !summary.Began.IsZero() {
		v.began = summary.Began
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	v.usual = l.pace.Usual()
	return v, nil
}
