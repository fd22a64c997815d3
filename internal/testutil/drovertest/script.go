package drovertest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// RunScripts runs the testscript journeys in dir. Under -race their drover is
// built with the race detector, and a race in any of its processes fails the script.
//
// Besides testscript's own commands, a script has:
//
//	drover CODE ARG...    run drover, which must exit with CODE
//	commit DIR            commit everything in DIR, making it a repository if need be
//	json PATH VALUE       the last stdout has VALUE at a path such as targets.0.status
//	jsonenv NAME PATH     set a variable from the last stdout
//	lines FILE N          FILE has N lines; a missing file has none
//	await FILE N          wait until FILE has at least N lines
func RunScripts(t *testing.T, dir string) {
	drover := BuildWithRace(t, "drover")
	testscript.Run(t, testscript.Params{
		Dir: dir, RequireExplicitExec: true, RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			races := filepath.Join(env.WorkDir, "race")
			env.Vars = append(env.Vars, Environment(env.WorkDir, drover)...)
			env.Vars = append(env.Vars, "GORACE=atexit_sleep_ms=0 log_path="+races)
			env.Defer(func() {
				KillAll(env.Getenv("DROVER_STATE"))
				reports, _ := filepath.Glob(races + ".*")
				for _, report := range reports {
					text, _ := os.ReadFile(report)
					t.Errorf("%s", text)
				}
			})
			return os.MkdirAll(env.Getenv("HOME"), 0o755)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"drover": positive(2, runDrover), "commit": positive(1, commit), "json": positive(2, checkJSON),
			"jsonenv": positive(2, setFromJSON), "lines": positive(2, checkLines), "await": positive(2, awaitLines),
		},
	})
}

// positive makes a script command that cannot be negated and takes at least so many arguments.
func positive(least int, command func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < least {
			ts.Fatalf("takes at least %d arguments, and no !", least)
		}
		command(ts, args)
	}
}

func runDrover(ts *testscript.TestScript, args []string) {
	got := "0"
	if err := ts.Exec("drover", args[1:]...); err != nil {
		got = strings.TrimPrefix(err.Error(), "exit status ")
	}
	if got != args[0] {
		ts.Fatalf("drover exited with %s, want %s", got, args[0])
	}
}

func commit(ts *testscript.TestScript, args []string) {
	const script = `cd "$0" && find . -name '*.sh' -exec chmod +x {} + && { test -e .git || git init -q -b main; } &&
		git add -A && git commit -q --allow-empty -m Change`
	for _, dir := range args {
		ts.Check(ts.Exec("sh", "-c", script, ts.MkAbs(dir)))
	}
}

func checkJSON(ts *testscript.TestScript, args []string) {
	if got := jsonAt(ts, args[0]); got != args[1] {
		ts.Fatalf("%s is %s, want %s", args[0], got, args[1])
	}
}

func setFromJSON(ts *testscript.TestScript, args []string) { ts.Setenv(args[0], jsonAt(ts, args[1])) }

// jsonAt is a string as it is, and any other value as JSON. The path element length is an array's length.
func jsonAt(ts *testscript.TestScript, path string) string {
	value := json.RawMessage(ts.ReadFile("stdout"))
	for key := range strings.SplitSeq(path, ".") {
		var object map[string]json.RawMessage
		var array []json.RawMessage
		if json.Unmarshal(value, &array) == nil {
			object = map[string]json.RawMessage{"length": json.RawMessage(fmt.Sprint(len(array)))}
			for i, element := range array {
				object[strconv.Itoa(i)] = element
			}
		} else {
			ts.Check(json.Unmarshal(value, &object))
		}
		value = object[key]
		if value == nil {
			ts.Fatalf("%s: there is no %s", path, key)
		}
	}
	text := string(value)
	if value[0] == '"' {
		ts.Check(json.Unmarshal(value, &text))
	}
	return text
}

func countLines(ts *testscript.TestScript, args []string) (got, want int) {
	want, err := strconv.Atoi(args[1])
	ts.Check(err)
	data, _ := os.ReadFile(ts.MkAbs(args[0]))
	return strings.Count(string(data), "\n"), want
}

func checkLines(ts *testscript.TestScript, args []string) {
	if got, want := countLines(ts, args); got != want {
		ts.Fatalf("%s has %d lines, want %d", args[0], got, want)
	}
}

func awaitLines(ts *testscript.TestScript, args []string) {
	enough := func() bool {
		got, want := countLines(ts, args)
		return got >= want
	}
	if !Eventually(enough) {
		ts.Fatalf("gave up waiting for %s lines in %s", args[1], args[0])
	}
}
