package tui

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/model"
)

// Progress shows a controller's events, one plain line each, and on a terminal
// a live view below them. It is safe for concurrent use.
type Progress struct {
	mu      sync.Mutex
	out     io.Writer
	palette palette
	// live is nil without a terminal, and after Close.
	live *live
}

// NewProgress writes to out. status says where the targets stand at any moment.
func NewProgress(out io.Writer, status func() (model.Summary, error)) *Progress {
	p := &Progress{out: out, palette: paletteFor(out)}
	if isTerminal(out) && status != nil {
		p.live = startLive(&screen{terminal: out.(*os.File)}, p.palette, status)
	}
	return p
}

// Event reports a controller's event.
func (p *Progress) Event(event app.Event) {
	if event.Target != nil {
		p.Target(*event.Target)
	} else {
		p.Note(event.Note)
	}
}

// Target reports a target's new status.
func (p *Progress) Target(t model.Target) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.live != nil {
		// The view has a row for each running target.
		p.live.note(t)
		if t.Status == model.Running {
			return
		}
		// A result's long path would wrap here, and is left to the summary.
		if t.Status.Finished() {
			t.Result = ""
		}
	}
	p.line(p.palette.target(t))
}

// Note reports anything else.
func (p *Progress) Note(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.line(oneLine(text, longestReason))
}

// Close takes the live view away, and leaves the events.
func (p *Progress) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.live != nil {
		p.live.close()
		p.live = nil
	}
}

func (p *Progress) line(text string) {
	text = p.palette.paint(faint, time.Now().Format(time.TimeOnly)) + " " + text
	if p.live != nil {
		p.live.print(text)
	} else {
		fmt.Fprintln(p.out, text)
	}
}
