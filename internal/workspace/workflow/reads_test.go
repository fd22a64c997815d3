package workflow_test

import (
	"slices"
	"testing"
	"testing/fstest"

	"github.com/drover-cli/drover/internal/workspace/workflow"
)

func TestReadsFollowsNamesToReadAndSchemaOnly(t *testing.T) {
	program, err := workflow.Load(fstest.MapFS{
		"helpers.star": {Data: []byte(`
def prompt(*files):
    return "".join([read(file) for file in files])
`)},
		"s.json": {Data: []byte(`{"type": "object"}`)},
		"workflow.star": {Data: []byte(`
load("helpers.star", text = "prompt")
LENSES = ["risk", "style"]

def write(lens, prompts, schema = None):
    prompts = prompts + ["rules.md"]
    return ask(lens, text(*prompts) + "Open guide.md", [lens + ".md", "out.json"], schema = schema)

def analyse(target):
    parallel([lambda lens = lens: write(lens, ["lenses/%s.md" % lens]) for lens in LENSES])
    run(["cat", "data.txt"])
    return write("last", ["./" + "last" + ".md", "{}.txt".format("end")], schema = "s.json")
`)},
	}, "m")
	if err != nil {
		t.Fatal(err)
	}
	reads := program.Reads()
	for _, name := range []string{"lenses/risk.md", "lenses/style.md", "rules.md", "last.md", "end.txt", "s.json"} {
		if !slices.Contains(reads, name) {
			t.Errorf("%s is not among %q", name, reads)
		}
	}
	for _, name := range []string{"risk.md", "guide.md", "data.txt", "out.json"} {
		if slices.Contains(reads, name) {
			t.Errorf("%s is never read", name)
		}
	}
}
