package launch

import (
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/sys/logfile"
)

func TestWhenASilentWorkerIsEnded(t *testing.T) {
	spoke := observation{worked: time.Hour, printed: 1}
	for name, c := range map[string]struct {
		stall time.Duration
		now   observation
		want  End
	}{
		"no bound":       {0, observation{worked: 99 * time.Hour, printed: 1}, ""},
		"within bounds":  {time.Hour, observation{worked: 2*time.Hour - 1, printed: 1}, ""},
		"stalled":        {time.Hour, observation{worked: 2 * time.Hour, printed: 1}, Stalled},
		"printed more":   {time.Hour, observation{worked: 3 * time.Hour, printed: 2}, ""},
		"about to exit":  {0, observation{worked: time.Hour + lingerGrace - 1, printed: 1, final: true}, ""},
		"does not exit":  {0, observation{worked: time.Hour + lingerGrace, printed: 1, final: true}, Lingered},
		"an answer wins": {time.Hour, observation{worked: 3 * time.Hour, printed: 1, final: true}, Lingered},
		"has no driver":  {0, observation{worked: time.Hour, printed: 2, stranded: true}, Suspended},
	} {
		watch := silenceWatch{stall: c.stall}
		if got := watch.verdict(spoke); got != "" {
			t.Errorf("%s: %s while it prints", name, got)
		}
		if got := watch.verdict(c.now); got != c.want {
			t.Errorf("%s: verdict %q, want %q", name, got, c.want)
		}
	}
}

func TestWhatAFullDiskPutsInDoubt(t *testing.T) {
	for name, c := range map[string]struct {
		harness        string
		reply, printed int64
		code           int
		want           bool
	}{
		"a plain program":            {want: true},
		"a failure":                  {harness: "any", code: 1, want: true},
		"a log of events":            {harness: "any", printed: logfile.Block},
		"a reply that ends anywhere": {harness: "any", reply: 1, printed: logfile.Block + 1},
		"a reply that fills a block": {harness: "any", reply: 1, printed: logfile.Block, want: true},
	} {
		k := keeper{reservation: Reservation{Label: Label{Harness: c.harness}, StdoutData: c.reply}, logs: &logs{}}
		k.logs.printed.Store(c.printed)
		if got := k.mayHaveLostAWrite(Settlement{ExitCode: c.code}); got != c.want {
			t.Errorf("%s: in doubt is %t", name, got)
		}
	}
}
