// Package githosts keeps a Git host's targets back while the host limits requests or is down, so that they are not
// stopped one after another. The local controller and each of a fleet's workers have their own holds, since a host
// limits, and is out of reach of, one machine and not another.
package githosts

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/drover-cli/drover/internal/engine/holds"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/backoff"
	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/state"
	"github.com/drover-cli/drover/internal/workspace/source"
)

// relapseWithin is how soon after a lift a new hold counts as the same one, so that the waits go on doubling.
// A host may list a repository's refs, which is the probe, and still refuse to send it.
const relapseWithin = time.Minute

// host is what is known of one Git host.
type host struct {
	// Hold is nil unless one is in force.
	Hold *holds.Hold `json:"hold,omitempty"`
	// Served is a target that the host has sent. It tells an outage from one broken repository or a mistyped name.
	Served *target.Target `json:"served,omitempty"`

	// failed is the identity of the last target that met a fault.
	failed string
	// endProbe is nil unless a probe is under way.
	endProbe context.CancelFunc
	// lifted is when the last hold ended, and liftedWait how far it had come.
	lifted     time.Time
	liftedWait backoff.Wait
}

// Holds are those of one workspace. Only its controller, or its worker, may open them.
type Holds struct {
	path string
	head func(context.Context, target.Target) (string, error)

	mu    sync.Mutex
	hosts map[string]*host
	// excused has the targets that have failed once while their host answered for another.
	excused map[string]bool
	probes  sync.WaitGroup
}

// Open reads the holds of a state folder. An unreadable record counts as none: the next claim finds out.
func Open(dir state.Dir) *Holds {
	h := &Holds{path: dir.Path("git-hosts.json"), head: source.Head, excused: map[string]bool{}}
	var err error
	h.hosts, _, err = durable.ReadJSON[map[string]*host](h.path)
	if err != nil || h.hosts == nil {
		h.hosts = map[string]*host{}
	}
	return h
}

// InForce returns the holds of a state folder, for any process to show.
func InForce(dir state.Dir) []holds.Hold { return Open(dir).InForce() }

// InForce leaves out the holds that the present command has not met yet.
func (h *Holds) InForce() (inForce []holds.Hold) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(h.hosts)) {
		if hold := h.hosts[name].Hold; hold != nil && !hold.ProbeNow {
			inForce = append(inForce, *hold)
		}
	}
	return inForce
}

// AllowProbes is for a newly typed working command. Every hold gets one probe at once.
func (h *Holds) AllowProbes() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, known := range h.hosts {
		if known.Hold != nil {
			known.Hold.ProbeNow = true
			h.save()
		}
	}
}

// Close ends the probes that are under way.
func (h *Holds) Close() {
	h.mu.Lock()
	for _, known := range h.hosts {
		if known.endProbe != nil {
			known.endProbe()
		}
	}
	h.mu.Unlock()
	h.probes.Wait()
}

// Held reports whether a host is on hold.
func (h *Holds) Held(name string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.hosts[name] != nil && h.hosts[name].Hold != nil
}

// Verdict says what becomes of a host's targets for now.
type Verdict int

// The verdicts.
const (
	Proceed Verdict = iota
	Wait            // and ask again
	Probing         // likewise, and a probe has just been started
	Leave           // they stay pending until the next working command
)

// Admit judges the targets of t's host, and probes with t if that is due. With Wait it also says until when.
// Past waitUntil, unless that is zero, only a brief disturbance is waited out.
func (h *Holds) Admit(ctx context.Context, t target.Target, waitUntil time.Time) (Verdict, time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	known, now := h.hosts[t.Host()], time.Now()
	switch {
	case known == nil || known.Hold == nil:
		return Proceed, time.Time{}
	case known.endProbe != nil:
		return Wait, now
	case known.Hold.Due(now):
		probing, end := context.WithCancel(ctx)
		known.endProbe = end
		h.probes.Go(func() {
			defer end()
			h.probe(probing, t)
		})
		return Probing, now
	case known.Hold.Hopeless(), !waitUntil.IsZero() && now.After(waitUntil) && known.Hold.Lasting():
		return Leave, time.Time{}
	}
	return Wait, known.Hold.Until
}

