package conformance

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/engine/looks"
)

// What random sources and searches are made of: all on which Go and ripgrep might disagree.
var (
	randomNames = []string{"a.go", "b.md", "A.GO", "é.go", "src/a.go", "src/c.txt", "src/deep/d.go", "x/src/e.go"}
	randomWords = []string{
		"key", "KEY", "\u212Aey", "keys", "keyſ", "kéy", "ékey", "k٣y", "k1y", "k y", "k\u00a0y", "k\vy", "k\xffy", "f(x)",
		"other", "other", "more", " ", " ", "\n", "\n", "\n", "\n", "\r\n", "\x00", "\ufeff", "\xff\xfek\x00e\x00y\x00",
	}
	randomRules    = []string{"*.go", "!a.go", "src/", "/a.go", "deep", "*.log", "**/c.*", "[a-b].*", "# key", "src/*"}
	randomGlobs    = []string{"", "", "", "*.go", "*.{md,txt}", "src/**", "**/src/*.go", "!*.md", "??.go", "[!a].go"}
	randomPatterns = []string{
		"key", "keys", `\bkey\b`, `\Bkey`, `k\wy`, `k\dy`, `k\sy`, `k\Sy`, `k\Wy`, "k.y", "k[^e]y", "^key", "key$", "^$",
		"key|more", `f\(x\)`, "(?i)KEYS", `\<key`, "k[a-z&&[^e]]y", `k\pLy`, "(?x)k e y", `key\s+other`, "(key){2}", "",
	}
)

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func randomText(random *rand.Rand, from []string, most int, separator string) string {
	var text string
	for range random.IntN(most + 1) {
		text += pick(random, from) + separator
	}
	return text
}

// editAtRandom adds to a file, rewrites it, removes it, or rewrites an ignore file.
func editAtRandom(s *session, random *rand.Rand) {
	name := "source/" + pick(random, randomNames)
	old, _ := os.ReadFile(filepath.Join(s.root, name))
	more := randomText(random, randomWords, 4, "")
	switch random.IntN(6) {
	case 0:
		s.must(os.RemoveAll(filepath.Join(s.root, name)))
	case 1:
		s.write("source/"+pick(random, []string{".ignore", "src/.ignore"}), randomText(random, randomRules, 2, "\n"))
	case 2:
		s.write(name, more)
	case 3:
		s.write(name, more+string(old))
	default:
		s.write(name, string(old)+more)
	}
}

// searchThenRead is a deterministic worker: it searches with the real ripgrep, and reads the start of its first hit.
func searchThenRead(s *session, ripgrep string, search looks.Look) (answer string, looked []looks.Look) {
	run := func(args ...string) string {
		query := search.Query
		args = append(args, "--no-config", "--hidden", "--sort=path", "--glob="+search.Glob, "--regexp="+query.Pattern)
		for flag, set := range map[string]bool{"-i": query.IgnoreCase, "-F": query.Literal, "-U": query.Multiline} {
			if set {
				args = append(args, flag)
			}
		}
		command := exec.Command(ripgrep, append(args, ".")...)
		command.Dir, command.Env = s.Places.Source, []string{}
		output, err := command.Output()
		if failed, ok := errors.AsType[*exec.ExitError](err); !ok || failed.ExitCode() != 1 {
			s.must(err)
		}
		return string(output)
	}
	looked = []looks.Look{search}
	switch search.Query.Shows {
	case looks.ShowsCounts:
		return run("--count"), looked
	case looks.ShowsLines:
		return run("--line-number", fmt.Sprint("--context=", search.Query.Context)), looked
	default:
		answer = run("--files-with-matches")
	}
	first, _, found := strings.Cut(answer, "\n")
	if !found {
		return answer, looked
	}
	content, err := os.ReadFile(filepath.Join(s.Places.Source, first))
	s.must(err)
	lines := slices.Collect(strings.Lines(string(content)))
	read := looks.Look{Kind: looks.Read, Root: looks.Source, Path: filepath.Clean(first), Lines: looks.Lines{Count: 2}}
	return answer + strings.Join(lines[:min(2, len(lines))], ""), append(looked, read)
}

func TestWhileARecordHoldsAWorkerAnswersTheSame(t *testing.T) {
	t.Parallel()
	ripgrep := ripgrepOfCodex(t)
	held, needless := 0, 0
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := &session{T: t, root: t.TempDir()}
		s.Places.Source = s.dir("source")
		s.write("source/a.txt", "always searched")
		roots := looks.Roots{Source: s.Places.Source}
		for range 15 {
			editAtRandom(s, random)
		}
		search := looks.Look{Kind: looks.Search, Root: looks.Source, Path: ".", Glob: pick(random, randomGlobs)}
		search.Query = looks.Query{
			Pattern: pick(random, randomPatterns), Context: random.IntN(2),
			IgnoreCase: random.IntN(3) == 0, Literal: random.IntN(10) == 0, Multiline: random.IntN(6) == 0,
			Shows: pick(random, []looks.Shows{looks.ShowsLines, looks.ShowsCounts, looks.ShowsNames}),
		}
		var bought string
		var record looks.Record
		for edit := range 10 {
			editAtRandom(s, random)
			afresh, looked := searchThenRead(s, ripgrep, search)
			holds, err := record.Holds(t.Context(), roots)
			s.must(err)
			if holds && afresh != bought {
				t.Fatalf("seed %d, edit %d: %+v holds, yet %q became %q", seed, edit, search, bought, afresh)
			}
			if holds {
				held++
				continue
			}
			if record.Complete && afresh == bought {
				needless++
			}
			bought = afresh
			record, err = looks.Take(t.Context(), roots, looked)
			s.must(err)
		}
	}
	if held < 2*needless {
		t.Errorf("of the edits that changed no answer, %d kept the record and %d broke it", held, needless)
	}
}
