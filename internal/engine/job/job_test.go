package job

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/host"
	"github.com/drover-cli/drover/internal/sys/state"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestTheReceiptOfAnInterruptedRun(t *testing.T) {
	spent := []Launch{{Usage: usage.Usage{KnownUSD: 1}}, {Usage: usage.Usage{KnownUSD: 2}}}
	for _, c := range []struct {
		doubt     *model.Halt
		cancelled bool
		want      model.Code
	}{
		{nil, false, model.Interrupted},
		{nil, true, model.Cancelled},
		{&model.Halt{Code: model.UnsettledLaunch}, true, model.UnsettledLaunch},
	} {
		got := interruptedReceipt(Inspection{Launches: spent, Doubt: c.doubt}, c.cancelled)
		if got.Code != c.want || got.Usage.KnownUSD != 3 {
			t.Errorf("%+v: %+v", c, got)
		}
	}
}

func TestAnInstallIsRepeatedUnlessItsEndStands(t *testing.T) {
	for name, c := range map[string]struct {
		state launch.State
		end   launch.Settlement
		boot  string
		grant int
		want  bool
	}{
		"it failed":     {launch.Settled, launch.Settlement{End: launch.Exited, ExitCode: 1}, host.Boot(), 0, true},
		"a retry":       {launch.Settled, launch.Settlement{End: launch.Exited}, host.Boot(), 1, false},
		"a reboot":      {launch.Settled, launch.Settlement{End: launch.Exited}, "another", 0, false},
		"a suspension":  {launch.Settled, launch.Settlement{End: launch.Suspended}, host.Boot(), 0, false},
		"a full disk":   {launch.Settled, launch.Settlement{DiskFull: true}, host.Boot(), 0, false},
		"a dead keeper": {launch.Unsettled, launch.Settlement{}, host.Boot(), 0, false},
	} {
		record := launch.Record{State: c.state, Settlement: c.end, Reservation: launch.Reservation{Boot: c.boot}}
		if got := installStands(record, c.grant); got != c.want {
			t.Errorf("%s: %t", name, got)
		}
	}
}

func TestWaitingOnlyStartsNothing(t *testing.T) {
	j := At(state.Dir(t.TempDir()), "run")
	got, err := j.Work(t.Context(), Assignment{Entry: model.Entry{Number: 2}, Reach: WaitOnly})
	if err != nil || got.Code != model.Interrupted || got.Entry != 2 || durable.Exists(j.Worktree()) {
		t.Errorf("%+v, %v", got, err)
	}
}
