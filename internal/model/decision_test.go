package model

import (
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/model/target"
)

// request is a situation with nothing on record, changed by each of some steps.
func request(steps ...func(*Situation)) Situation {
	s := Situation{
		Plan:   Plan{Branch: "main", Method: Method{Name: "m", Digest: "v1", Results: "results/m", Snapshot: "files"}},
		Target: target.Target{Identity: "example.com/a/b", Locator: "https://example.com/a/b"},
	}
	for _, step := range steps {
		step(&s)
	}
	return s
}

// latest records a run of the request as it is so far.
func latest(status Status, changes ...func(*Run)) func(*Situation) {
	return func(s *Situation) {
		s.Latest = &Run{ID: "old", Plan: new(s.Plan), Target: s.Target, Status: status}
		for _, change := range changes {
			change(s.Latest)
		}
	}
}

func begun(r *Run)    { r.Allocated, r.Revision = true, "r1" }
func cleaned(r *Run)  { r.Cleaned = true }
func withheld(r *Run) { r.Integration = Withheld }
func waiting(r *Run)  { r.Integration = Waiting }

func stalled(r *Run) { r.Code, r.Reason = AttemptsSpent, "draft failed: "+WasSilent }

func because(code Code) func(*Run) { return func(r *Run) { r.Code = code } }

func force(s *Situation)        { s.Plan.Force = true }
func trial(s *Situation)        { s.Plan.Method.Trial = true }
func committed(s *Situation)    { s.Plan.Method.Trial = false }
func editMethod(s *Situation)   { s.Plan.Method.Digest = "v2" }
func answers(s *Situation)      { s.Plan.Method.Answers = "a1" }
func editSettings(s *Situation) { s.Plan.Method.Profile.Digest = "p2" }
func editProgram(s *Situation)  { s.Plan.Method.Programs = "p2" }
func editRootFile(s *Situation) { s.Plan.Method.Snapshot = "other files" }
func respell(s *Situation)      { s.Target.Locator = "git@example.com:a/b" }
func otherBranch(s *Situation)  { s.Plan.Branch = "other" }
func repeated(s *Situation)     { s.FinishesForce = true }
func dirty(s *Situation)        { s.NoNewRuns = true }

func outcomes(known Outcomes) func(*Situation) { return func(s *Situation) { s.Outcomes = &known } }

