package turn

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// verdictPath holds the harness's report on a settled launch. It is written
// after the ledger has been told, so a replay tells the ledger nothing twice.
func verdictPath(l launch.Launch) string { return filepath.Join(string(l), "verdict.json") }

// judge reads a settled launch and tells the ledger what it cost and met.
func (a *activeTurn) judge(ctx context.Context, l launch.Launch, record launch.Record) (harness.Report, error) {
	report, err := a.adapter.Judge(harness.Ended{
		Profile: a.turn.Profile, Places: a.turn.Folder.places(a.Places, l),
		Thread: a.outcome.History.Thread, Stdout: l.Stdout(), Stderr: l.Stderr(),
		ExitCode: record.Settlement.ExitCode, At: record.Settlement.At,
		FilesOnly: a.turn.Label.Agent == "",
	})
	if err != nil {
		return report, err
	}
	// A CLI's own state has moved on since, so the first reading stands. A torn
	// verdict counts as none.
	if verdict, found, _ := durable.ReadJSON[harness.Report](verdictPath(l)); found {
		verdict.Reply = report.Reply
		return verdict, nil
	}
	var counted bool
	report.Usage, counted, err = a.count(ctx, record.Settlement.End, report)
	if err != nil {
		return report, err
	}
	if err := a.Ledger.Charge(ctx, a.Account, a.Run, l.ChargeKey(record.Reservation), report.Usage); err != nil {
		return report, err
	}
	report, err = a.tellHolds(record, report)
	if err != nil {
		return report, err
	}
	if err := durable.WriteJSON(verdictPath(l), report); err != nil {
		return report, fmt.Errorf("save the verdict on launch %s: %w", l.ID(), err)
	}
	// This comes after the verdict, so a replay goes on from the launch.
	if !counted {
		return report, a.uncounted()
	}
	return report, nil
}
