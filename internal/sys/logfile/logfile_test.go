package logfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// growing is a log that is trimmed after every write.
type growing struct {
	t       *testing.T
	trimmer Trimmer
	written int64
}

func newGrowing(t *testing.T, keep func([]byte) bool) *growing {
	file, err := os.OpenFile(filepath.Join(t.TempDir(), "log"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	must(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return &growing{t: t, trimmer: Trimmer{File: file, Head: Head, Keep: keep}}
}

func (g *growing) write(text string) error {
	_, err := g.trimmer.File.WriteString(text)
	must(g.t, err)
	g.written += int64(len(text))
	return g.trimmer.Trim()
}

// finish checks the room that the log takes, and returns it as it reads before and after Compact.
func (g *growing) finish() string {
	g.t.Helper()
	file := g.trimmer.File
	info, err := file.Stat()
	must(g.t, err)
	if used := info.Sys().(*syscall.Stat_t).Blocks * 512; used > Head+Tail+2<<20 {
		g.t.Errorf("the log takes %d bytes", used)
	}
	live, err := io.ReadAll(NewReader(file, 0, info.Size()))
	must(g.t, err)
	must(g.t, Compact(file.Name(), Head))
	compact, err := os.ReadFile(file.Name())
	must(g.t, err)
	if !bytes.Equal(live, compact) || bytes.IndexByte(live, 0) >= 0 {
		g.t.Errorf("the log read as %d bytes, and as %d when compact, or has zeros", len(live), len(compact))
	}
	accounted := int64(len(live))
	for _, part := range bytes.Split(live, []byte("\n[drover: "))[1:] {
		marker := regexp.MustCompile(`^(\d+) bytes of this log are cut here\]\n`).FindSubmatch(part[:min(len(part), 80)])
		cut, err := strconv.ParseInt(string(marker[1]), 10, 64)
		must(g.t, err)
		accounted += cut - int64(len("\n[drover: ")+len(marker[0]))
	}
	if accounted != g.written {
		g.t.Errorf("the log accounts for %d bytes of %d", accounted, g.written)
	}
	return string(live)
}

func isKept(line []byte) bool { return bytes.HasPrefix(line, []byte(`{"keep"`)) }

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it writes a hundred megabytes or more")
	}
}

func TestHeadTailAndEventsOutlastAFlood(t *testing.T) {
	skipIfShort(t)
	random := rand.New(rand.NewPCG(1, 2))
	g := newGrowing(t, isKept)
	must(t, g.write("first\n"))
	var events []string
	for i := 0; g.written < 3*(Head+Tail); i++ {
		noise := []string{"retrying\n", `{"drop":1}` + "\n", `x{"keep":0}`}[random.IntN(3)]
		event := fmt.Sprintf(`{"keep":%d,"pad":"%s"}`, i, strings.Repeat("p", random.IntN(3*Block)))
		events = append(events, event)
		text := strings.Repeat(noise, random.IntN(300_000)) + "\n" + event + "\n"
		split := len(text) - random.IntN(len(event))
		must(t, g.write(text[:split]))
		must(t, g.write(text[split:]))
		if i == 40 { // the keeper dies, and another process takes over
			g.trimmer.progress = progress{}
		}
	}
	must(t, g.write("last"))
	log := g.finish()
	var found []string
	for line := range strings.Lines(log) {
		if isKept([]byte(line)) && strings.Contains(line, "pad") {
			found = append(found, strings.TrimSuffix(line, "\n"))
		}
	}
	if !slices.Equal(found, events) || !strings.HasPrefix(log, "first\n") || !strings.HasSuffix(log, "\nlast") {
		t.Errorf("%d of %d events are left, in %.10q ... %q", len(found), len(events), log, log[len(log)-10:])
	}
}

func TestAnEndlessLineIsCut(t *testing.T) {
	skipIfShort(t)
	for _, keep := range []func([]byte) bool{nil, isKept} {
		g := newGrowing(t, keep)
		must(t, g.write("{"))
		for g.written < MaxEvent+2*Tail {
			must(t, g.write(strings.Repeat("x", 8<<20)))
		}
		if log := g.finish(); strings.Count(log, "\n") != 2 {
			t.Errorf("the log has %d newlines", strings.Count(log, "\n"))
		}
	}
}

func TestAFloodOfEventsThatMustStayIsReported(t *testing.T) {
	skipIfShort(t)
	g := newGrowing(t, isKept)
	events := strings.Repeat(`{"keep":"`+strings.Repeat("p", 1000)+"\"}\n", 8<<10)
	var err error
	for err == nil && g.written < 2*maxMiddle {
		err = g.write(events)
	}
	if !errors.Is(err, ErrFlooded) || g.written < maxMiddle {
		t.Errorf("after %d bytes: %v", g.written, err)
	}
}
