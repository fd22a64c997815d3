package answers

import (
	"testing"

	"github.com/drover-cli/drover/internal/engine/looks"
	"github.com/drover-cli/drover/internal/model"
)

func TestWhenAnAnswerFits(t *testing.T) {
	view := func(source, prompt, guide string) View {
		return View{Source: source, Method: model.MethodFiles{
			Own: map[string]string{"prompt.md": prompt, "guide.md": guide}, Requested: []string{"prompt.md"},
		}}
	}
	named, starting := view("s", "edited", "g"), view("s", "p", "edited")
	starting.Method.StartWorkers = true
	named.Method = named.Method.Given("Open prompt.md.")
	sawNothing := looks.Record{Complete: true}
	for name, test := range map[string]struct {
		told  string
		looks looks.Record
		today View
		fits  bool
	}{
		"the same":                         {today: view("s", "p", "g"), fits: true},
		"another step's prompt":            {today: view("s", "edited", "g"), fits: true},
		"a prompt that the ask names":      {told: "Open prompt.md.", today: named},
		"a file that it could open":        {today: view("s", "p", "edited")},
		"another source":                   {today: view("edited", "p", "g")},
		"changes that it did not see":      {looks: sawNothing, today: view("edited", "p", "edited"), fits: true},
		"what may be the worker's wrapper": {looks: sawNothing, today: starting},
	} {
		then := view("s", "p", "g")
		then.Method = then.Method.Given(test.told)
		roots := looks.Roots{Source: t.TempDir(), Worktree: t.TempDir()}
		fits, err := Entry{View: then, Looks: test.looks}.Fits(t.Context(), test.today, roots)
		if fits != test.fits || err != nil {
			t.Errorf("%s: got %t, %v", name, fits, err)
		}
	}
}
