package conformance

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/registry"
	"github.com/drover-cli/drover/internal/engine/looks"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
)

func eachWitness(t *testing.T, test func(*rig)) {
	t.Parallel()
	for _, cli := range []agenttest.CLI{agenttest.Claude, agenttest.Pi} {
		t.Run(string(cli), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, cli, agenttest.APIKey)
			r.installRipgrep()
			test(r)
		})
	}
}

// looked returns the looks of the latest launch.
func (r *rig) looked() ([]looks.Look, error) {
	adapter, err := registry.For(r.Profile.Harness)
	r.must(err)
	return adapter.(harness.Witness).Looks(r.Profile, r.Places, filepath.Join(r.Places.Launch, "stdout"))
}

// call makes the calls in a new conversation. The lines of each result are sorted, since their order is chance.
func (r *rig) call(calls ...agenttest.Reply) []string {
	r.Thread = harness.Thread{}
	r.steps(append(slices.Clone(calls), agenttest.Say("Done."))...)
	r.launch("Look.", harness.Answered)
	results := r.model.Last().Results()
	for i, result := range results {
		result, _, _ = strings.Cut(result, "\n\n<system-reminder>\n<total_tokens>")
		results[i] = strings.Join(slices.Sorted(strings.SplitSeq(result, "\n")), "\n")
	}
	return results
}

// lookingCalls make one look each.
func (r *rig) lookingCalls() []agenttest.Reply {
	tool := agenttest.Tool
	calls := []agenttest.Reply{
		agenttest.Read("pkg/b.go"), agenttest.Read(r.Places.Source + "/new.txt"), agenttest.Read("link"),
		agenttest.Read(r.Places.Worktree + "/notes.md"),
	}
	if r.cli == agenttest.Claude {
		return append(calls,
			tool("Read", `{"file_path":"a.go","offset":2,"limit":2}`),
			tool("Grep", `{"pattern":"needle"}`),
			tool("Grep", `{"pattern":"NEEDLE","-i":true,"output_mode":"count","glob":"*.go,*.c"}`),
			tool("Grep", `{"pattern":"need\\w+","output_mode":"content","-A":1,"type":"go"}`),
			tool("Grep", `{"pattern":"needle.three","multiline":true,"output_mode":"content","path":"a.go"}`),
			tool("Grep", `{"pattern":"needle","path":"pkg"}`),
			tool("Glob", `{"pattern":"pkg/*.go"}`),
			tool("Grep", `{"pattern":"needle","glob":"vendor/"}`),
			tool("Glob", `{"pattern":"pkg"}`),
			tool("Glob", `{"pattern":"pkg/linked/*.go"}`),
			tool("Glob", `{"pattern":"*.go","path":"pkg"}`))
	}
	calls = append(calls,
		tool("read", `{"path":"@a.go","offset":2,"limit":2}`),
		tool("grep", `{"pattern":"needle"}`),
		tool("grep", `{"pattern":"NEEDLE","ignoreCase":true,"context":1,"glob":"*.go"}`),
		tool("grep", `{"pattern":"needle","literal":true,"path":"pkg"}`),
		tool("ls", `{}`),
		tool("ls", `{"path":"pkg"}`))
	// No pinned package brings fd, so Pi's find is checked only where the system has it.
	if fd, err := harness.LookPath("fdfind", os.Getenv("PATH")); err == nil {
		r.must(os.Symlink(fd, r.user.Home+"/.pi/agent/bin/fd"))
		calls = append(calls, tool("find", `{"pattern":"pkg/*.go"}`), tool("find", `{"pattern":"*.md"}`))
	}
	return calls
}

