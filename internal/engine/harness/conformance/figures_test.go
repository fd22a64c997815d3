package conformance

import (
	"encoding/json"
	"testing"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/claude"
)

func TestImpossibleFiguresLeaveAReportThatCanBeStored(t *testing.T) {
	report := judgeLog(t, claude.New(), harness.Thread{ID: "t"},
		`{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1800000000000}}`,
		`{"type":"result","is_error":true,"api_error_status":429,"api_error":"usage_limit_reached","result":"limit",`+
			`"modelUsage":{"a":{"costUSD":1e308,"inputTokens":-5},"b":{"costUSD":1e308}}}`)
	if _, err := json.Marshal(report); err != nil {
		t.Fatal(err)
	}
	if report.Class != harness.Limited || !report.ResetAt.IsZero() ||
		!report.Usage.CostUnknown || !report.Usage.TokensUnknown {
		t.Errorf("report = %+v", report)
	}
}
