package turn

import (
	"context"
	"os"
	"time"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/holds"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/model"
)

// This file is a turn's side of the holds: it waits for them, probes them, and tells them what a launch met.

// probeLookEvery paces the look at a probe's log for its first reply.
const probeLookEvery = 250 * time.Millisecond

// surelyAlone is how often a turn must fail just after others got replies, before its errors stop
// holding them. Once may be an outage that came back.
const surelyAlone = 2

// holdKey names the login and model that a launch would use now.
func (a *activeTurn) holdKey() string {
	request := harness.Request{Profile: a.turn.Profile, Places: a.Places, Environ: os.Environ()}
	return holds.Key(append(a.adapter.Identity(request), a.adapter.Name()))
}

// awaitProvider waits out the turn's own backoff, and then any hold.
func (a *activeTurn) awaitProvider(ctx context.Context, l launch.Launch) (*holds.Pass, error) {
	select {
	case <-time.After(time.Until(a.retries.notBefore)):
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	defer a.Workers.noteHeld(l, false)
	return a.Holds.Admit(ctx, holds.Applicant{
		Key: a.turn.Label.HoldKey, Launch: l.ID(), Profile: a.turn.Label.Profile, Since: a.since,
		Patient: func() (bool, error) {
			a.Workers.noteHeld(l, true)
			return a.patient(ctx)
		},
	})
}

// patient reports whether the command still waits for holds. It halts if no cap would admit the launch anyway.
func (a *activeTurn) patient(ctx context.Context) (bool, error) {
	if err := a.Ledger.Afford(ctx, a.Account, a.Run); err != nil {
		return false, err
	}
	account, err := a.Ledger.Account(ctx, a.Account)
	return account.WaitUntil.IsZero() || time.Now().Before(account.WaitUntil), err
}

// keepPass holds on to a launch's pass until the launch ends or delegates: a child
// that the worker waits for may need its place, or have to probe the next hold.
func (a *activeTurn) keepPass(l launch.Launch, pass *holds.Pass, called, ended <-chan struct{}) {
	defer pass.Leave()
	if pass.Probe {
		a.liftOnReply(l, called, ended)
		pass.EndProbe()
	}
	select {
	case <-called:
	case <-ended:
	}
}

// liftOnReply frees the held launches as soon as the probe gets a reply, rather
// than an hour later when it ends.
func (a *activeTurn) liftOnReply(l launch.Launch, called, ended <-chan struct{}) {
	launched := time.Now()
	log := launch.NewTail(l.Stdout())
	watch := a.adapter.Watch()
	defer log.Flush(func([]byte) {})
	replied := false
	for {
		select {
		case <-ended:
			return
		case <-called:
			replied = true
		case <-time.After(probeLookEvery):
		}
		// Waiting one more look lets a worker that only printed the limit's notice exit first.
		if replied {
			// If this fails, the next probe lifts the hold.
			_ = a.Holds.Replied(a.turn.Label.HoldKey, launched, launched)
			return
		}
		log.Read(func(line []byte) { replied = replied || watch(line).Replied })
	}
}

// holdCause is why a report holds other launches, or "" if it does not.
func holdCause(report harness.Report) model.HoldCause {
	switch {
	case report.Class == harness.Limited:
		return model.HeldForUsageLimit
	case report.Cause == harness.RateLimited:
		return model.HeldForRateLimit
	case report.Cause == harness.Overloaded, report.Cause == harness.Unavailable:
		return model.HeldForOutage
	}
	return ""
}

// tellHolds passes on what a launch met. It returns the report as it stands in the light of other launches.
func (a *activeTurn) tellHolds(record launch.Record, report harness.Report) (harness.Report, error) {
	key, launched := record.Reservation.HoldKey, record.Reservation.At
	if key == "" {
		key = a.turn.Label.HoldKey
	}
	// Only another launch's reply can have lifted the hold that this turn's last error began.
	again := a.lastCause == harness.Unavailable || a.failedAlone >= surelyAlone
	if report.Cause == harness.Unavailable && again && !report.Replied && !a.Holds.Held(key) {
		report.Cause = harness.FailsAlone
	}
	switch cause := holdCause(report); {
	case cause != "":
		return report, a.Holds.Meet(holds.Refusal{
			Key: key, Profile: a.turn.Label.Profile, Cause: cause, Message: report.Message,
			ResetAt: report.ResetAt, Launched: launched,
		})
	case report.Class == harness.Answered:
		return report, a.Holds.Replied(key, launched, record.Settlement.At)
	case report.Replied:
		return report, a.Holds.Replied(key, launched, launched)
	}
	return report, nil
}
