// Package holds keeps launches from a provider that turns them away. All of a user's
// workspaces share the holds, each under the key of the login and model that it concerns.
//
//   - hold.go, throttle.go: the rules
//   - store.go: the records
//   - admit.go: waiting, and the right to probe
//   - share.go: what a fleet's worker needs to keep its host in step with the others
package holds

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/backoff"
)

// relapseWithin is how soon after a lift a new hold counts as the same one, so
// that the waits go on doubling.
const relapseWithin = time.Minute

// Key names a login and a model. It is a short digest, so it reveals none of its parts.
func Key(parts []string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// Hold bars the launches of one login and model. When it is due, one of them probes.
type Hold struct {
	// Key is empty in the hold of an older pinned child, which goes by its profile's name.
	Key     string `json:"Key,omitempty"`
	Profile string `json:"profile"`
	// GitHost is set, in place of both, in a hold of package githosts.
	GitHost string          `json:"GitHost,omitempty"`
	Cause   model.HoldCause `json:"Cause,omitempty"`
	Message string          `json:"message"`
	backoff.Wait
}

// ID tells the hold from all others. It is empty for the zero Hold, which stands for none.
func (h Hold) ID() string { return cmp.Or(h.Key, h.Profile, h.GitHost) }

// Shown is the hold as the operator sees it.
func (h Hold) Shown() model.Hold {
	cause := cmp.Or(h.Cause, model.HeldForUsageLimit)
	return model.Hold{Profile: h.Profile, GitHost: h.GitHost, Cause: cause, Message: h.Message, Until: h.Until}
}

// Lasting is false of a disturbance that is too brief to pause for, or to call the operator.
func (h Hold) Lasting() bool { return h.Shown().Cause == model.HeldForUsageLimit || !h.IsBrief() }

// Same reports whether two holds, either of which may be zero, have the same times.
func (h Hold) Same(other Hold) bool {
	return h.Renewed.Equal(other.Renewed) && h.Until.Equal(other.Until)
}

// Refusal is a provider's turning away of one launch.
type Refusal struct {
	Key, Profile, Message string
	Cause                 model.HoldCause
	// ResetAt is zero if the provider did not say.
	ResetAt time.Time
	// Launched is when the launch was reserved.
	Launched time.Time
}

// record is all that is known of one key.
type record struct {
	// Hold is in force unless Lifted is set.
	Hold     Hold      `json:"hold"`
	Lifted   time.Time `json:"lifted,omitzero"`
	Throttle throttle  `json:"throttle,omitzero"`
	// Profiles has the key's profile in each workspace whose present work it has held up.
	Profiles map[string]string `json:"profiles,omitempty"`
}

func (r *record) held() bool { return r.Hold.Key != "" && r.Lifted.IsZero() }

// meet takes in a refusal. atWork counts the key's launches, the refused one included.
func (r *record) meet(refusal Refusal, atWork int, now time.Time) {
	wait := r.Hold.Wait
	if !r.held() {
		r.Throttle = r.Throttle.raised(r.Lifted, now)
		if refusal.Cause == model.HeldForRateLimit {
			r.Throttle = r.Throttle.lowered(refusal.Launched, atWork, now)
		}
		wait = backoff.Wait{}
		// After a rate limit that soon comes back, it is the throttle that gives way.
		if now.Sub(r.Lifted) < relapseWithin && refusal.Cause != model.HeldForRateLimit {
			wait = backoff.Wait{Since: r.Hold.Since, Backoff: r.Hold.Backoff}
		}
	}
	var next backoff.Wait
	if refusal.Cause == model.HeldForUsageLimit {
		next = wait.After(refusal.Launched, refusal.ResetAt, now)
	} else {
		// A Retry-After is the least that is waited: one of a second may come for hours.
		next = wait.After(refusal.Launched, time.Time{}, now).After(time.Time{}, refusal.ResetAt, now)
	}
	if next != wait {
		r.Hold = Hold{
			Key: refusal.Key, Profile: refusal.Profile, Cause: refusal.Cause, Message: refusal.Message, Wait: next,
		}
	}
	r.Lifted = time.Time{}
}

// liftedBy reports whether a reply, to a launch reserved at launched, shows that the hold is over.
func (r *record) liftedBy(launched, replied time.Time) bool {
	if !r.held() {
		return false
	}
	// A request that began before a limit may end after it, but none ends well in an outage.
	outageIsOver := r.Hold.Cause == model.HeldForOutage && !r.Hold.Named && replied.After(r.Hold.Renewed)
	return launched.After(r.Hold.Renewed) || outageIsOver
}

// atOnce is how many launches may work at once if the key is not held, or 0 for any number.
func (r *record) atOnce(now time.Time) int { return r.Throttle.raised(r.Lifted, now).Limit }
