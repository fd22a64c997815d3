package starter_test

import (
	"errors"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	rendering "github.com/yuin/goldmark/v2/renderer/html"

	"github.com/drover-cli/drover/internal/workspace/config"
	"github.com/drover-cli/drover/internal/workspace/starter"
	"github.com/drover-cli/drover/internal/workspace/workflow"
)

func TestWriteKeepsWhatIsThere(t *testing.T) {
	dir := folder(t, workflow.Files{"drover.toml": "mine", "methods/review/prompt.md": "mine"})
	written, err := starter.Write(dir)
	if err != nil || !slices.Contains(written, "methods/inventory/workflow.star") {
		t.Fatalf("wrote %v, %v", written, err)
	}
	settings, _ := os.ReadFile(filepath.Join(dir, "drover.toml"))
	review, _ := os.ReadDir(filepath.Join(dir, "methods/review"))
	if string(settings) != "mine" || len(review) != 1 {
		t.Errorf("drover.toml is %q and review holds %v", settings, review)
	}
	if again, err := starter.Write(dir); err != nil || len(again) > 0 {
		t.Errorf("a second call wrote %v, %v", again, err)
	}
}

func TestSettingsAreValidAlsoWithTheExamplesEnabled(t *testing.T) {
	text, err := os.ReadFile("workspace/drover.toml")
	if err != nil {
		t.Fatal(err)
	}
	enabled := regexp.MustCompile(`(?m)^# (\[|\w+ = )`).ReplaceAll(text, []byte("$1"))
	for profiles, data := range map[int][]byte{1: text, 7: enabled} {
		if c, err := config.Parse(data); err != nil || len(c.Profiles) != profiles || c.DefaultMethod != "review" {
			t.Errorf("got %+v, %v", c, err)
		}
	}
}

func TestInventory(t *testing.T) {
	if load(t, "inventory").Asks() {
		t.Error("inventory would need a model")
	}
	const odd = "a|b <img src=x> [l](u) `c` *d* _e_ ~~f~~ &amp; \\|"
	h := newHost(t, workflow.Files{
		"main.go": "a\nb\n", "a_test.go": "c\n", "go.mod": "", "data.json": "\n\n\n\n\n", odd + "/Makefile": "",
	})
	files := h.analyse("inventory", workflow.Target{Name: "x\n# y", Gaps: []string{"submodule lib"}})
	contains(t, files["summary.json"], `"language": "Go"`, `"code_lines": 3`, `"test_files": 1`,
		`"licence": null`, `"ecosystems": "Go, Make"`, `"complete": false`)
	contains(t, files["summary.json"], "{\n  \"language\": \"Go\",\n  \"code_lines\": 3,\n  \"licence\"")
	var page strings.Builder
	source := []byte(files["report.md"])
	document := parser.New(parser.WithExtensions(extension.NewGFMParser())).Parse(source)
	renderer := rendering.New(rendering.WithExtensions(extension.NewGFMHTMLRenderer()))
	if err := renderer.Render(&page, source, document); err != nil {
		t.Fatal(err)
	}
	contains(t, page.String(), "<h1>Inventory of x # y</h1>",
		"<td>submodule lib</td>", "<td>"+html.EscapeString(odd)+"/Makefile</td>")

	contains(t, newHost(t, nil).analyse("inventory", workflow.Target{})["summary.json"], `"files": 0`, `"language": null`)
}

func TestFind(t *testing.T) {
	h := newHost(t, workflow.Files{"main.go": "a\nold()\n"})
	h.worker = func(_ workflow.Ask, attempt int) workflow.Files {
		evidence := []string{`"main.go:2"`, `{"path": "main.go", "line": 1, "quote": "old()"}`}[attempt-1]
		return workflow.Files{
			"report.md":    "One place: `main.go:1`.",
			"summary.json": `{"answer": "One.", "findings": [{"title": "t", "severity": "low", "evidence": ` + evidence + "}]}",
		}
	}
	files := h.analyse("find", workflow.Target{})
	contains(t, files["report.md"]+files["summary.json"], "`main.go:2`", `"line": 2`)
	h.analyse("find", refreshed(files))
	contains(t, h.asks["update"][0].Inputs["last-summary.json"], "old()")
}

func provenance(identity, digest, day string) string {
	return fmt.Sprintf(`{"format": 1, "identity": %q, "source": {"revision": "r"}, `+
		`"method": {"digest": %q}, "finished_at": "2030-01-%sT00:00:00Z"}`, identity, digest, day)
}

func TestCompare(t *testing.T) {
	h := newHost(t, workflow.Files{
		"a/provenance.json": provenance("h/a", "new", "03"),
		"a/summary.json":    "\ufeff" + `{"db": "x|y\nz", "ok": true, "tags": ["p", "q"], "findings": [{}, {}]}`,
		"b/provenance.json": provenance("h/b", "old", "01"),
		"b/summary.json":    `{"db": "` + strings.Repeat("é", 500) + `"}`,
		"c/provenance.json": provenance("h/c", "new", "02"),
		"c/summary.json":    "{",
		"notes/todo.md":     "",
	})
	h.worker = func(workflow.Ask, int) workflow.Files { return workflow.Files{"comparison.md": "The essay."} }
	files := h.analyse("compare", workflow.Target{Params: map[string]string{"missing": "h/d\nh/e", "stale": "h/c"}})
	contains(t, files["report.md"], "The essay.", "| Target | db | ok | tags | findings | Analysed |",
		`| h/a | x\|y z | yes | p, q | 2 | 2030-01-03 |`,
		"é… |", "| h/c |  |", "| h/e | missing", "| h/c | stale", "| h/b | stale: made by another",
		"| c | unreadable", "| notes | unreadable")
	contains(t, files["summary.json"], `"compared": 3`)
	contains(t, h.asks["compare"][0].Inputs["results.jsonl"], `"folder":"a"`)
	contains(t, h.analyse("compare", workflow.Target{})["report.md"], "others may be missing")

	_, err := load(t, "compare").Analyse(t.Context(), newHost(t, workflow.Files{"src/main.go": ""}), workflow.Target{})
	if _, ok := errors.AsType[*workflow.Stop](err); !ok {
		t.Errorf("a folder without results gave %v", err)
	}
}
