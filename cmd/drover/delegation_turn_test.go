package main

import (
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/engine/session"
)

func TestADelegationShowsHowItsDeliveryTurnWent(t *testing.T) {
	t.Parallel()
	for fault, cause := range map[string]string{"exit 7": "exit code 7", "kill -9 $PPID": "keeper died"} {
		s := newTeam(t, leadAndHelper, "lead.1) drover delegate helper a ;;\n"+
			`lead.2) if mkdir "$SANDBOX/once"; then `+fault+"; fi ;;")
		want := func(status session.TurnStatus, cause, row string) {
			t.Helper()
			var listed struct {
				Delegations []struct {
					Status string
					Turn   session.DeliveryTurn `json:"delivery_turn"`
				}
			}
			s.Run("delegations", "--json").Exits(0).Decode(&listed)
			got := listed.Delegations[0]
			if got.Status != "delivered" || got.Turn.Status != status || !strings.Contains(got.Turn.Error, cause) {
				t.Errorf("after %s: %+v", fault, got)
			}
			if table := s.Run("delegations").Exits(0).Stdout; !strings.Contains(table, row) {
				t.Errorf("after %s the table lacks %q:\n%s", fault, row, table)
			}
		}
		s.Run("ask", "lead", "Go.").Exits(3)
		want(session.TurnAttention, cause, "delivered, turn failed (attention)")
		s.Await("the acknowledgement", func() bool { return s.Run("acknowledge", s.sessions()[0].ID).Code == 0 })
		want(session.TurnPending, "", "delivered, turn pending")
		s.Run("recover").Exits(0)
		want(session.TurnAnswered, "", "delivered  ")
	}
}
