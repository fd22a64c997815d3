package turn

import (
	"context"
	"sync"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/engine/ledger"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// share is the part of the caps that a turn's present launch has set aside.
type share struct {
	mu          sync.Mutex
	reservation *ledger.Reservation
}

// replace releases what was set aside before.
func (s *share) replace(next *ledger.Reservation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reservation.Release()
	s.reservation = next
}

func (s *share) release() { s.replace(nil) }

// awaitChild keeps the share, and keeps the launch's children from waiting for it.
func (s *share) awaitChild(ctx context.Context, l *ledger.Ledger) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return l.AwaitChild(context.WithoutCancel(ctx), s.reservation)
}

func (s *share) allowance() harness.Allowance {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reservation == nil {
		return harness.Allowance{}
	}
	return harness.Allowance(s.reservation.Left)
}

func (a *activeTurn) worker() ledger.Worker {
	label := a.turn.Label
	return ledger.Worker{Profile: model.Profile{Name: label.Profile, Settings: a.turn.Profile}, Role: label.Role}
}

func (a *activeTurn) spender(l launch.Launch) ledger.Spender {
	return ledger.Spender{Account: a.Account, Run: a.Run, Launch: l.ID(), Worker: a.worker()}
}

// reserve waits for the launch's share of the caps.
func (a *activeTurn) reserve(ctx context.Context, l launch.Launch) error {
	a.share.release()
	reservation, err := a.Ledger.Reserve(ctx, a.spender(l))
	a.share.replace(reservation)
	return err
}

// reserveAgain takes back the share of a launch that outlived its driver.
func (a *activeTurn) reserveAgain(ctx context.Context, l launch.Launch) error {
	if !durable.Exists(l.Stdout()) || durable.Exists(verdictPath(l)) {
		return nil
	}
	reservation, err := a.Ledger.ReserveStarted(context.WithoutCancel(ctx), a.spender(l))
	a.share.replace(reservation)
	return err
}

// count returns a launch's usage as its caps count it. counted is false if they would have to take it for zero.
func (a *activeTurn) count(
	ctx context.Context, end launch.End, report harness.Report,
) (_ usage.Usage, counted bool, _ error) {
	ctx = context.WithoutCancel(ctx)
	used := report.Usage
	caps, err := a.Ledger.CapsOn(ctx, a.Account)
	refused := holdCause(report) != "" || report.Class == harness.Rejected
	turnedAway := refused && !report.Replied && used.KnownTokens() == 0
	if err != nil || !caps.Capped() || turnedAway || end == launch.Unstartable {
		return used, true, err
	}
	if report.Class == harness.Answered || report.Class == harness.Spent && used.KnownTokens() > 0 {
		if err := a.Ledger.Learn(ctx, a.worker(), used); err != nil {
			return used, true, err
		}
	}
	used, counted, err = a.Ledger.Estimate(ctx, caps.Terms, a.worker(), used)
	// A cancel ends the work, and a pause would hide it.
	return used, counted || end == launch.Cancelled, err
}

// uncounted halts after a launch that a cap could not count, or the cap would never be reached.
func (a *activeTurn) uncounted() *model.Halt {
	return model.Haltf(model.Budget, "the cap cannot be enforced, because a launch of profile %s ended without "+
		"reporting what it used, and no earlier one gives an estimate; its work is kept, so resume, "+
		"or lift the cap by giving its flag the value none", a.turn.Label.Profile)
}
