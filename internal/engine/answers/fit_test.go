package answers

import (
	"os"
	"testing"
	"testing/fstest"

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

func TestALookAtAFileThatNoDigestCoversCounts(t *testing.T) {
	worktree := func(method, glossary string) looks.Roots {
		roots := looks.Roots{Source: t.TempDir(), Worktree: t.TempDir()}
		err := os.CopyFS(roots.Worktree, fstest.MapFS{
			"GLOSSARY.md": {Data: []byte(glossary)}, "methods/" + method + "/guide.md": {Data: []byte("A guide.")},
		})
		if err != nil {
			t.Fatal(err)
		}
		return roots
	}
	record, err := looks.Take(t.Context(), worktree("m", "old"), []looks.Look{
		{Kind: looks.Read, Root: looks.Worktree, Path: "GLOSSARY.md"},
		{Kind: looks.Read, Root: looks.Worktree, Path: "methods/m/guide.md"},
	})
	if err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		today looks.Roots
		fits  bool
	}{
		"the same":         {worktree("m", "old"), true},
		"a renamed method": {worktree("renamed", "old"), true},
		"an edited file":   {worktree("m", "new"), false},
	} {
		fits, err := Entry{Looks: record}.Fits(t.Context(), View{}, test.today)
		if fits != test.fits || err != nil {
			t.Errorf("%s: got %t, %v", name, fits, err)
		}
	}
}
