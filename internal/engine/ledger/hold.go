package ledger

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/db"
)

// Without a reset time, the wait before each probe doubles between these bounds.
const (
	firstBackoff = time.Second
	lastBackoff  = 15 * time.Minute
)

// relapseWithin is how soon after a lift a new limit counts as the same one, so
// that the waits go on doubling.
const relapseWithin = time.Minute

// Hold bars launches on a profile that has met its usage limit. At Until the
// oldest held launch probes.
type Hold struct {
	model.Hold
	// Renewed is when a launch last met the limit.
	Renewed time.Time `json:"Renewed"`
	// Backoff is the last wait that was chosen without a reset time.
	Backoff time.Duration `json:"Backoff"`
}

// Limit is one launch's meeting with a usage limit.
type Limit struct {
	Profile, Message string
	// ResetAt is zero if the provider did not say.
	ResetAt time.Time
	// Launched is when the launch was reserved.
	Launched time.Time
}

// after is the hold that follows from meeting a limit under this one, which may be zero.
func (h Hold) after(limit Limit, now time.Time) Hold {
	// A launch that was under way when the hold began is no failed probe.
	if limit.Launched.After(h.Renewed) {
		h.Backoff = min(max(2*h.Backoff, firstBackoff), lastBackoff)
		h.Renewed, h.Until = now, now.Add(h.Backoff)
		if limit.ResetAt.After(now) {
			h.Until = limit.ResetAt
		}
	} else if limit.ResetAt.After(h.Until) {
		h.Until = limit.ResetAt
	}
	h.Profile, h.Message = limit.Profile, limit.Message
	return h
}

// Hold begins or renews the hold on a profile.
func (l *Ledger) Hold(ctx context.Context, limit Limit) error {
	return l.write(ctx, "hold", func(ctx context.Context, tx *sql.Tx) error {
		holds, err := readHolds(ctx, tx)
		if err != nil {
			return err
		}
		now := time.Now()
		hold, held := find(holds, limit.Profile)
		if !held {
			err := tx.QueryRowContext(ctx, `SELECT ifnull(max(backoff), 0) FROM lifts WHERE profile = ? AND at > ?`,
				limit.Profile, nanos(now.Add(-relapseWithin))).Scan(&hold.Backoff)
			if err != nil {
				return err
			}
		}
		return writeHold(ctx, tx, hold.after(limit, now))
	})
}

func writeHold(ctx context.Context, tx *sql.Tx, hold Hold) error {
	_, err := tx.ExecContext(ctx, `INSERT OR REPLACE INTO holds VALUES (?, ?, ?, ?, ?)`,
		hold.Profile, hold.Message, nanos(hold.Renewed), nanos(hold.Until), hold.Backoff)
	return err
}

// Lift ends the profile's hold because a launch got a reply. A launch from
// before the hold proves nothing, and lifts nothing.
func (l *Ledger) Lift(ctx context.Context, profile string, launched time.Time) error {
	if _, held, err := l.holdOn(ctx, profile); err != nil || !held {
		return err
	}
	return l.write(ctx, "lift hold", func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT OR REPLACE INTO lifts SELECT profile, backoff, ?3 FROM holds WHERE profile = ?1 AND renewed < ?2;
			DELETE FROM holds WHERE profile = ?1 AND renewed < ?2`, profile, nanos(launched), nanos(time.Now()))
		return err
	})
}

// Holds lists the holds in force.
func (l *Ledger) Holds(ctx context.Context) (holds []Hold, err error) {
	err = l.read(ctx, func(database *sql.DB) error {
		holds, err = readHolds(ctx, database)
		return err
	})
	return holds, err
}

func (l *Ledger) holdOn(ctx context.Context, profile string) (Hold, bool, error) {
	holds, err := l.Holds(ctx)
	hold, held := find(holds, profile)
	return hold, held, err
}

func readHolds(ctx context.Context, from db.Querier) ([]Hold, error) {
	return db.All(ctx, from, func(row db.Row) (hold Hold, err error) {
		var renewed, until int64
		err = row.Scan(&hold.Profile, &hold.Message, &renewed, &until, &hold.Backoff)
		hold.Renewed, hold.Until = time.Unix(0, renewed), time.Unix(0, until)
		return hold, err
	}, `SELECT profile, message, renewed, until, backoff FROM holds ORDER BY profile`)
}

func find(holds []Hold, profile string) (Hold, bool) {
	if i := slices.IndexFunc(holds, func(hold Hold) bool { return hold.Profile == profile }); i >= 0 {
		return holds[i], true
	}
	return Hold{}, false
}
