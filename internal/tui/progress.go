package tui

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/drover-cli/drover/internal/outcome"
)

// Progress shows a controller's events, one plain line each. It is safe for concurrent use.
type Progress struct {
	mu      sync.Mutex
	out     io.Writer
	palette palette
}

// NewProgress writes to out. status says where the targets stand at any moment.
func NewProgress(out io.Writer, _ func() (outcome.Summary, error)) *Progress {
	return &Progress{out: out, palette: paletteFor(out)}
}

// Target reports a target's new standing.
func (p *Progress) Target(t outcome.Target) { p.line(p.palette.target(t)) }

// Note reports anything else.
func (p *Progress) Note(text string) { p.line(oneLine(text, longestReason)) }

// Close ends the display.
func (p *Progress) Close() {}

func (p *Progress) line(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintln(p.out, p.palette.paint(faint, time.Now().Format(time.TimeOnly)), text)
}
