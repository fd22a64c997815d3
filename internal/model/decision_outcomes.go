package model

import (
	"fmt"
	"slices"
	"strings"
)

// This is the half of Decide that concerns what earlier runs have left.

// decideOnOutcomes says what a new run would come to.
func (s Situation) decideOnOutcomes() Decision {
	known := s.Outcomes
	if known == nil {
		return Decision{Action: ReadOutcomes, Reason: Unchecked}
	}
	if s.Plan.Force {
		return s.analyse()
	}
	// A result that lacks files is committed again, unless that would undo other edits.
	damaged := len(known.Missing) > 0
	if damaged && !known.EditsChecked {
		return checkEdits(s.analyse())
	}
	if damaged && !slices.Equal(known.Edits, known.Missing) {
		return s.unlessEdited(s.analyse())
	}
	for _, basis := range known.candidates() {
		if known.Lost[basis.Run] && basis.Status == Published || !basis.SameMethod(s.Plan.Method, s.Target) {
			continue
		}
		unchanged, asked := known.Unchanged[basis.Revision]
		if !asked {
			return Decision{Action: AskSource, Reason: Unchecked, Basis: &basis}
		}
		if unchanged {
			return s.use(basis)
		}
	}
	return s.unlessEdited(s.analyse())
}

// candidates are the outcomes that could make a run needless, the best first.
func (o Outcomes) candidates() []Basis {
	if o.Committed == nil {
		return o.Earlier
	}
	committed := *o.Committed
	if len(o.Missing) > 0 {
		committed.Status = Published
	}
	if i := slices.IndexFunc(o.Earlier, func(b Basis) bool { return b.Run == committed.Run }); i >= 0 {
		committed.Commit = o.Earlier[i].Commit
	}
	return append([]Basis{committed}, o.Earlier...)
}

func (s Situation) use(basis Basis) Decision {
	if basis.Status != Published {
		return Decision{Action: UseCurrent, Reason: UpToDate, Basis: &basis}
	}
	reuse := Decision{Action: ReuseResult, Reason: UpToDate, Basis: &basis}
	committed := s.Outcomes.Committed
	// An older result that comes back replaces the committed one, as a new one would.
	if basis.Commit != "" && (committed == nil || committed.Run != basis.Run) {
		return s.unlessEdited(reuse)
	}
	return reuse
}

// analyse gives the reason for a run by the target's last outcome.
func (s Situation) analyse() Decision {
	last := s.Outcomes.Last()
	decision := Decision{Action: Analyse, Basis: last}
	switch {
	case last == nil:
		decision.Reason = Missing
	case s.Plan.Force:
		decision.Reason = Forced
	case last.SameMethod(s.Plan.Method, s.Target):
		decision.Reason = SourceChanged
	default:
		decision.Reason = MethodChanged
	}
	return decision
}

// Last is the outcome that a new one would succeed: the committed result, or else the newest other. It may be nil.
func (o Outcomes) Last() *Basis {
	candidates := o.candidates()
	if len(candidates) == 0 {
		return nil
	}
	return &candidates[0]
}

// unlessEdited stops a decision whose result would replace a person's work.
func (s Situation) unlessEdited(decision Decision) Decision {
	known := s.Outcomes
	edits := known.Edits
	switch {
	case s.Plan.Method.Trial || known.Committed == nil && !known.Foreign:
		return decision
	case known.Foreign:
		edits = []string{"it has no readable provenance.json"}
	case !known.EditsChecked:
		return checkEdits(decision)
	case len(edits) == 0:
		return decision
	}
	order := Order{Plan: s.Plan, Target: s.Target}
	note := fmt.Sprintf("the result in %s was edited by hand (%s); to replace it, use %s",
		order.ResultPath(), strings.Join(edits, ", "), order.ForceAdvice())
	return Decision{Action: ProtectEdited, Reason: ResultEdited, Note: note}
}

// checkEdits puts off a decision until the result's edits are known.
func checkEdits(decision Decision) Decision {
	decision.Action = CheckEdits
	return decision
}
