package tools

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/engine/looks"
)

// What random sources and calls are made of.
var (
	randomFiles = []string{
		"source/a.go", "source/b.md", "source/README.md", "source/é.go", "source/src/a.go", "source/src/deep/d.go",
		"source/x/src/e.go", "source/scope.md", "worktree/guide.md",
	}
	randomWords = []string{"key", "KEY", "k\xffy", "f(x)", "other", " ", "\n", "\n", "\n", "\r\n", "\x00", "\ufeff"}
	randomPaths = []string{
		".", ".", "a.go", "src", "src/a.go", "x/../src/deep", "src/*.go", "scope.md", "link", "link/a.go", "../in",
		"ROOT/source/b.md", "ROOT/worktree", "ROOT/worktree/guide.md",
	}
	randomGlobs    = []string{"", "", "*.go", "*.{md,txt}", "src/**", "**/src/*.go", "!*.md"}
	randomPatterns = []string{"key", "(?i)key", `k.y`, "^key", "key$", "^$", "key|other", "f(", `\bkey\b`}
	randomLinks    = []string{"src", "a.go", "x/src", "gone", "../in"}
)

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (r *rig) editAtRandom(random *rand.Rand) {
	name := pick(random, randomFiles)
	var more string
	for range random.IntN(5) {
		more += pick(random, randomWords)
	}
	switch random.IntN(8) {
	case 0:
		r.must(os.RemoveAll(r.path(name)))
	case 1:
		r.must(os.RemoveAll(r.path("source/" + pick(random, []string{"src", "x"}))))
	case 2:
		r.must(os.RemoveAll(r.path("source/link")))
		r.must(os.Symlink(pick(random, randomLinks), r.path("source/link")))
	case 3:
		r.put(name, more+r.content(name))
	default:
		r.put(name, r.content(name)+more)
	}
}

// move puts the folders elsewhere, as the next run has them.
func (r *rig) move() {
	moved := newRig(r.T, nil)
	for _, name := range []string{"source", "worktree", "in"} {
		r.must(os.Remove(moved.path(name)))
		r.must(os.Rename(r.path(name), moved.path(name)))
	}
	*r = *moved
}

func (r *rig) roots() looks.Roots {
	return looks.Roots{Source: r.places.Source, Worktree: r.places.Worktree}
}

// record fingerprints the looks, and passes them through JSON as the store of answers does.
func (r *rig) record(looked []looks.Look) (stored looks.Record) {
	record, err := looks.Take(r.Context(), r.roots(), looked)
	r.must(err)
	text, err := json.Marshal(record)
	r.must(err)
	r.must(json.Unmarshal(text, &stored))
	return stored
}

func (r *rig) holds(record looks.Record) bool {
	holds, err := record.Holds(r.Context(), r.roots())
	r.must(err)
	return holds
}

// investigate is a deterministic worker. It returns all that it was shown.
func (r *rig) investigate(random *rand.Rand) (shown string, looked []looks.Look) {
	results := []Result{r.tools.Map(r.Context())}
	for range 2 {
		place := fmt.Sprintf(`{"path":%q,"offset":%d,"limit":%d`, pick(random, randomPaths), random.IntN(3), random.IntN(3))
		switch random.IntN(3) {
		case 0:
			results = append(results, r.call("read", place+"}"))
		case 1:
			results = append(results, r.call("list", fmt.Sprintf(`%s,"pattern":%q}`, place, pick(random, randomGlobs))))
		default:
			query := fmt.Sprintf(`%s,"pattern":%q,"glob":%q}`, place, pick(random, randomPatterns), pick(random, randomGlobs))
			results = append(results, r.call("search", query))
		}
	}
	for _, result := range results {
		if result.Doubt != "" {
			r.Fatalf("a look is in doubt: %+v", result)
		}
		shown += result.Text + "\n--\n"
		looked = append(looked, result.Looks...)
	}
	return shown, looked
}

func TestARecordHoldsExactlyWhileAWorkerWouldSeeTheSame(t *testing.T) {
	t.Parallel()
	outcomes := map[bool]int{}
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		r := newRig(t, map[string]string{"in/scope.md": "an input that a file of the source can hide"})
		for range 15 {
			r.editAtRandom(random)
		}
		investigate := func() (string, []looks.Look) { return r.investigate(rand.New(rand.NewPCG(seed, 1))) }
		bought, looked := investigate()
		record := r.record(looked)
		r.move()
		for edit := range 10 {
			r.editAtRandom(random)
			afresh, looked := investigate()
			holds := r.holds(record)
			if holds != (afresh == bought) {
				t.Fatalf("seed %d, edit %d: holds is %t, and %q became %q", seed, edit, holds, bought, afresh)
			}
			outcomes[holds]++
			bought, record = afresh, r.record(looked)
		}
	}
	if outcomes[true] < 50 || outcomes[false] < 50 {
		t.Errorf("too few cases of one kind to prove anything: %v", outcomes)
	}
}

func TestTheMapCountsButOutlastsOrdinaryCommits(t *testing.T) {
	t.Parallel()
	for added, holds := range map[string]bool{
		"notes.txt": true, "README.md": true, "src/new.go": true, "src/new/new.go": true,
		"package.json": false, "vendor/new.go": false,
	} {
		r := newRig(t, map[string]string{"source/README.md": "", "source/main.go": "", "source/src/a.go": ""})
		shown := r.tools.Map(t.Context())
		if !strings.HasSuffix(shown.Text, ": README.md, src/") {
			t.Fatalf("the map is %q", shown.Text)
		}
		record := r.record(shown.Looks)
		r.put(filepath.Join("source", added), "new")
		if r.holds(record) != holds {
			t.Errorf("after a change to %s, holds is %t", added, !holds)
		}
	}
}
