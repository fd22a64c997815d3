package sharing

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/engine/answers"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/testutil/gittest"
	"github.com/drover-cli/drover/internal/workspace"
)

// machine is a clone with a store of its own, and the runs of that clone.
type machine struct {
	gittest.Repo
	Exchange
	runs []model.Run
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newOrigin(t *testing.T) gittest.Repo {
	origin := gittest.New(t)
	origin.Commit(map[string]string{"README.md": "A workspace.\n"})
	return origin
}

func newMachine(t *testing.T, origin gittest.Repo) *machine {
	clone := gittest.Repo{T: t, Dir: t.TempDir()}
	clone.Git("clone", "--quiet", origin.Dir, ".")
	ws := must(workspace.Open(t.Context(), clone.Dir))
	return &machine{Repo: clone, Exchange: Exchange{Workspace: ws, Store: answers.In(t.TempDir())}}
}

func entry(run, identity, text string, minute int) answers.Entry {
	return answers.Entry{
		Key: answers.NewKey(identity, text), Target: identity, Files: map[string][]byte{"notes.txt": []byte(text)},
		Origin: answers.Origin{Run: run, At: time.Date(2030, 1, 1, 0, minute, 0, 0, time.UTC)},
	}
}

// pay stores an answer of a new run of this clone.
func (m *machine) pay(identity, text string, minute int) answers.Ref {
	run := model.Run{
		ID:     fmt.Sprint(filepath.Base(m.Dir), "-", len(m.runs)),
		Target: target.Target{Identity: identity, Name: identity},
		Plan:   &model.Plan{Branch: "main", Method: model.Method{Results: "results/m"}},
	}
	m.runs = append(m.runs, run)
	return must(m.Store.Put(entry(run.ID, identity, text, minute)))
}

func (m *machine) push() (Pushed, error) { return m.Push(m.T.Context(), must(m.Collect(m.runs))) }

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func TestOnlyTheAnswersOfTheWorkspacesOwnRunsTravel(t *testing.T) {
	origin := newOrigin(t)
	here, there := newMachine(t, origin), newMachine(t, origin)
	a, b := here.pay("a", "one", 1), here.pay("b", "two", 2)
	must(here.Store.Put(entry("another workspace's", "a", "private", 3)))
	must(here.Store.Put(entry("another workspace's", "c", "private", 4)))
	expect(t, "the push", must(here.push()), Pushed{Added: 2})
	expect(t, "the second push", must(here.push()), Pushed{})

	expect(t, "the pull of one target", must(there.Pull(t.Context(), "a")), Pulled{Added: 1})
	expect(t, "has a but not b", there.Store.Has(a) && !there.Store.Has(b), true)
	expect(t, "the pull of all", must(there.PullAll(t.Context())), Pulled{Added: 1})
	expect(t, "answers there", len(must(there.Store.All())), 2)
}

func TestMachinesThatPushAtOnceLoseNothing(t *testing.T) {
	origin := newOrigin(t)
	var machines []*machine
	for i := range 4 {
		m := newMachine(t, origin)
		m.pay("a", fmt.Sprint("about a, from ", i), i)
		m.pay("b", fmt.Sprint("about b, from ", i), i)
		machines = append(machines, m)
	}
	var pushing sync.WaitGroup
	for _, m := range machines {
		pushing.Go(func() {
			pushed, err := m.push()
			expect(t, "the error", err, nil)
			expect(t, "the push", pushed, Pushed{Added: 2})
		})
	}
	pushing.Wait()
	expect(t, "the pull", must(newMachine(t, origin).PullAll(t.Context())), Pulled{Added: 8})
}

func TestOriginKeepsTheNewestAnswersAndNoHistory(t *testing.T) {
	origin := newOrigin(t)
	here, there := newMachine(t, origin), newMachine(t, origin)
	oldest := here.pay("a", "the oldest", 0)
	must(here.push())
	for i := range MaxAnswers {
		here.pay("a", fmt.Sprint(i), 1+i)
	}
	huge := here.pay("a", strings.Repeat("x", MaxBytes), 1000)
	expect(t, "the push", must(here.push()), Pushed{Added: MaxAnswers, Left: 1})
	expect(t, "commits", origin.Git("rev-list", "--count", originRefs+refName("a")), "1")
	expect(t, "the pull", must(there.PullAll(t.Context())), Pulled{Added: MaxAnswers})
	expect(t, "has the oldest or the huge one", there.Store.Has(oldest) || there.Store.Has(huge), false)
}

func TestAPullRefusesWhatIsDamagedOrMisplaced(t *testing.T) {
	origin := newOrigin(t)
	here, there := newMachine(t, origin), newMachine(t, origin)
	sound, cut, other := here.pay("a", "sound", 1), here.pay("a", "cut", 2), here.pay("b", "another target's", 3)
	text := func(ref answers.Ref) string { return string(must(here.Store.Export(ref))) }
	// The commit also has the README.
	commit := origin.Commit(map[string]string{
		sound.String(): text(sound), cut.String(): text(cut)[:100], other.String(): text(other), "renamed": text(cut),
	})
	origin.Git("update-ref", originRefs+refName("a"), commit)
	expect(t, "the pull", must(there.PullAll(t.Context())), Pulled{Added: 1, Refused: 4})
	expect(t, "has the sound one", there.Store.Has(sound), true)

	expect(t, "the push that mends it", must(here.push()), Pushed{Added: 2})
	expect(t, "the next pull", must(there.PullAll(t.Context())), Pulled{Added: 2})
}

func TestNothingIsPushedWhereResultsAreFiltered(t *testing.T) {
	const all = "results/** filter=crypt\n"
	for name, arrange := range map[string]func(*machine){
		"committed":        func(m *machine) { m.Commit(map[string]string{".gitattributes": all}) },
		"uncommitted":      func(m *machine) { m.Write(".gitattributes", all) },
		"an answer's file": func(m *machine) { m.Write(".gitattributes", "*.txt filter=crypt\n") },
		"a result's other file": func(m *machine) {
			m.Commit(map[string]string{m.runs[0].Order().ResultPath() + "/keys.csv": "k\n"})
			m.Write(".gitattributes", "*.csv filter=crypt\n")
		},
		"on the run's branch": func(m *machine) {
			m.Commit(map[string]string{".gitattributes": all})
			m.Git("switch", "--quiet", "--create", "other", "HEAD~")
		},
	} {
		t.Run(name, func(t *testing.T) {
			origin := newOrigin(t)
			m := newMachine(t, origin)
			m.pay("a", "secret", 1)
			arrange(m)
			_, err := m.push()
			if err == nil || !strings.Contains(err.Error(), "the Git filter crypt") {
				t.Errorf("the push's error is %v", err)
			}
			expect(t, "refs on origin", origin.Git("for-each-ref", "refs/drover"), "")
		})
	}
}
