package ledger

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/lease"
)

// recheckEvery paces a held launch's look at the ledger.
const recheckEvery = 500 * time.Millisecond

// Applicant is a launch that wants to start.
type Applicant struct {
	Account, Run, Launch, Profile string
	// Since is when its turn first wanted to; the oldest applicant probes.
	Since time.Time
}

// Probe is the right to try a held profile. While it lasts, the others wait.
type Probe struct{ lock *lease.Lease }

// End gives up the right, after the probe's outcome is in the ledger. It may be
// called on nil.
func (p *Probe) End() {
	if p != nil {
		p.lock.Release()
	}
}

// Admit waits until the launch may be reserved, or returns an *model.Halt. The
// Probe is nil unless the launch is the one that tries a held profile.
func (l *Ledger) Admit(ctx context.Context, applicant Applicant) (*Probe, error) {
	var place *lease.Lease
	for {
		if err := l.Afford(ctx, applicant.Account, applicant.Run); err != nil {
			return nil, err
		}
		hold, held, err := l.holdOn(ctx, applicant.Profile)
		if err != nil || !held {
			return nil, err
		}
		if place == nil {
			slog.Debug("waiting for a hold", "launch", applicant.Launch, "profile", hold.Profile, "until", hold.Until)
			place, err = l.joinLine(ctx, applicant)
			if err != nil {
				return nil, err
			}
			defer leaveLine(place)
		}
		wait := recheckEvery
		if left := time.Until(hold.Until); left > 0 {
			account, err := l.Account(ctx, applicant.Account)
			if err != nil {
				return nil, err
			}
			if !account.WaitUntil.IsZero() && time.Now().After(account.WaitUntil) {
				return nil, model.Haltf(model.UsageLimit, "%s", hold)
			}
			wait = min(wait, left)
		} else if probe := l.tryProbe(ctx, hold, place); probe != nil {
			return probe, nil
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// tryProbe returns a Probe if place is first in line and no probe is under way.
func (l *Ledger) tryProbe(ctx context.Context, due Hold, place *lease.Lease) *Probe {
	if !firstInLine(place) {
		return nil
	}
	lock, err := lease.Try(l.probePath(due.Profile))
	if err != nil {
		return nil
	}
	// A probe that ended a moment ago may have renewed or lifted the hold.
	if hold, _, err := l.holdOn(ctx, due.Profile); err != nil || !hold.Renewed.Equal(due.Renewed) {
		lock.Release()
		return nil
	}
	slog.Debug("probing a held profile", "profile", due.Profile)
	return &Probe{lock}
}

// lineDir has a locked file for each held launch of a profile, named by age.
func (l *Ledger) lineDir(profile string) string {
	return filepath.Join(l.dir, "held", fmt.Sprintf("%.8x", sha256.Sum256([]byte(profile))))
}

func (l *Ledger) probePath(profile string) string { return l.lineDir(profile) + ".probe" }

func (l *Ledger) joinLine(ctx context.Context, applicant Applicant) (*lease.Lease, error) {
	dir := l.lineDir(applicant.Profile)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("wait for profile %s: %w", applicant.Profile, err)
	}
	name := fmt.Sprintf("%020d-%s", applicant.Since.UnixNano(), applicant.Launch)
	return lease.Wait(ctx, filepath.Join(dir, name))
}

func leaveLine(place *lease.Lease) {
	_ = os.Remove(place.File().Name())
	place.Release()
}

// firstInLine reports whether no living launch is ahead of place.
func firstInLine(place *lease.Lease) bool {
	dir := filepath.Dir(place.File().Name())
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); lease.Held(path) {
			return path == place.File().Name()
		}
	}
	return true
}
