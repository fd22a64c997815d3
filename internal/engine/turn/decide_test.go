package turn

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/model"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type end = launch.Settlement

// brief is a decision's action, or the code of its halt.
func brief(d decision) string {
	if d.action == halt {
		return string(d.halt.Code)
	}
	return string(d.action)
}

func TestAfterLaunch(t *testing.T) {
	for name, c := range map[string]struct {
		end   end
		class harness.Class
		grant int
		want  any
	}{
		"an answer":                      {end{End: launch.Exited}, harness.Answered, 0, accept},
		"an answer before a cancel":      {end{End: launch.Cancelled}, harness.Answered, 0, accept},
		"an answer before the timeout":   {end{End: launch.TimedOut}, harness.Answered, 0, accept},
		"an answer on a full disk":       {end{End: launch.Exited, DiskFull: true}, harness.Answered, 0, backOff},
		"an abandoned answer":            {end{End: launch.Abandoned}, harness.Answered, 0, relaunch},
		"a shutdown after the last word": {end{End: launch.Suspended}, harness.Answered, 0, accept},
		"a suspension":                   {end{End: launch.Suspended}, harness.Spent, 0, relaunch},
		"a cancel":                       {end{End: launch.Cancelled}, harness.Spent, 0, model.Cancelled},
		"a cancel, retried":              {end{End: launch.Cancelled}, harness.Spent, 1, relaunch},
		"no such program":                {end{End: launch.Unstartable}, harness.Spent, 0, model.Unstartable},
		"a usage limit":                  {end{End: launch.Exited}, harness.Limited, 0, relaunch},
		"a rejected login":               {end{End: launch.Exited}, harness.Rejected, 0, model.LoginRejected},
		"a rejected login, retried":      {end{End: launch.Exited}, harness.Rejected, 1, relaunch},
		"a timeout":                      {end{End: launch.TimedOut}, harness.Transient, 0, fail},
		"a stall":                        {end{End: launch.Stalled}, harness.Spent, 0, backOff},
		"a passing fault":                {end{End: launch.Exited}, harness.Transient, 0, backOff},
		"a failure on a full disk":       {end{ExitCode: 1, DiskFull: true}, harness.Spent, 0, backOff},
		"a failure stands after a retry": {end{End: launch.Exited}, harness.Spent, 1, fail},
	} {
		got := brief(afterLaunch(launch.Record{Settlement: c.end}, harness.Report{Class: c.class}, c.grant, "p"))
		if got != fmt.Sprint(c.want) {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestAfterProgram(t *testing.T) {
	for name, c := range map[string]struct {
		end       end
		grant     int
		discarded bool
		want      any
	}{
		"its own exit code":           {end{End: launch.Exited, ExitCode: 129}, 1, false, accept},
		"a kill that a shell reports": {end{End: launch.Exited, ExitCode: 137}, 0, false, fail},
		"a kill, retried":             {end{End: launch.Exited, ExitCode: 137}, 1, false, relaunch},
		"a discarded exit":            {end{End: launch.Exited}, 0, true, accept},
		"a discarded exit, retried":   {end{End: launch.Exited}, 1, true, relaunch},
		"a full disk":                 {end{End: launch.Exited, DiskFull: true}, 0, false, relaunch},
		"a timeout":                   {end{End: launch.TimedOut}, 0, false, model.AttemptsSpent},
		"a cancel":                    {end{End: launch.Cancelled}, 0, false, model.Cancelled},
	} {
		got := brief(afterProgram("p", launch.Record{Settlement: c.end}, c.grant, c.discarded))
		if got != fmt.Sprint(c.want) {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestRelaunchesAreBounded(t *testing.T) {
	for _, c := range []struct {
		weight, excused, launches int
		lastWait                  time.Duration
	}{{1, 0, 6, 16 * time.Second}, {stallWeight, 0, 3, 4 * time.Second}, {1, 1, 12, 16 * time.Second}} {
		r := retries{excused: c.excused}
		ended := time.Now()
		launches := 1
		var wait time.Duration
		for ; launches < 100; launches++ {
			next := r.limit(decision{action: backOff, weight: c.weight}, ended)
			if next.action == fail {
				break
			}
			wait = r.notBefore.Sub(ended)
		}
		if launches != c.launches || wait != c.lastWait {
			t.Errorf("%+v: %d launches, the last after %s", c, launches, wait)
		}
	}
}

func TestHowManyLaunchesAProvidersErrorGets(t *testing.T) {
	const unbounded = 100
	for name, c := range map[string]struct {
		report   harness.Report
		launches int
		final    bool
	}{
		"an overload":            {harness.Report{Cause: harness.Overloaded, Replied: true}, unbounded, false},
		"a rate limit":           {harness.Report{Cause: harness.RateLimited}, unbounded, false},
		"a server error":         {harness.Report{Cause: harness.Unavailable}, unbounded, false},
		"one that is billed":     {harness.Report{Cause: harness.Unavailable, Replied: true}, 6, false},
		"one that no other gets": {harness.Report{Cause: harness.FailsAlone}, 6, true},
		"an unknown error":       {harness.Report{Cause: harness.Unknown}, 2, true},
		"a refusal":              {harness.Report{Cause: harness.Refused, Class: harness.Spent}, 1, true},
	} {
		c.report.Class = cmp.Or(c.report.Class, harness.Transient)
		var r retries
		var next decision
		launches := 0
		for next.action != fail && launches < unbounded {
			launches++
			next = r.limit(afterLaunch(launch.Record{Settlement: end{End: launch.Exited}}, c.report, 0, "p"), time.Now())
		}
		if launches != c.launches || next.final != c.final {
			t.Errorf("%s: %d launches, and then %+v", name, launches, next)
		}
	}
}
