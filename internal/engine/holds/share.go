package holds

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/drover-cli/drover/internal/engine/ledger"
	"github.com/drover-cli/drover/internal/sys/lease"
)

// Swap replaces a hold, unless a launch has changed it since it was old. Either may be zero.
func (s Store) Swap(ctx context.Context, old, next Hold) (swapped bool, _ error) {
	key := cmp.Or(next.Key, old.Key)
	if key == "" {
		return s.ledger.SwapProfileHold(ctx, old.ofProfile(), next.ofProfile())
	}
	err := s.update(key, func(r *record) bool {
		_, concerned := r.Profiles[s.name()]
		unseen := r.held() && !concerned
		switch {
		case unseen && r.Hold.Renewed.After(next.Renewed):
			// Another workspace of this user knows better. From now on List has its hold.
			s.concern(r, cmp.Or(next.Profile, old.Profile))
			return true
		case r.held() && !unseen && !r.Hold.Same(old), !r.held() && old.Key != "":
			return false
		case next.Key == "":
			r.Lifted = time.Now()
		default:
			r.Hold = next
			r.Lifted = time.Time{}
			s.concern(r, next.Profile)
		}
		swapped = true
		return true
	})
	return swapped && err == nil, err
}

func (h Hold) ofProfile() ledger.ProfileHold {
	return ledger.ProfileHold{Profile: h.Profile, Message: h.Message, Wait: h.Wait}
}

// BarProbes keeps this workspace's launches from probing a hold until the lease
// is released. It returns lease.ErrHeld while one of them is probing.
func (s Store) BarProbes(id string) (*lease.Lease, error) {
	if err := os.MkdirAll(s.lineDir(id), 0o700); err != nil {
		return nil, fmt.Errorf("bar the probes of a hold: %w", err)
	}
	return lease.Try(s.probePath(id))
}

// Probing reports whether this workspace's right to probe a hold is taken, by a launch or by BarProbes.
func (s Store) Probing(id string) bool { return lease.Held(s.probePath(id)) }

// Waiting reports whether any of this workspace's launches waits for a hold to end.
func (s Store) Waiting(id string) bool {
	entries, _ := os.ReadDir(s.lineDir(id))
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return lease.Held(filepath.Join(s.lineDir(id), entry.Name()))
	})
}
