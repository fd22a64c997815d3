package evidence

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/sys/logfile"
	"github.com/drover-cli/drover/internal/sys/state"
)

// link is a client and a host with one run. It keeps what passes between them.
type link struct {
	*Client
	t      *testing.T
	folder job.Job
	passed [][]byte
}

func newLink(t *testing.T) *link {
	host := Host{State: state.Dir(t.TempDir()), Secret: "ours"}
	l := &link{t: t, folder: job.At(host.State, "run")}
	l.must(os.MkdirAll(string(l.folder), 0o700))
	l.Client = &Client{Secret: "ours", Transport: func(ctx context.Context, _ string, request []byte) ([]byte, error) {
		answer, err := host.Answer(ctx, request)
		l.passed = append(l.passed, request, answer)
		return answer, err
	}}
	t.Cleanup(l.Close)
	return l
}

func (l *link) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *link) writeAt(offset int64, text string) {
	log, err := os.OpenFile(l.folder.Scope().LogPath(), os.O_WRONLY|os.O_CREATE, 0o600)
	l.must(err)
	defer log.Close()
	_, err = log.WriteAt([]byte(text), offset)
	l.must(err)
}

func (l *link) read() string {
	logs, err := l.Logs(l.t.Context(), "host", "run")
	l.must(err)
	text, err := os.ReadFile(logs.Own)
	l.must(err)
	return string(text)
}

func TestALogArrivesWholeInSmallSealedPieces(t *testing.T) {
	l := newLink(t)
	text := strings.Repeat("private words\n", 200_000)
	l.writeAt(0, text)
	if l.read() != text {
		t.Fatal("the copy differs")
	}
	for _, message := range l.passed {
		readable := bytes.Contains(message, []byte(`"Run":"run"`)) || bytes.Contains(message, []byte(`{"Data":"`))
		if len(message) > 512<<10 || readable {
			t.Fatalf("a message has %d bytes: %.40q", len(message), message)
		}
	}
	l.passed = nil
	l.writeAt(int64(len(text)), "more\n")
	if l.read() != text+"more\n" || len(l.passed) != 4 {
		t.Fatalf("the copy differs, or took %d messages to extend", len(l.passed))
	}
}

func TestTheCutMiddleOfALogTakesOneRequest(t *testing.T) {
	l := newLink(t)
	const end = 8 << 30
	l.writeAt(end, "the end\n")
	listing, err := l.List(t.Context(), "host", "run")
	l.must(err)
	chunk, err := l.ask(t.Context(), "host", request{Run: "run", Log: &listing.Logs[0], Offset: logfile.Head})
	l.must(err)
	if !bytes.Contains(chunk.Data, []byte("are cut here")) || !bytes.HasSuffix(chunk.Data, []byte("the end\n")) {
		t.Fatalf("got %.200q", chunk.Data)
	}
}

func TestAHostHandsOutOnlyLogsAndOnlyToItsFleet(t *testing.T) {
	l := newLink(t)
	log := l.folder.Scope().LogPath()
	outside := filepath.Join(filepath.Dir(string(l.folder)), filepath.Base(log))
	for _, path := range []string{l.folder.OrderPath(), outside} {
		l.must(os.WriteFile(path, []byte("{}"), 0o600))
		if _, err := l.ask(t.Context(), "host", request{Run: "run", Log: &logFile{Path: path, Size: 2}}); err == nil {
			t.Errorf("%s was opened", path)
		}
	}
	for _, run := range []string{"../run", ".", ""} {
		if _, err := l.List(t.Context(), "host", run); err == nil {
			t.Errorf("%q was taken for a run", run)
		}
	}
	l.Secret = "theirs"
	if _, err := l.List(t.Context(), "host", "run"); err == nil {
		t.Error("another fleet's clone was answered")
	}
}

func TestALongInspectionKeepsItsLatestLaunches(t *testing.T) {
	var listing Listing
	for i := range 1000 {
		listing.Inspection.Launches = append(listing.Inspection.Launches,
			job.Launch{Attempt: i, Message: strings.Repeat("m", 3000)})
	}
	listing.shorten()
	kept := listing.Inspection.Launches
	if len(kept) != 250 || listing.Omitted != 750 || kept[249].Attempt != 999 {
		t.Fatalf("%d launches are kept and %d omitted", len(kept), listing.Omitted)
	}
}
