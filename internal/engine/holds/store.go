package holds

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/engine/ledger"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/lease"
	"github.com/drover-cli/drover/internal/sys/state"
)

// keepFor is how long after its end a record is kept, if no launch has met its key since.
const keepFor = 7 * 24 * time.Hour

// Store is a user's holds, as one workspace uses them.
type Store struct {
	workspace state.Dir
	// ledger has the holds of the workspace's older pinned children.
	ledger *ledger.Ledger
}

// In returns the store for the workspace with this state folder and ledger.
func In(workspace state.Dir, l *ledger.Ledger) Store { return Store{workspace: workspace, ledger: l} }

func (s Store) path(name string) string { return filepath.Join(s.workspace.Root(), "holds", name) }

func (s Store) recordPath(key string) string { return s.path(key + ".json") }

// name stands for the workspace in records.
func (s Store) name() string { return filepath.Base(string(s.workspace)) }

// read takes an unreadable record for none: the next launch finds out how the provider stands.
func (s Store) read(key string) record {
	r, _, err := durable.ReadJSON[record](s.recordPath(key))
	if err != nil {
		return record{}
	}
	return r
}

func (s Store) keys() (keys []string) {
	entries, _ := os.ReadDir(s.path("")) // the first launch makes the folder
	for _, entry := range entries {
		if key, isRecord := strings.CutSuffix(entry.Name(), ".json"); isRecord {
			keys = append(keys, key)
		}
	}
	return keys
}

// lock excludes every other change. It takes no context: what was refused stays true.
func (s Store) lock() (*lease.Lease, error) {
	if err := os.MkdirAll(s.workingDir(), 0o700); err != nil {
		return nil, fmt.Errorf("make the folder of holds: %w", err)
	}
	return lease.Wait(context.Background(), s.path("lock"))
}

// update stores what change makes of a key's record, if it reports a change.
func (s Store) update(key string, change func(*record) bool) error {
	lock, err := s.lock()
	if err != nil {
		return err
	}
	defer lock.Release()
	r := s.read(key)
	if !change(&r) {
		return nil
	}
	if err := durable.WriteJSON(s.recordPath(key), r); err != nil {
		return fmt.Errorf("store a hold: %w", err)
	}
	return nil
}

// concern has the record shown in this workspace, under a profile's name.
func (s Store) concern(r *record, profile string) {
	if r.Profiles == nil {
		r.Profiles = map[string]string{}
	}
	r.Profiles[s.name()] = profile
}

// Meet begins or renews a hold.
func (s Store) Meet(refusal Refusal) error {
	return s.update(refusal.Key, func(r *record) bool {
		r.meet(refusal, s.atWork(refusal.Key), time.Now())
		s.concern(r, refusal.Profile)
		slog.Debug("holding launches", "profile", refusal.Profile, "cause", r.Hold.Cause, "until", r.Hold.Until)
		return true
	})
}

// Held reports whether a key is on hold.
func (s Store) Held(key string) bool { return new(s.read(key)).held() }

// Replied takes in a reply to a launch that was reserved at launched. It may lift the
// key's hold, or let one more launch work at once.
func (s Store) Replied(key string, launched, replied time.Time) error {
	if !durable.Exists(s.recordPath(key)) {
		return nil
	}
	return s.update(key, func(r *record) bool {
		switch {
		case r.liftedBy(launched, replied):
			slog.Debug("lifting a hold", "profile", r.Hold.Profile)
			r.Lifted = time.Now()
		case !r.held() && r.Throttle.Limit > 0 && launched.After(r.Lifted):
			r.Throttle = r.Throttle.plus(1)
		default:
			return false
		}
		return true
	})
}

// AllowProbes is for a newly typed working command. Every hold gets one probe at once, and is
// shown in this workspace again only if the command's work meets it.
func (s Store) AllowProbes(ctx context.Context) error {
	for _, key := range s.keys() {
		outdated := false
		err := s.update(key, func(r *record) bool {
			outdated = time.Since(r.Hold.Until) > keepFor
			_, shown := r.Profiles[s.name()]
			delete(r.Profiles, s.name())
			r.Hold.ProbeNow = r.held()
			return shown || r.held()
		})
		if err != nil {
			return err
		}
		if outdated {
			// What stays is only tried again by the next command.
			_ = os.Remove(s.recordPath(key))
			_ = os.Remove(s.path(key + ".probe"))
		}
	}
	return s.ledger.DropProfileHolds(ctx)
}

// List returns the holds in force on this workspace's work.
func (s Store) List(ctx context.Context) ([]Hold, error) {
	var list []Hold
	for _, key := range s.keys() {
		r := s.read(key)
		if profile, concerned := r.Profiles[s.name()]; concerned && r.held() {
			r.Hold.Profile = profile
			list = append(list, r.Hold)
		}
	}
	older, err := s.ledger.ProfileHolds(ctx)
	for _, hold := range older {
		list = append(list, Hold{Profile: hold.Profile, Message: hold.Message, Wait: hold.Wait})
	}
	return list, err
}

// Shown is List as the operator sees it, with the profiles that are only slowed.
func (s Store) Shown(ctx context.Context) ([]model.Hold, error) {
	list, err := s.List(ctx)
	var shown []model.Hold
	for _, hold := range list {
		shown = append(shown, hold.Shown())
	}
	for _, key := range s.keys() {
		r := s.read(key)
		atOnce := r.atOnce(time.Now())
		if profile, concerned := r.Profiles[s.name()]; concerned && !r.held() && atOnce > 0 {
			shown = append(shown, model.Hold{
				Profile: profile, Cause: model.HeldForRateLimit, Message: r.Hold.Message,
				Until: r.Throttle.end(r.Lifted), AtOnce: atOnce,
			})
		}
	}
	return shown, err
}
