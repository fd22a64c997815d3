package holds

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/backoff"
	"github.com/drover-cli/drover/internal/sys/lease"
)

// recheckEvery paces a held launch's look at its record.
const recheckEvery = 500 * time.Millisecond

// Applicant is a launch that wants to start.
type Applicant struct {
	Key, Launch, Profile string
	// Since is its place in line; the oldest applicant goes first.
	Since time.Time
	// Patient reports whether it is still to wait out a lasting hold. An error ends any wait.
	Patient func() (bool, error)
}

// Pass is an admitted launch's place among those at work. Its methods may be called twice.
type Pass struct {
	// Probe says that the launch tries a held key. Until EndProbe the others wait.
	Probe bool
	// EndProbe gives up the right to probe, after the probe's outcome is in the store.
	EndProbe func()
	// Leave stops counting the launch as at work.
	Leave func()
}

// Admit waits until the launch may be reserved, or returns an *model.Halt.
func (s Store) Admit(ctx context.Context, applicant Applicant) (*Pass, error) {
	var place *lease.Lease
	for {
		pass, r, err := s.try(applicant, place)
		if pass != nil || err != nil {
			return pass, err
		}
		if err := s.show(applicant, r); err != nil {
			return nil, err
		}
		if place == nil {
			slog.Debug("waiting for a provider", "launch", applicant.Launch, "until", r.Hold.Until)
			place, err = s.joinLine(ctx, applicant)
			if err != nil {
				return nil, err
			}
			defer removeLease(place)
			continue
		}
		if err := applicant.reasonToLeave(r); err != nil {
			return nil, err
		}
		select {
		case <-time.After(recheckEvery):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// show lets the applicant's workspace see what it waits for.
func (s Store) show(applicant Applicant, seen record) error {
	if _, shown := seen.Profiles[s.name()]; shown {
		return nil
	}
	return s.update(applicant.Key, func(r *record) bool {
		s.concern(r, applicant.Profile)
		return true
	})
}

// reasonToLeave is nil if the applicant goes on waiting.
func (a Applicant) reasonToLeave(r record) error {
	patient, err := a.Patient()
	if err != nil || !r.held() || r.Hold.Due(time.Now()) {
		return err
	}
	hold := r.Hold
	hold.Profile = a.Profile
	switch {
	case hold.Hopeless():
		return model.Haltf(model.UsageLimit, "every probe has failed for %.0f hours: %s",
			backoff.Patience.Hours(), hold.Shown())
	case !patient && hold.Lasting():
		return model.Haltf(model.UsageLimit, "%s", hold.Shown())
	}
	return nil
}

// try admits the applicant if it may start now. place is nil unless it is in line.
func (s Store) try(applicant Applicant, place *lease.Lease) (*Pass, record, error) {
	lock, err := s.lock()
	if err != nil {
		return nil, record{}, err
	}
	defer lock.Release()
	r := s.read(applicant.Key)
	now := time.Now()
	pass := &Pass{Probe: r.held(), EndProbe: func() {}}
	switch atOnce := r.atOnce(now); {
	case r.held():
		if !r.Hold.Due(now) || !firstInLine(place) {
			return nil, r, nil
		}
		pass.EndProbe, err = s.takeProbe(applicant.Key)
		if errors.Is(err, lease.ErrHeld) {
			return nil, r, nil
		}
		if err != nil {
			return nil, r, err
		}
		slog.Debug("probing a hold", "launch", applicant.Launch)
	case atOnce > 0 && (!firstInLine(place) || s.atWork(applicant.Key) >= atOnce):
		return nil, r, nil
	}
	working, err := lease.Try(filepath.Join(s.workingDir(), applicant.Key+"-"+applicant.Launch))
	if err != nil {
		pass.EndProbe()
		return nil, r, err
	}
	pass.Leave = sync.OnceFunc(func() { removeLease(working) })
	return pass, r, nil
}

// takeProbe takes the right to probe in this workspace, which a fleet may withhold, and among all.
func (s Store) takeProbe(key string) (end func(), _ error) {
	here, err := lease.Try(s.probePath(key))
	if err != nil {
		return nil, err
	}
	everywhere, err := lease.Try(s.path(key + ".probe"))
	if err != nil {
		here.Release()
		return nil, err
	}
	return sync.OnceFunc(func() {
		everywhere.Release()
		here.Release()
	}), nil
}

// workingDir has a locked file for each launch that is at work, named after its key.
func (s Store) workingDir() string { return s.path("working") }

// atWork counts a key's launches, and removes what killed drivers left. The caller holds the store's lock.
func (s Store) atWork(key string) (count int) {
	entries, _ := os.ReadDir(s.workingDir())
	for _, entry := range entries {
		switch path := filepath.Join(s.workingDir(), entry.Name()); {
		case !lease.Held(path):
			_ = os.Remove(path)
		case strings.HasPrefix(entry.Name(), key+"-"):
			count++
		}
	}
	return count
}

// lineDir has a locked file for each of the workspace's launches that waits for a hold, named by age.
func (s Store) lineDir(id string) string {
	return s.workspace.Path("held", fmt.Sprintf("%.8x", sha256.Sum256([]byte(id))))
}

func (s Store) probePath(id string) string { return s.lineDir(id) + ".probe" }

func (s Store) joinLine(ctx context.Context, applicant Applicant) (*lease.Lease, error) {
	dir := s.lineDir(applicant.Key)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("wait for profile %s: %w", applicant.Profile, err)
	}
	name := fmt.Sprintf("%020d-%s", applicant.Since.UnixNano(), applicant.Launch)
	return lease.Wait(ctx, filepath.Join(dir, name))
}

func removeLease(held *lease.Lease) {
	_ = os.Remove(held.File().Name())
	held.Release()
}

// firstInLine reports whether place is in line, with no living launch ahead of it.
func firstInLine(place *lease.Lease) bool {
	if place == nil {
		return false
	}
	dir := filepath.Dir(place.File().Name())
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); lease.Held(path) {
			return path == place.File().Name()
		}
	}
	return true
}