func (h *Holds) probe(ctx context.Context, t target.Target) {
	slog.Debug("probing a Git host", "host", t.Host())
	began := time.Now()
	fault, err := h.ask(ctx, t)
	blamed := fault.Kind != "" && h.isToBlame(ctx, t, fault)
	if err == nil {
		h.noteServed(t)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	known := h.hosts[t.Host()]
	known.endProbe = nil
	switch {
	case ctx.Err() != nil:
		return
	case blamed:
		known.meet(t, fault, err.Error(), began)
	case began.After(known.Hold.Renewed):
		known.lifted, known.liftedWait = time.Now(), known.Hold.Wait
		known.Hold = nil
	}
	h.save()
}

// ask returns no fault for any answer of the host's, be it that there is no such repository.
func (h *Holds) ask(ctx context.Context, t target.Target) (model.HostFault, error) {
	t.Revision = ""
	_, err := h.head(ctx, t)
	if unavailable, ok := errors.AsType[*source.Unavailable](err); ok {
		return unavailable.HostFault, err
	}
	return model.HostFault{}, err
}

// Judge takes in the receipt of a claim that began at claimed. One that says GitHostHeld begins or renews
// a hold, or is returned as a stop once the fault is shown to be the target's own.
// It may ask the host.
func (h *Holds) Judge(ctx context.Context, t target.Target, claimed time.Time, receipt model.Receipt) model.Receipt {
	if receipt.Code != model.GitHostHeld {
		if receipt.Revision != "" && t.Host() != "" {
			h.noteServed(t)
		}
		return receipt
	}
	blamed := t.Host() != "" && h.isToBlame(ctx, t, receipt.HostFault)
	h.mu.Lock()
	defer h.mu.Unlock()
	switch known := h.host(t); {
	case blamed:
		known.meet(t, receipt.HostFault, receipt.Reason, claimed)
		h.save()
	case known.Served != nil && !h.excused[t.Identity]:
		// An outage may have ended just before the host was asked.
		h.excused[t.Identity] = true
	default:
		return receipt.Halted(&model.Halt{Code: model.SourceUnavailable, Reason: receipt.Reason})
	}
	return receipt
}

// isToBlame reports whether a target's fault is that of its whole host.
func (h *Holds) isToBlame(ctx context.Context, t target.Target, fault model.HostFault) bool {
	h.mu.Lock()
	known := h.host(t)
	served := known.Served
	again := known.Hold != nil || known.failed != "" && known.failed != t.Identity
	known.failed = t.Identity
	h.mu.Unlock()
	switch {
	case fault.Kind == model.HostLimited:
		return true
	case served != nil:
		other, _ := h.ask(ctx, *served)
		return other.Kind != "" || ctx.Err() != nil
	case fault.Kind == model.HostUnreached:
		// One address that has never worked is more likely wrong than down.
		return again
	}
	return fault.Kind == model.HostFailing
}

func (h *Holds) noteServed(t target.Target) {
	h.mu.Lock()
	defer h.mu.Unlock()
	known := h.host(t)
	first := known.Served == nil
	known.Served = &t
	if first {
		h.save()
	}
}

func (h *Holds) host(t target.Target) *host {
	if h.hosts[t.Host()] == nil {
		h.hosts[t.Host()] = &host{}
	}
	return h.hosts[t.Host()]
}

// save writes the holds for other processes. If it fails, only they and the next command lack them.
func (h *Holds) save() {
	if err := durable.CacheJSON(h.path, h.hosts); err != nil {
		slog.Debug("the holds on Git hosts were not saved", "error", err)
	}
}

// meet takes in the refusal of a request that began at tried.
func (known *host) meet(t target.Target, fault model.HostFault, message string, tried time.Time) {
	now := time.Now()
	var wait backoff.Wait
	if known.Hold != nil {
		wait = known.Hold.Wait
	} else if now.Sub(known.lifted) < relapseWithin {
		wait = backoff.Wait{Since: known.liftedWait.Since, Backoff: known.liftedWait.Backoff}
	}
	// A Retry-After is the least that is waited: one of a second may come for hours.
	wait = wait.After(tried, time.Time{}, now).After(time.Time{}, fault.RetryAt, now)
	cause := model.HeldForOutage
	if fault.Kind == model.HostLimited {
		cause = model.HeldForRateLimit
	}
	known.Hold = &holds.Hold{GitHost: t.Host(), Cause: cause, Message: message, Wait: wait}
	slog.Debug("holding a Git host's targets", "host", t.Host(), "until", wait.Until)
}