func TestALookHoldsOnlyWhileTheRealToolReturnsTheSame(t *testing.T) {
	eachWitness(t, func(r *rig) {
		r.write("source/a.go", "one\nneedle\nthree\nfour\n")
		r.write("source/pkg/b.go", "needle\n")
		r.write("source/vendor/v.txt", "nothing\n")
		r.write("worktree/notes.md", "notes\n")
		r.must(os.Symlink("a.go", r.Places.Source+"/link"))
		r.must(os.Symlink("../vendor", r.Places.Source+"/pkg/linked"))
		roots := looks.Roots{Source: r.Places.Source, Worktree: r.Places.Worktree}
		calls := r.lookingCalls()
		before := r.call(calls...)
		looked, err := r.looked()
		r.must(err)
		if len(looked) != len(calls) {
			r.Fatalf("%d calls made the looks %+v", len(calls), looked)
		}
		for round, edits := range []map[string]string{
			{"source/vendor/v.txt": "elsewhere\n"},
			{"source/a.go": "one\nneedle\nthree\nfour\nfive\n", "source/vendor/w.go": "needle\n"},
			{"source/a.go": "one\nneedle\n3\nfour\nfive\n", "source/new.md": "", "worktree/notes.md": "more\n"},
			{"source/pkg/C.GO": "Needle\n", "source/x/pkg/d.go": "needlé\n", "source/new.txt": "here\n"},
			{"source/.ignore": "b.go\n", "source/.gitignore": "*.md\n"},
		} {
			records := make([]looks.Record, len(looked))
			for i := range looked {
				records[i], err = looks.Take(r.Context(), roots, looked[i:i+1])
				r.must(err)
			}
			for name, text := range edits {
				r.write(name, text)
			}
			after := r.call(calls...)
			for i, record := range records {
				holds, err := record.Holds(r.Context(), roots)
				r.must(err)
				if holds && before[i] != after[i] {
					r.Errorf("after %q, %+v holds, yet\n%s\nbecame\n%s", edits, looked[i], before[i], after[i])
				}
				if round == 0 && !holds {
					r.Errorf("a change elsewhere breaks %+v", looked[i])
				}
			}
			if changed := !slices.Equal(before, after); changed != (round > 0) {
				r.Errorf("after %q, results changed: %t", edits, changed)
			}
			before = after
		}
	})
}

func TestAnAbsoluteGlobLooksWhereItLeads(t *testing.T) {
	t.Parallel()
	r := newRig(t, agenttest.Claude, agenttest.APIKey)
	r.root = t.TempDir() // the usual one has brackets, which a glob would take for its own
	r.Places.Source = r.dir("source")
	r.write("source/pkg/a.go", "")
	found := r.call(
		agenttest.Tool("Glob", `{"pattern":"`+r.Places.Source+`/pkg/**/*.go"}`),
		agenttest.Tool("Glob", `{"pattern":"`+filepath.Join(r.root, "out")+`/pkg/*.go"}`))
	r.contains("the first glob's result", found[0], "pkg/a.go")
	r.contains("the second glob's result", found[1], "pkg/a.go")
	looked, err := r.looked()
	r.must(err)
	for _, want := range []looks.Look{
		{Kind: looks.Find, Root: looks.Source, Path: "pkg", Glob: "**/*.go"},
		{Kind: looks.Find, Root: looks.Source, Path: ".", Glob: "pkg/*.go"},
	} {
		if !slices.Contains(looked, want) {
			t.Errorf("%+v lacks %+v", looked, want)
		}
	}
}

func TestLooksAreUnknownInDoubt(t *testing.T) {
	eachWitness(t, func(r *rig) {
		r.Profile.Allow = []string{model.AllowShell}
		r.write("source/a.go", "text")
		refused := func(why string) {
			r.Helper()
			if _, err := r.looked(); err == nil || !strings.Contains(err.Error(), why) {
				r.Errorf("the looks' error is %v, want %q", err, why)
			}
		}
		r.call(agenttest.Shell("cat a.go"))
		refused("the worker used")
		r.call(agenttest.Read(r.write("elsewhere.txt", "text")))
		refused("outside the source")
		r.call(r.edit(r.Places.Source+"/a.go", "text", "more"))
		refused("an edit outside")

		r.call(agenttest.Write("report.md", "text"), agenttest.Read(r.write("in/given.md", "text")))
		looked, err := r.looked()
		r.must(err)
		if len(looked) > 0 {
			r.Errorf("inputs and outputs count as looks: %+v", looked)
		}

		stdout := filepath.Join(r.Places.Launch, "stdout")
		log, err := os.ReadFile(stdout)
		r.must(err)
		first, rest, _ := strings.Cut(string(log), "\n")
		r.must(os.WriteFile(stdout, []byte(first+"\n[drover: 9 bytes of this log are cut here]\n"+rest), 0o600))
		refused("cut")
		r.must(os.WriteFile(stdout, []byte(first), 0o600))
		refused("no final event")
		r.Profile.Args = []string{"--append-system-prompt", "notes.md"}
		refused("args")
	})
}
