package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/engine/session"
	"github.com/drover-cli/drover/internal/model"
)

// namedSession returns the session that name means, if it means one. A target
// that the name fits too goes first, unless the name is a whole ID.
func namedSession(
	ctx context.Context, backend app.Backend, sessions *session.Registry, name string,
) (session.Session, bool, error) {
	found, err := sessions.Find(ctx, name)
	if errors.Is(err, session.ErrNotFound) {
		return found, false, nil
	}
	if found.ID != name {
		if _, err := backend.FindAll(ctx, app.Names{Targets: []string{name}}); err == nil {
			return found, false, nil
		}
	}
	return found, err == nil, err
}

// sortNames tells sessions from targets. forTarget says which sessions of an analysis stand for its target.
func sortNames(
	ctx context.Context, backend app.Backend, sessions *session.Registry,
	names []string, forTarget func(session.Session) bool,
) (chosen []session.Session, targets []string, _ error) {
	for _, name := range names {
		switch s, isSession, err := namedSession(ctx, backend, sessions, name); {
		case err != nil:
			return nil, nil, err
		case !isSession:
			targets = append(targets, name)
		case s.Run != "" && forTarget(s):
			targets = append(targets, s.Run)
		case !slices.ContainsFunc(chosen, func(other session.Session) bool { return other.ID == s.ID }):
			chosen = append(chosen, s)
		}
	}
	return chosen, targets, nil
}

// sessionDecision is what a decision means for a session.
type sessionDecision struct {
	// apply reports whether there was anything to do.
	apply func(ctx context.Context, sessions *session.Registry, id string) (bool, error)
	// forTarget says which sessions of an analysis stand for its target.
	forTarget func(session.Session) bool
}

// decide applies the decision to the sessions among names or, with no name, to
// every unfinished one. It returns them as they then stand, and the names of targets.
func (d *sessionDecision) decide(
	ctx context.Context, backend app.Backend, names []string,
) (decided []session.Session, targets []string, err error) {
	if d == nil {
		return nil, names, nil
	}
	sessions := session.In(backend.State())
	defer sessions.Close()
	chosen, targets, err := sortNames(ctx, backend, sessions, names, d.forTarget)
	if len(names) == 0 {
		chosen, err = sessions.Unfinished(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	var refusals []error
	for _, s := range chosen {
		did, err := d.apply(ctx, sessions, s.ID)
		if err != nil {
			refusals = append(refusals, fmt.Errorf("session %s: %w", s.ID, err))
			continue
		}
		if !did && len(names) == 0 {
			continue
		}
		now, err := sessions.Find(ctx, s.ID)
		if err != nil {
			refusals = append(refusals, fmt.Errorf("session %s: %w", s.ID, err))
			continue
		}
		decided = append(decided, now)
	}
	return decided, targets, errors.Join(refusals...)
}

// sessionCounts is counts with the sessions added, for an exit code.
func sessionCounts(counts map[model.Status]int, roots []session.Session) map[model.Status]int {
	all := map[model.Status]int{}
	maps.Copy(all, counts)
	for _, root := range roots {
		all[root.Status]++
	}
	return all
}
