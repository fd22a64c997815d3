package run

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace/result"
	"github.com/drover-cli/drover/internal/workspace/workflow"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestLostRecordsAreNeverReplaced(t *testing.T) {
	for seen, want := range map[allocation]allocationAction{
		{}:                  allocateNew,
		{hasEvidence: true}: allocateNew, // killed before the binding
		{bound: true, boundToRun: true, hasEvidence: true}: reuseBinding,
		{bound: true, boundToRun: true}:                    refuseLost,
		{bound: true, hasEvidence: true}:                   refuseLost,
		{reported: true}:                                   refuseLost,
		{hasEvidence: true, hasSource: true}:               refuseLost,
	} {
		if got := seen.action(); got != want {
			t.Errorf("%+v: %s, want %s", seen, got, want)
		}
	}
}

func TestAReplayMustAskForWhatIsOnRecord(t *testing.T) {
	stray := func(text string) request { return request{Digest: "a", Bytes: strayBytes([]string{text}, nil)} }
	for name, c := range map[string]struct {
		first, again request
		mismatch     bool
	}{
		"the same":                      {stray("\xff"), stray("\xff"), false},
		"another request":               {request{Digest: "a"}, request{Digest: "b"}, true},
		"another place":                 {request{Place: "1"}, request{Place: "2"}, true},
		"other bytes that JSON loses":   {stray("\xff"), stray("\xfe"), true},
		"an older record without bytes": {request{Digest: "a"}, stray("\xff"), false},
	} {
		r := records{job.Job(t.TempDir())}
		dir := filepath.Join(r.steps(), "step")
		if err := r.recordRequest(dir, c.first); err != nil {
			t.Fatal(err)
		}
		err := r.recordRequest(dir, c.again)
		doubt, _ := r.doubt(t.Context(), nil)
		if (err != nil) != c.mismatch || (doubt != nil) != c.mismatch {
			t.Errorf("%s: the replay says %v, and an inspection %v", name, err, doubt)
		}
	}
}

func TestTheReceiptNamesTheGravestCause(t *testing.T) {
	unsettled := []turn.Trace{{Record: launch.Record{State: launch.Unsettled}}}
	for name, c := range map[string]struct {
		err    error
		traces []turn.Trace
		want   model.Code
	}{
		"success":                          {nil, nil, ""},
		"a cancelled query":                {fmt.Errorf("read: %w", context.Canceled), nil, model.Cancelled},
		"a full disk":                      {fmt.Errorf("write: %w", syscall.ENOSPC), nil, model.DiskFault},
		"an unknown error":                 {errors.New("oops"), nil, model.Crashed},
		"an unsettled launch alone":        {nil, unsettled, model.UnsettledLaunch},
		"an unsettled launch and a cancel": {model.ErrCancelled, unsettled, model.UnsettledLaunch},
	} {
		got := finishReceipt(model.Receipt{Status: model.Published}, c.err, c.traces)
		if got.Code != c.want || (got.Status == model.Published) != (c.want == "") {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestAFileThatIsHandedOnKeepsItsMasking(t *testing.T) {
	last := &workflow.Previous{
		Files:  workflow.Files{"same": "***", "rewritten": "***"},
		Masked: map[string][]string{"same": {"KEY"}, "rewritten": {"KEY"}},
	}
	provenance := result.Provenance{Masked: map[string][]string{}}
	carryOver(&provenance, workflow.Files{"same": "***", "rewritten": "clean"}, last)
	if len(provenance.Masked) != 1 || len(provenance.Masked["same"]) != 1 {
		t.Errorf("masked is %v", provenance.Masked)
	}
}

func TestAnotherMethodsStepsAreNotHandedOn(t *testing.T) {
	files := workflow.Files{"notice.md": "The same in every version."}
	last := &workflow.Previous{Reason: model.RerunMethod, Files: files, Steps: []model.AnsweredStep{{Role: "old"}}}
	var provenance result.Provenance
	carryOver(&provenance, files, last)
	if len(provenance.Steps) > 0 {
		t.Errorf("the steps are %+v", provenance.Steps)
	}
}
