package model

import "testing"

func TestARetypedForceBuysUnderTheFirstOnesName(t *testing.T) {
	for cleaned, want := range map[bool]string{false: "first", true: "retyped"} {
		stopped := Run{Status: Stopped, Cleaned: cleaned, Plan: &Plan{Force: true, ForceIDs: []string{"first"}}}
		plan := Plan{Force: true, ForceIDs: []string{"retyped"}}
		var commands UnfinishedForce
		commands.Note(stopped, plan, stopped.Target)
		commands.Finish(&plan)
		if got := plan.ForceID(); got != want {
			t.Errorf("cleaned is %t, and it buys as %q", cleaned, got)
		}
	}
}
