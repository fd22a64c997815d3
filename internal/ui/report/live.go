package report

import "github.com/drover-cli/drover/internal/model"

// liveScripts are the parts of the page that follow the work.
var liveScripts = []string{"feed.js", "header.js", "timeline.js", "ansi.js", "logs.js", "activity.js"}

// Hold is a hold as the page takes it, which words its end in the reader's zone.
type Hold struct {
	// Text has "{until}" in place of that end.
	Text  string `json:"text"`
	Until int64  `json:"until"`
	Stops bool   `json:"stops"`
}

// Holds converts holds for the page.
func Holds(holds []model.Hold) []Hold {
	shown := make([]Hold, len(holds))
	for i, hold := range holds {
		shown[i] = Hold{model.RewordHoldEnd(hold.String(), "{until}"), milliseconds(hold.Until), hold.Stops()}
	}
	return shown
}

// waits are what the page's header says of why work waits.
type waits struct {
	Holds []Hold `json:"holds"`
	// Pause is empty if it only repeats a hold.
	Pause string `json:"pause,omitempty"`
}

func waitsOf(status model.Summary) waits {
	return waits{Holds: Holds(status.Holds), Pause: model.RewordHoldEnd(status.Pause(), "")}
}

// shownReason leaves the end of a hold to the header.
func shownReason(row Row) model.Text {
	if row.Status != model.Pending {
		return row.Reason
	}
	return model.Text(model.RewordHoldEnd(string(row.Reason), ""))
}
