package logfile

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/drover-cli/drover/internal/sys/host"
)

const (
	// MaxEvent is how much of one line is read as an event.
	MaxEvent = 64 << 20
	// TrimEvery paces trimming. A log passes its bound by what is written in between.
	TrimEvery = 50 * time.Millisecond

	// Block is the unit in which file systems give and free space.
	Block = 4096

	chunk = 1 << 20
	// maxMiddle bounds what stays between head and tail.
	maxMiddle = 128 << 20
	// maxLead is how far a writer may draw ahead of the search for events in one Trim.
	maxLead = 512 << 20
)

// ErrFlooded means that a log cannot be bounded without losing events.
var ErrFlooded = errors.New("the log grows past what can be cut")

// Trimmer cuts the middle out of one growing log. File and Head must be set.
type Trimmer struct {
	// File is open for writing, and also for reading if there is a Keep.
	File *os.File
	// Head is how much of the start stays, no less than the package's Head.
	Head int64
	// Keep, if set, is given in order each line that starts with a brace, and says whether it must stay.
	// It is not asked again about a line that it has just turned down.
	Keep func(line []byte) bool
	// BeforeCut, if set, is told each end of a range that is about to be cut.
	BeforeCut func(offset int64)

	progress
}

// progress is how far a Trimmer has come.
type progress struct {
	size, scanned int64
	// decided is the offset below which all is cut or kept, and middle how much past the head is kept.
	decided, middle int64
	// spared are the kept lines beyond decided, in whole blocks.
	spared []span
	// midLine says that the last byte scanned was no newline.
	midLine bool
	// event is the line under way, if it starts with a brace, and eventStart its offset.
	event      []byte
	eventStart int64
	// dropped is the last event that need not stay. A flood mostly repeats one.
	dropped []byte
	buffer  []byte
}

type span struct{ from, to int64 }

// Size is the log's size at the last Trim, counting what is cut.
func (t *Trimmer) Size() int64 { return t.size }

// Trim cuts what the log has gained since the last call.
func (t *Trimmer) Trim() error {
	info, err := t.File.Stat()
	if err != nil {
		return fmt.Errorf("trim a log: %w", err)
	}
	if info.Size() < t.size {
		t.progress = progress{} // a shell's > /dev/stderr has emptied it
	}
	t.size = info.Size()
	t.decided = max(t.decided, t.Head)
	if t.Keep == nil {
		return t.cutBefore(t.size - Tail)
	}
	began := t.scanned
	for t.scanned < t.size {
		if err := t.scanChunk(); err != nil {
			return err
		}
		limit := min(t.scanned, t.size-Tail)
		if len(t.event) > 0 {
			limit = min(limit, t.eventStart-1)
		}
		if err := t.cutBefore(limit); err != nil {
			return err
		}
		if t.writerLead(began) > maxLead {
			return ErrFlooded
		}
	}
	return nil
}

// writerLead is how much more has been written than scanned since this Trim began to scan at an offset.
func (t *Trimmer) writerLead(began int64) int64 {
	info, err := t.File.Stat()
	if err != nil {
		return 0
	}
	written := info.Size() - t.size
	return written - (t.scanned - began)
}

func (t *Trimmer) scanChunk() error {
	if data := dataFrom(t.File, t.scanned, t.size); data > t.scanned {
		// An earlier trimmer has cut here.
		t.scanned = data
		t.event = t.event[:0]
		t.midLine = true
		return nil
	}
	if t.buffer == nil {
		t.buffer = make([]byte, chunk)
	}
	n, err := t.File.ReadAt(t.buffer[:min(chunk, t.size-t.scanned)], t.scanned)
	if n == 0 {
		return fmt.Errorf("read a log: %w", err)
	}
	for rest := t.buffer[:n]; len(rest) > 0; {
		taken := t.scan(rest)
		t.midLine = rest[taken-1] != '\n'
		t.scanned += int64(taken)
		rest = rest[taken:]
	}
	return nil
}

// scan takes in the start of data, and returns how much that was.
func (t *Trimmer) scan(data []byte) int {
	if len(t.event) == 0 {
		if t.midLine || data[0] != '{' {
			// Going from brace to brace is much faster than from line to line.
			if brace := bytes.IndexByte(data[1:], '{'); brace >= 0 {
				return brace + 1
			}
			return len(data)
		}
		t.eventStart = t.scanned
	}
	data = data[:min(len(data), MaxEvent-len(t.event))]
	newline := bytes.IndexByte(data, '\n')
	if newline >= 0 {
		data = data[:newline+1]
	}
	t.event = append(t.event, data...)
	if newline >= 0 || len(t.event) == MaxEvent {
		t.endEvent()
	}
	return len(data)
}

func (t *Trimmer) endEvent() {
	event := t.event
	t.event = t.event[:0]
	if bytes.Equal(event, t.dropped) {
		return
	}
	if !t.Keep(event) {
		// A long line is not worth a copy, and what is left of it matches no event.
		t.dropped = append(t.dropped[:0], event[:min(len(event), Block)]...)
		return
	}
	t.dropped = t.dropped[:0]
	// The newline before it stays too.
	kept := span{from: roundDown(t.eventStart - 1), to: roundDown(t.eventStart + int64(len(event)) + Block - 1)}
	if last := len(t.spared) - 1; last >= 0 && t.spared[last].to >= kept.from {
		t.spared[last].to = kept.to
	} else if kept.to > t.decided {
		t.spared = append(t.spared, kept)
	}
}

func roundDown(offset int64) int64 { return offset - offset%Block }

// cutBefore cuts all that is undecided below limit, except for what is spared.
func (t *Trimmer) cutBefore(limit int64) error {
	limit = roundDown(limit)
	for t.decided < limit {
		next := span{from: limit, to: limit}
		if len(t.spared) > 0 && t.spared[0].from < limit {
			next = t.spared[0]
		}
		if err := t.punch(next.from); err != nil {
			if limit-t.decided > maxMiddle {
				return fmt.Errorf("%w: %w", ErrFlooded, err)
			}
			return nil // it is tried again, since the cause may pass
		}
		reached := max(t.decided, min(next.to, limit))
		t.middle += reached - t.decided
		t.decided = reached
		if len(t.spared) > 0 && t.spared[0].to <= reached {
			t.spared = t.spared[1:]
		}
	}
	if t.middle > maxMiddle {
		return ErrFlooded
	}
	return nil
}

func (t *Trimmer) punch(to int64) error {
	if to <= t.decided {
		return nil
	}
	if t.BeforeCut != nil {
		t.BeforeCut(t.decided)
		t.BeforeCut(to)
	}
	if err := host.PunchHole(t.File, t.decided, to); err != nil {
		return err
	}
	t.decided = to
	return nil
}

// Bound trims a log of drover's own until stop is called.
func Bound(file *os.File) (stop func()) {
	trimmer := Trimmer{File: file, Head: Head}
	stopped := make(chan struct{})
	var trimming sync.WaitGroup
	trimming.Go(func() {
		// Errors are ignored: a log that cannot be trimmed is no reason to end drover's work.
		defer func() { _ = trimmer.Trim() }()
		tick := time.Tick(TrimEvery)
		for {
			select {
			case <-stopped:
				return
			case <-tick:
				_ = trimmer.Trim()
			}
		}
	})
	return func() {
		close(stopped)
		trimming.Wait()
	}
}