func TestDecideOnTheLatestRun(t *testing.T) {
	tests := []struct {
		name      string
		situation Situation
		action    Action
		reason    Code
		note      string
	}{
		{"never asked for", request(), ReadOutcomes, Unchecked, ""},
		{"running", request(latest(Running)), KeepRun, Unfinished, ""},
		{"running, forced", request(latest(Running), force), KeepRun, Unfinished, ""},
		{"running, method edited", request(latest(Running), editMethod), KeepRun, Unfinished, "continues as recorded"},
		{"in attention", request(latest(Attention), force), KeepRun, Unfinished, ""},
		{"queued", request(latest(Pending)), KeepRun, Unfinished, ""},
		{"queued, method edited", request(latest(Pending), editMethod), ReadOutcomes, Unchecked, ""},
		{"queued for another branch", request(latest(Pending), otherBranch), ReadOutcomes, Unchecked, ""},
		{"begun for another branch", request(latest(Pending, begun), otherBranch), KeepRun, Unfinished, ""},
		{"stopped", request(latest(Stopped)), KeepRun, AwaitsRetry, ""},
		{"stopped, forced", request(latest(Stopped), force), ReadOutcomes, Unchecked, ""},
		{"forced, stopped, retyped", request(force, latest(Stopped), repeated), RetryRun, ForceUndone, "is retried"},
		{"forced, failed, retyped", request(force, latest(Failed), repeated), RetryRun, ForceUndone, "drover clean"},
		{"forced, cleaned, retyped", request(force, latest(Stopped, cleaned), repeated), ReadOutcomes, Unchecked, ""},
		{
			"forced, records lost, retyped", request(force, latest(Failed, because(GuardRefused)), repeated),
			ReadOutcomes, Unchecked, "",
		},
		{"stopped, prices edited", request(answers, latest(Stopped), editSettings), KeepRun, AwaitsRetry, "keeps the prices"},
		{"stalled, stall edited", request(answers, latest(Stopped, stalled), editSettings), ReadOutcomes, Unchecked, ""},
		{"queued, prices edited", request(answers, latest(Pending), editSettings), ReadOutcomes, Unchecked, ""},
		{"stopped and cleaned", request(latest(Stopped, cleaned)), ReadOutcomes, Unchecked, ""},
		{"failed, method edited", request(latest(Failed), editMethod), ReadOutcomes, Unchecked, ""},
		{"failed, worker edited", request(latest(Failed), editProgram), ReadOutcomes, Unchecked, ""},
		{"unreachable, respelt", request(latest(Stopped), respell), ReadOutcomes, Unchecked, ""},
		{"reached, respelt", request(latest(Stopped, begun), respell), KeepRun, AwaitsRetry, ""},
		{
			"unprepared, mended", request(latest(Failed, because(PreparationFailed)), editRootFile),
			ReadOutcomes, Unchecked, "",
		},
		{"begun, other files", request(latest(Failed, begun), editRootFile), KeepRun, AwaitsRetry, "--method m --force`"},
		{"uncommitted", request(latest(Published, waiting), force), KeepRun, AwaitsIntegration, ""},
		{"withheld", request(latest(Published, withheld)), ReadOutcomes, Unchecked, ""},
		{"integrated", request(latest(Integrated)), ReadOutcomes, Unchecked, ""},
		{"forced anew", request(force, latest(Integrated)), ReadOutcomes, Unchecked, ""},
		{"forced by this command", request(force, latest(Integrated), repeated), KeepRun, ForcedAlready, ""},
		{"forced, then edited", request(force, latest(Integrated), repeated, editMethod), ReadOutcomes, Unchecked, ""},
		{"dirty, begun", request(latest(Running), dirty), KeepRun, Unfinished, ""},
		{"dirty, finished", request(latest(Integrated), dirty), KeepRun, Unchecked, ""},
		{"dirty, forced", request(latest(Integrated), dirty, force), Refuse, NeedsNewRun, ""},
		{"dirty, new", request(dirty), Refuse, NeedsNewRun, ""},
		{"tried while running", request(latest(Running), trial), Refuse, TrialConflict, "drover resume"},
		{"tried while uncommitted", request(latest(Published, waiting), trial), Refuse, TrialConflict, "integrate"},
		{"tried when stopped", request(latest(Stopped), trial), Refuse, TrialConflict, "drover retry"},
		{"tried while queued", request(latest(Pending), trial, editMethod), ReadOutcomes, Unchecked, "takes its place"},
		{"trial committed", request(trial, latest(Running), committed), AdoptTrial, Unfinished, ""},
		{"trial outdated", request(trial, latest(Running), committed, editMethod), KeepRun, Unfinished, "differs"},
	}
	for _, test := range tests {
		got := Decide(test.situation)
		noteFits := strings.Contains(got.Note, test.note) && (test.note != "" || got.Note == "")
		if got.Action != test.action || got.Reason != test.reason || !noteFits {
			t.Errorf("%s: got %s because %s, with the note %q", test.name, got.Action, got.Reason, got.Note)
		}
	}
}

