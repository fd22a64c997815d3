package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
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
	// A launch that was under way when the hold began is not a probe that failed.
	if limit.Launched.After(h.Renewed) {
		h.Backoff = min(max(2*h.Backoff, firstBackoff), lastBackoff)
		h.Renewed = now
		h.Until = now.Add(h.Backoff)
		if limit.ResetAt.After(now) {
			h.Until = limit.ResetAt
		}
	} else if limit.ResetAt.After(h.Until) {
		h.Until = limit.ResetAt
	}
	h.Profile = limit.Profile
	h.Message = limit.Message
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
			err := tx.QueryRowContext(ctx,
				`SELECT ifnull(max(backoff), 0) FROM lifts WHERE profile = ? AND at > ?`,
				limit.Profile, nanos(now.Add(-relapseWithin))).Scan(&hold.Backoff)
			if err != nil {
				return fmt.Errorf("read the last lift of profile %s: %w", limit.Profile, err)
			}
		}
		hold = hold.after(limit, now)
		slog.Debug("holding a profile", "profile", hold.Profile, "until", hold.Until)
		return writeHold(ctx, tx, hold)
	})
}

func writeHold(ctx context.Context, tx *sql.Tx, hold Hold) error {
	return exec(ctx, tx, "store the hold on profile "+hold.Profile,
		`INSERT OR REPLACE INTO holds VALUES (?, ?, ?, ?, ?)`,
		hold.Profile, hold.Message, nanos(hold.Renewed), nanos(hold.Until), hold.Backoff)
}

// Lift ends the profile's hold because a launch got a reply. A launch from
// before the hold proves nothing, and lifts nothing.
func (l *Ledger) Lift(ctx context.Context, profile string, launched time.Time) error {
	if _, held, err := l.holdOn(ctx, profile); err != nil || !held {
		return err
	}
	slog.Debug("a held profile got a reply", "profile", profile, "launched", launched)
	return l.write(ctx, "lift hold", func(ctx context.Context, tx *sql.Tx) error {
		return exec(ctx, tx, "lift the hold on profile "+profile,
			`INSERT OR REPLACE INTO lifts SELECT profile, backoff, ?3 FROM holds
				WHERE profile = ?1 AND renewed < ?2;
			DELETE FROM holds WHERE profile = ?1 AND renewed < ?2`, profile, nanos(launched), nanos(time.Now()))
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
	holds, err := db.All(ctx, from, scanHold,
		`SELECT profile, message, renewed, until, backoff FROM holds ORDER BY profile`)
	if err != nil {
		return nil, fmt.Errorf("read the holds: %w", err)
	}
	return holds, nil
}

func scanHold(row db.Row) (Hold, error) {
	var hold Hold
	var renewed, until int64
	if err := row.Scan(&hold.Profile, &hold.Message, &renewed, &until, &hold.Backoff); err != nil {
		return Hold{}, err
	}
	hold.Renewed, hold.Until = time.Unix(0, renewed), time.Unix(0, until)
	return hold, nil
}

func find(holds []Hold, profile string) (Hold, bool) {
	if i := slices.IndexFunc(holds, func(hold Hold) bool { return hold.Profile == profile }); i >= 0 {
		return holds[i], true
	}
	return Hold{}, false
}
