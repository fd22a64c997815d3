package session

import (
	"fmt"

	"github.com/drover-cli/drover/internal/model"
)

// Advice says what to type for a session outside an analysis, or is empty if it needs nothing.
func (s State) Advice(id string) string {
	switch s.Status {
	case model.Attention:
		return fmt.Sprintf("Look with `drover logs %s` and `drover delegations --json`; "+
			"`drover acknowledge %[1]s && drover recover` allows one more launch.", id)
	case model.Running:
		return fmt.Sprintf("It goes on in the background. Wait with `drover recover`, "+
			"or end it with `drover cancel %s`.", id)
	case model.Failed:
		return "Fix the cause, then go on with `drover recover`."
	case model.Pending:
		if s.Code == model.Budget {
			return "Go on with `drover recover`, and give it a new --max-cost or --max-tokens."
		}
		return "Go on with `drover recover`."
	default:
		return ""
	}
}