func TestDecideOnOutcomes(t *testing.T) {
	result := &Basis{Run: "result", MethodDigest: "v1", Revision: "r1", Status: Integrated}
	stale := &Basis{Run: "stale", MethodDigest: "v0", Revision: "r1", Status: Integrated}
	older := []Basis{{Run: "older", MethodDigest: "v1", Revision: "r1", Status: Published, Commit: "c"}}
	local := []Basis{{Run: "local", MethodDigest: "v1", Revision: "r1", Status: Local}}
	unchanged, moved := map[string]bool{"r1": true}, map[string]bool{"r1": false}
	report := []string{"report.md"}
	unedited := func(s *Situation) { s.Outcomes.EditsChecked = true }
	edited := func(names ...string) func(*Situation) {
		return func(s *Situation) { s.Outcomes.EditsChecked, s.Outcomes.Edits = true, names }
	}
	lost := func(run string) func(*Situation) {
		return func(s *Situation) { s.Outcomes.Lost = map[string]bool{run: true} }
	}
	current := outcomes(Outcomes{Committed: result, Unchanged: unchanged})
	outdated := func() func(*Situation) { return outcomes(Outcomes{Committed: result, Unchanged: moved}) }
	damaged := func() func(*Situation) {
		return outcomes(Outcomes{Committed: result, Missing: report, Unchanged: unchanged})
	}
	reverted := func() func(*Situation) {
		return outcomes(Outcomes{Committed: stale, Earlier: older, Unchanged: unchanged})
	}
	tests := []struct {
		name      string
		situation Situation
		action    Action
		reason    Code
	}{
		{"no result", request(outcomes(Outcomes{})), Analyse, Missing},
		{"source not asked", request(outcomes(Outcomes{Committed: result})), AskSource, Unchecked},
		{"current", request(current), UseCurrent, UpToDate},
		{"current, and recorded so", request(latest(Integrated), current), KeepRun, UpToDate},
		{"current, with a failure on record", request(latest(Failed, cleaned), current), UseCurrent, UpToDate},
		{"forced", request(current, force), Analyse, Forced},
		{"completed locally", request(outcomes(Outcomes{Earlier: local, Unchanged: unchanged})), UseCurrent, UpToDate},
		{"source moved, edits unknown", request(outdated()), CheckEdits, SourceChanged},
		{"source moved", request(outdated(), unedited), Analyse, SourceChanged},
		{"source moved, result edited", request(outdated(), edited("a")), ProtectEdited, ResultEdited},
		{"source moved, tried", request(outdated(), trial), Analyse, SourceChanged},
		{"method changed", request(outcomes(Outcomes{Committed: stale}), unedited), Analyse, MethodChanged},
		{"foreign folder", request(outcomes(Outcomes{Foreign: true})), ProtectEdited, ResultEdited},
		{"deleted", request(outcomes(Outcomes{Earlier: older, Unchanged: unchanged})), ReuseResult, UpToDate},
		{"method reverted", request(reverted(), unedited), ReuseResult, UpToDate},
		{"method reverted, result edited", request(reverted(), edited("a")), ProtectEdited, ResultEdited},
		{"method reverted, result lost", request(reverted(), unedited, lost("older")), Analyse, MethodChanged},
		{"damaged", request(damaged(), edited("report.md")), ReuseResult, UpToDate},
		{"damaged, tried, edits unknown", request(damaged(), trial), CheckEdits, SourceChanged},
		{"damaged, tried", request(damaged(), trial, edited("report.md")), ReuseResult, UpToDate},
		{"damaged and edited", request(damaged(), edited("a", "report.md")), ProtectEdited, ResultEdited},
		{"damaged for good", request(damaged(), edited("report.md"), lost("result")), ProtectEdited, ResultEdited},
	}
	for _, test := range tests {
		if got := Decide(test.situation); got.Action != test.action || got.Reason != test.reason {
			t.Errorf("%s: got %s because %s", test.name, got.Action, got.Reason)
		}
	}
}

func TestOnlyAnUnfinishedForcedRunMakesItsCommandUnfinished(t *testing.T) {
	for status, want := range map[Status]bool{
		Pending: true, Running: true, Attention: true, Stopped: true, Failed: true, Integrated: false, Local: false,
	} {
		s := request(force, latest(status))
		commands := UnfinishedForce{}
		commands.Note(*s.Latest, s.Plan, s.Target)
		if got := commands.Covers(*s.Latest); got != want {
			t.Errorf("with a run that is %s, the command counts as unfinished: %t", status, got)
		}
	}
}
