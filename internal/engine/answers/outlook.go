package answers

import (
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/model"
)

// SourceState is what a dry run knows of a source, beside the revision that an answer was given at.
type SourceState int

// The states.
const (
	SourceUnasked SourceState = iota
	SourceSame
	SourceChanged
)

// Outlook says what a new run would probably do at each step of the target's last one: that of its result,
// whose steps are given, or else the newest in the store. It cannot know the requests, which only
// running the workflow makes, so it goes by what those were made from.
func (s Store) Outlook(
	target string, last []model.AnsweredStep, m model.Method, source func(revision string) SourceState,
) ([]model.StepOutlook, error) {
	refs, err := s.List(target)
	if err != nil {
		return nil, err
	}
	stored := s.Load(refs)
	if len(last) == 0 {
		last = newestSteps(stored, m)
	}
	var outlook []model.StepOutlook
	for _, step := range last {
		best := model.StepOutlook{Expect: model.ExpectBought, Why: "no answer of it is stored"}
		compared := false
		for _, entry := range stored {
			if entry.Origin.Role != step.Role {
				continue
			}
			one := entry.outlook(m, source)
			if !compared || likelihood(one) > likelihood(best) {
				best = one
			}
			compared = true
		}
		best.Place = step.Place
		best.Role = step.Role
		outlook = append(outlook, best)
	}
	doubtWhatFollows(outlook)
	return outlook, nil
}

// doubtWhatFollows marks the steps whose inputs may come from one that is bought.
func doubtWhatFollows(steps []model.StepOutlook) {
	first := slices.IndexFunc(steps, func(step model.StepOutlook) bool { return step.Expect == model.ExpectBought })
	if first < 0 {
		return
	}
	// The branches of a parallel do not wait for each other.
	stage, _, _ := strings.Cut(steps[first].Place, "/")
	for i := first + 1; i < len(steps); i++ {
		if steps[i].Expect == model.ExpectReused && !strings.HasPrefix(steps[i].Place, stage+"/") {
			steps[i].Expect = model.ExpectUnknown
			steps[i].Why = "reused if its inputs come out the same after " + steps[first].Role
		}
	}
}

// newestSteps are those of the newest run that shared a prompt or schema with m.
func newestSteps(stored []Stored, m model.Method) []model.AnsweredStep {
	newest := slices.IndexFunc(stored, func(e Stored) bool { return e.asksAs(m) })
	if newest < 0 {
		return nil
	}
	var steps []model.AnsweredStep
	for _, entry := range stored {
		if entry.Origin.Run == stored[newest].Origin.Run {
			steps = append(steps, model.AnsweredStep{Place: entry.Origin.Place, Role: entry.Origin.Role})
		}
	}
	slices.SortFunc(steps, model.CompareSteps)
	return slices.Compact(steps)
}

// asksAs reports whether the entry's request quoted a file that m has too.
func (e Entry) asksAs(m model.Method) bool {
	return slices.ContainsFunc(e.Quoted, func(name string) bool { return e.View.Method.Own[name] == m.Files.Own[name] })
}

func likelihood(step model.StepOutlook) int {
	return slices.Index([]model.Expectation{model.ExpectBought, model.ExpectUnknown, model.ExpectReused}, step.Expect)
}

// outlook is Fits, and the comparison of keys, for one who has neither the request nor the source.
func (e Entry) outlook(m model.Method, source func(revision string) SourceState) model.StepOutlook {
	bought := func(why string) model.StepOutlook { return model.StepOutlook{Expect: model.ExpectBought, Why: why} }
	kept := func(expect model.Expectation, why string) model.StepOutlook {
		return model.StepOutlook{Expect: expect, Why: why, Run: e.Origin.Run, SavedUSD: e.Origin.Usage.KnownUSD}
	}
	then := e.View.Method
	edited := slices.DeleteFunc(slices.Clone(e.Quoted), func(name string) bool {
		return then.Own[name] == m.Files.Own[name]
	})
	alike := then.LookAlike(m.Files)
	switch {
	case len(edited) > 0:
		return bought(model.Some(edited) + " changed")
	case e.Origin.Settings != SettingsDigest(m, Answerer(m, e.Origin.Role, e.Origin.Agent)):
		return bought("its profile changed")
	case then.Startup != m.Files.Startup:
		return bought("the standing instructions changed")
	case !alike && (!e.Looks.Complete || m.Files.StartWorkers):
		return bought("files of the method that its worker can see changed")
	}
	state := source(e.Origin.Revision)
	switch {
	case state == SourceChanged && !e.Looks.Complete:
		return bought("the source changed, unless its files are as they were")
	case state == SourceChanged || !alike:
		return kept(model.ExpectUnknown, "reused if all that its worker looked at is unchanged")
	case state == SourceUnasked:
		return kept(model.ExpectReused, "if its request and the source are as before")
	}
	return kept(model.ExpectReused, "if its request is as before")
}
