package fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
)

// After a server restart every host looks unreachable until it has reconnected, and
// giving up on one then would pay for its runs twice. The server does not say when it
// started, so a command that gives up on a host first watches it for itself.
const (
	// reconnectTime is more than a worker needs: its connection and its polls each back off for 10 s at most.
	reconnectTime = 30 * time.Second
	// longestLook is how long a look at the server may take. A slower one may hide a restart.
	longestLook = 10 * time.Second
)

// uptime measures how long the server has answered without a break.
type uptime struct {
	since, lastLook time.Time
	outages         int64
}

// look takes in an answer from the server, and the number of outages seen until then.
func (u *uptime) look(now time.Time, outages int64) time.Duration {
	if u.since.IsZero() || outages != u.outages || now.Sub(u.lastLook) > longestLook {
		u.since = now
	}
	u.lastLook = now
	u.outages = outages
	return now.Sub(u.since)
}

// awaitSilentHosts gives the unreachable hosts of some records time to reconnect. It returns
// the records that may still be acknowledged, and a refusal for each whose host is back.
func (f *Fleet) awaitSilentHosts(
	ctx context.Context, records []workflows.Record,
) (due []workflows.Record, refusals []error, err error) {
	// A host that is back answers for all its targets at about the same time, so one of each is watched.
	watched := map[string]workflows.Record{}
	for _, r := range records {
		if r.Unreachable {
			watched[r.Host] = r
		}
	}
	if len(watched) == 0 {
		return records, nil, nil
	}
	f.note("giving the unreachable hosts %s to reconnect, in case the server has just restarted", reconnectTime)
	silent, err := f.stillSilent(ctx, watched)
	if err != nil {
		return nil, nil, err
	}
	for _, r := range records {
		if _, gone := silent[r.Host]; gone || !r.Unreachable {
			due = append(due, r)
			continue
		}
		refusals = append(refusals, fmt.Errorf("%s: its host %s answers again and keeps the run; see %s",
			r.Target.Identity, r.Host, f.options.Program.Mention("status")))
	}
	return due, refusals, nil
}

// stillSilent watches a record of each host until the server has been up for
// reconnectTime, and returns those whose hosts have not answered.
func (f *Fleet) stillSilent(
	ctx context.Context, watched map[string]workflows.Record,
) (map[string]workflows.Record, error) {
	var up uptime
	for {
		records := slices.Collect(maps.Values(watched))
		err := each(ctx, records, func(ctx context.Context, r workflows.Record) error { return f.refresh(ctx, r.Key()) })
		if err != nil {
			return nil, err
		}
		maps.DeleteFunc(watched, func(_ string, was workflows.Record) bool {
			now, _ := f.known(was.Key())
			return now.ID == was.ID && !now.Unreachable
		})
		upFor := up.look(time.Now(), f.cluster.Outages())
		if len(watched) == 0 || upFor >= reconnectTime {
			return watched, nil
		}
		if err := sleep(ctx, time.Second); err != nil {
			return nil, err
		}
	}
}
