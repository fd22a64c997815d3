package transcript

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/fnv"
	"io"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/sys/logfile"
)

// One look shares linesPerLook among the logs that have grown, so that a chatty one cannot crowd out the others.
// A log's share of bytes goes by its share of lines.
const (
	linesPerLook     = 6000
	leastLinesPerLog = 100
	mostLinesPerLog  = 2000
	bytesPerLine     = 1024
)

// Cursor is how far someone has followed some logs. Unlike a Reader it holds nothing open, and
// can be kept as JSON by a page that outlives its server. The empty one is at the start.
type Cursor map[string]Position

// Position is how far one log has been read. For a launch it says only whether its end has been told.
type Position struct {
	// Offset is the start of the first line that was not complete, and Size how much was there.
	Offset int64  `json:"o,omitempty"`
	Size   int64  `json:"s,omitempty"`
	Inode  uint64 `json:"i,omitempty"`
	Ended  bool   `json:"e,omitempty"`
}

// Passage is some lines of one log, or drover's word about it.
type Passage struct {
	// Log tells the logs apart. It is empty for drover's word.
	Log    string   `json:"log,omitempty"`
	Role   string   `json:"role,omitempty"`
	Stream string   `json:"stream"`
	Lines  []string `json:"lines"`
	// Open says that the last line is incomplete. The first line of the log's next passage replaces it.
	Open bool `json:"open,omitempty"`

	at time.Time
}

// grownLog is a log with something new in it.
type grownLog struct {
	key, path, stream string
	launch            job.Launch
	// over says that no more will come.
	over bool
	info os.FileInfo
}

// Advance returns what is new, in time order, and moves the cursor past it. It reads no more than
// the end of what is new. Lines carry no time, so a passage is placed by when its log was last written.
func (c Cursor) Advance(launches []job.Launch, ownLog string, last bool) ([]Passage, error) {
	var openings, endings []Passage
	var logs []grownLog
	for _, l := range launches {
		// The paths of a fleet's logs last only as long as the process that copied them.
		key := shortKey(l.ID + l.Started.UTC().String())
		position, announced := c[key]
		if position.Ended {
			continue
		}
		if !announced {
			openings = append(openings, remark(l.Role, l.Started, "started"+attemptAndTurn(l)))
		}
		over := l.State != string(launch.Alive)
		logs = append(logs,
			grownLog{key: key + "o", path: l.Stdout, stream: Stdout, launch: l, over: over},
			grownLog{key: key + "e", path: l.Stderr, stream: Stderr, launch: l, over: over})
		c[key] = Position{Ended: over}
		if over {
			endings = append(endings, remark(l.Role, cmp.Or(l.Ended, time.Now()), Ending(l)))
		}
	}
	logs = append(logs, grownLog{key: shortKey(ownLog), path: ownLog, stream: Drover, over: last})
	middle, err := c.readAll(logs)
	if err != nil {
		return nil, err
	}
	passages := slices.Concat(openings, middle, endings)
	slices.SortStableFunc(passages, func(a, b Passage) int { return a.at.Compare(b.at) })
	return passages, nil
}

func (c Cursor) readAll(logs []grownLog) (passages []Passage, _ error) {
	var grown []grownLog
	for _, log := range logs {
		info, err := os.Stat(log.path)
		if err != nil {
			continue // it is not made yet, or has been cleaned
		}
		log.info = info
		position := c[log.key]
		if info.Size() != position.Size || log.over && position.Offset < position.Size {
			grown = append(grown, log)
		}
	}
	for _, log := range grown {
		read, err := c.read(log, min(max(linesPerLook/len(grown), leastLinesPerLog), mostLinesPerLog))
		if err != nil {
			return nil, err
		}
		passages = append(passages, read...)
	}
	// An ended launch is not looked at again, so the cursor stays short.
	for _, log := range logs {
		if log.over && log.stream != Drover {
			delete(c, log.key)
		}
	}
	return passages, nil
}

// read returns the last of a log's new lines, and says so if there were more.
func (c Cursor) read(log grownLog, mostLines int) ([]Passage, error) {
	position, size := c[log.key], log.info.Size()
	inode := log.info.Sys().(*syscall.Stat_t).Ino
	note := ""
	// Compacting replaces a long log with a file in which the offsets past its head differ.
	if size < position.Size || position.Offset > logfile.Head && inode != position.Inode {
		position.Offset = 0
		note = "[the log was rewritten, and its end is shown anew]"
	}
	from := max(position.Offset, size-int64(mostLines)*bytesPerLine)
	data, err := readRange(log.path, from, size)
	if err != nil {
		return nil, err
	}
	skipped := from > position.Offset
	if _, rest, found := bytes.Cut(data, []byte("\n")); skipped && found {
		data = rest
	}
	whole := len(data)
	if !log.over {
		whole = bytes.LastIndexByte(data, '\n') + 1
	}
	complete, partial := data[:whole], data[whole:]
	c[log.key] = Position{Offset: max(from, size-int64(len(partial))), Size: size, Inode: inode}

	passage := Passage{Log: log.key, Role: log.launch.Role, Stream: log.stream, at: log.writtenAt()}
	passage.Lines = log.describe(complete)
	// A progress bar never ends its line. Half an event says nothing.
	if len(partial) > 0 && partial[0] != '{' {
		passage.Lines = append(passage.Lines, string(partial))
		passage.Open = true
	}
	if extra := len(passage.Lines) - mostLines; extra > 0 {
		passage.Lines = passage.Lines[extra:]
		skipped = true
	}
	if skipped {
		note = cmp.Or(note, "[lines are left out here; drover logs has them]")
	}
	var passages []Passage
	if note != "" {
		passages = append(passages, remark(passage.Role, passage.at, note))
	}
	if len(passage.Lines) > 0 {
		passages = append(passages, passage)
	}
	return passages, nil
}

// describe splits text into lines, and puts an agent's events into words.
func (g grownLog) describe(text []byte) (lines []string) {
	harnessName := ""
	if g.stream == Stdout {
		harnessName = g.launch.Harness
	}
	say := describer(harnessName, func(line string) { lines = append(lines, line) })
	for line := range bytes.Lines(text) {
		say(bytes.TrimSuffix(line, []byte("\n")))
	}
	return lines
}

// writtenAt stays within the launch's life, since masking, compacting and copying all come later.
func (g grownLog) writtenAt() time.Time {
	at := g.info.ModTime()
	switch {
	case at.Before(g.launch.Started):
		return g.launch.Started
	case !g.launch.Ended.IsZero() && at.After(g.launch.Ended):
		return g.launch.Ended
	}
	return at
}

func readRange(path string, from, to int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("open a log: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(logfile.NewReader(file, from, to))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return data, nil
}

func remark(role string, at time.Time, text string) Passage {
	return Passage{Role: role, Stream: Drover, Lines: []string{text}, at: at}
}

func shortKey(text string) string {
	hash := fnv.New64a()
	_, _ = io.WriteString(hash, text) // a hash takes everything
	return strconv.FormatUint(hash.Sum64(), 36)
}
