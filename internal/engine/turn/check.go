package turn

import (
	"fmt"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// Check lists the ways in which launches, oldest first, break the rules that
// keep work from being repeated or lost.
func Check(traces []Trace) (problems []string) {
	report := func(t Trace, problem string) {
		problems = append(problems, fmt.Sprint("launch ", t.Launch, " ", problem))
	}
	last := map[Folder]Trace{}
	living := launch.Living()
	for _, trace := range traces {
		if before, ok := last[trace.Folder()]; ok {
			switch sameTurn := before.Reservation.Turn == trace.Reservation.Turn; {
			case before.State == launch.Unsettled:
				report(trace, "followed an unsettled launch that nobody acknowledged")
			case sameTurn && before.final() && before.Reservation.Excused == trace.Reservation.Excused:
				report(trace, "repeated a launch that had finished")
			}
		}
		last[trace.Folder()] = trace
		if trace.State != launch.Settled {
			continue
		}
		if !durable.Exists(trace.Launch.Output()) {
			report(trace, "is settled, and its output is missing")
		}
		if alive := living[trace.Launch.ID()]; len(alive) > 0 {
			report(trace, "is settled, and its processes live on; end them with: "+launch.KillCommand(alive))
		}
	}
	return problems
}

// final reports whether nothing may follow the launch in its turn.
func (t Trace) final() bool {
	if t.Reservation.Harness == "" {
		return exitedByItself(t.Settlement) && !discarded(t.Launch)
	}
	if t.Settlement.End != launch.Exited || t.Settlement.DiskFull {
		return t.Settlement.End == launch.Adopted
	}
	return t.Verdict.Class == harness.Answered || t.Verdict.Class == harness.Spent
}
