package outcome

import (
	"strings"
	"unicode"
)

// Step is a command for the operator to type.
type Step struct {
	Command string `json:"command"`
	Why     string `json:"why"`
}

// Steps is what to type for a target that needs the operator, in order.
func (t Target) Steps() []Step {
	name := Quote(t.Identity)
	resume := Step{"drover resume", "goes on"}
	switch {
	case t.Code == AuditInterrupted:
		return []Step{{"drover acknowledge " + name, "lets the audit go on"}, resume}
	case t.Status == Attention:
		return []Step{{"drover acknowledge " + name, "allows one replacement launch"}, resume}
	case t.Code == ResultEdited:
		return []Step{{"drover retry " + name, "once the edit is undone; or repeat your command with --force to replace it"}, resume}
	case t.Code == WorkflowError:
		return []Step{{"git commit", "a fix to the method, then repeat your command: a changed method starts a new run"}}
	case t.Status == Stopped || t.Status == Failed:
		return []Step{{"drover retry " + name, "once the cause is dealt with; finished steps are not repeated"}, resume}
	case t.Code == IntegrationRefused:
		return []Step{{"drover integrate", "once the cause is dealt with; no worker runs again"}}
	case t.Status == Published:
		return []Step{{"drover integrate " + name, "commits the result"}}
	case t.Code == Budget || t.Code == TargetBudget:
		return []Step{{"drover resume --max-cost DOLLARS", "goes on under a new cap"}}
	case t.Status == Pending:
		return []Step{resume}
	}
	return nil
}

// Quote makes text one word for a POSIX shell.
func Quote(text string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("/._-:@+,=", r)
	}
	if text != "" && !strings.ContainsFunc(text, special) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
