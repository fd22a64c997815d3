package main

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

// malformed is what each target's worker writes: as its summary, its report and its logs.
var malformed = map[string]string{
	"bytes":    "{\"a\": \"\xff\xfe\xed\xa0\x80\", \"\xc0\": 1}",
	"controls": `{"a": "\u0000\u001b[2J\u009b", "\u0001": 1, "\u0002": 2, "b": "</script><!--"}`,
	"deep":     `{"a": ` + strings.Repeat("[", 9990) + strings.Repeat("]", 9990) + "}",
	"halves":   `{"a": "\ud800", "\udc00": 1}`,
	"long":     `{"a": "` + strings.Repeat("é", 100_000) + `", "` + strings.Repeat("k", 100_000) + `": {"b": 1}}`,
	"names":    `{"identity": 1, "Status": 2, "verdict": 3, "verdict": 4, "=a": 5, "'=a": 6}`,
	"numbers":  `{"a": 1e999, "b": ` + strings.Repeat("9", 200_000) + "}",
	"raw":      strings.Repeat("\x00\x1b\xff", 30_000),
}

// The worker also claims figures whose sum no number holds.
const malformedWorker = `name=${DROVER_TARGET##*/}
echo '{"cost_usd": 1e308, "input_tokens": 9223372036854775807, "model": "\u001b[2J"}' >"$DROVER_USAGE_FILE"
tee summary.json report.md <"$SANDBOX/texts/$name" | tee /dev/stderr
`

// malformedWorkspace has a source for each malformed text, and one that is named sound.
func malformedWorkspace(t *testing.T) (s *drovertest.Sandbox, sources []string) {
	s = drovertest.Scripted(t, `
def analyse(target):
    return ask("write", "Go.", outputs = ["report.md", "summary.json"])
`, malformedWorker, "")
	texts := maps.Clone(malformed)
	texts["sound"] = `{"verdict": "fine"}`
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		s.Write("texts/"+name, texts[name])
		s.Write("sources/"+name+"/README.md", "# "+name+"\n")
		sources = append(sources, s.Path("sources/"+name))
	}
	return s, sources
}

// wantPortableJSON fails for a document that any common reader refuses, or that readers differ on.
func wantPortableJSON(t *testing.T, what, document string) {
	t.Helper()
	unescaped := strings.ToLower(strings.ReplaceAll(document, `\\`, ""))
	if !utf8.ValidString(document) || strings.Contains(unescaped, `\ud`) {
		t.Errorf("%s is not Unicode", what)
	}
	if err := checkJSONValue(json.NewDecoder(strings.NewReader(document)), 64); err != nil {
		t.Errorf("%s: %.200v", what, err)
	}
}

func checkJSONValue(decoder *json.Decoder, levels int) error {
	token, err := decoder.Token()
	opening, nests := token.(json.Delim)
	if err != nil || !nests {
		return err
	}
	if levels == 0 {
		return fmt.Errorf("too deep at byte %d", decoder.InputOffset())
	}
	keys := map[json.Token]bool{}
	for decoder.More() {
		if opening == '{' {
			key, err := decoder.Token()
			if err != nil || keys[key] {
				return fmt.Errorf("the key %q is repeated or unreadable", key)
			}
			keys[key] = true
		}
		if err := checkJSONValue(decoder, levels-1); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}

func wantPlainText(t *testing.T, what, text string) {
	t.Helper()
	steers := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	if !utf8.ValidString(text) || strings.ContainsFunc(text, steers) {
		t.Errorf("%s is not plain text: %.300q", what, text)
	}
}

func TestMalformedResultsSpoilNoExport(t *testing.T) {
	drovertest.Slow(t)
	t.Parallel()
	s, sources := malformedWorkspace(t)
	wantPlainText(t, "the ending", s.Run(append([]string{"analyse"}, sources...)...).Exits(0).Stdout)
	wantPlainText(t, "the commits", s.Git("log", "--format=%B"))
	for _, command := range [][]string{{"status"}, {"inspect", "raw"}, {"logs", "raw"}, {"logs", "bytes"}} {
		what := strings.Join(command, " ")
		wantPlainText(t, what, s.Run(command...).Exits(0).Stdout)
		wantPortableJSON(t, what, s.Run(append(command, "--json")...).Exits(0).Stdout)
	}
	wantPortableJSON(t, "the report", s.Run("report", "--json").Exits(0).Stdout)

	sheet := s.Run("report", "--csv").Exits(0).Stdout
	wantPlainText(t, "the CSV", sheet)
	records, err := csv.NewReader(strings.NewReader(sheet)).ReadAll()
	if err != nil || len(records) != len(sources)+1 {
		t.Fatalf("the CSV has %d lines: %v", len(records), err)
	}
	header, sound := records[0], records[len(records)-1]
	if len(slices.Compact(slices.Sorted(slices.Values(header)))) != len(header) {
		t.Errorf("two columns are alike: %.30q", header)
	}
	if at := slices.Index(header, "verdict"); at < 0 || sound[at] != "fine" {
		t.Errorf("the sound result is %q", sound)
	}
	for _, cell := range slices.Concat(records...) {
		if utf8.RuneCountInString(cell) > 32767 {
			t.Errorf("a spreadsheet cannot hold %.20q…", cell)
		}
	}

	client := newMCPClient(s)
	mcpCall[mcpStatus](client, "status", `{}`)
	for name := range malformed {
		for _, tool := range []string{"inspect", "logs", "result"} {
			mcpCall[struct{}](client, tool, `{"target": %q}`, s.Path("sources/"+name))
		}
	}

	s.Env = append(s.Env, "DROVER_SOURCE="+s.Path("workspace/results/m"))
	wantPortableJSON(t, "tool results", s.Run("tool", "results").Exits(0).Stdout)

	s.Run("report", "-o", s.Path("page.html")).Exits(0)
	page := openInBrowser(t, "file://"+s.Path("page.html"))
	for _, name := range append(slices.Collect(maps.Keys(malformed)), "sound") {
		page.click("#table td b", name)
		page.shows("#subject", name)
		page.click("#tabs button", "summary.json")
		page.shows("#tabs [aria-pressed=true]", "summary.json")
		page.isInert()
	}
	page.shows("#pane dd", "|fine|")
}

func TestAMalformedReasonSpoilsNoListing(t *testing.T) {
	t.Parallel()
	s, _ := malformedWorkspace(t)
	s.Commit(map[string]string{"methods/m/workflow.star": `
def analyse(target):
    stop(ask("write", "Go.", outputs = ["report.md"])["report.md"] * 10 + "the end")
`})
	ending := s.Run("analyse", s.Path("sources/raw"), s.Path("sources/long")).Exits(2).Stdout
	wantPlainText(t, "the ending", ending)
	wantPlainText(t, "the CSV", s.Run("report", "--csv").Exits(0).Stdout)
	for _, command := range []string{"status", "report"} {
		document := s.Run(command, "--json").Exits(0).Stdout
		wantPortableJSON(t, command, document)
		if strings.Contains(document, "the end") || strings.Count(document, "…") != 2 {
			t.Errorf("%s has %d bytes, and its reasons are not cut", command, len(document))
		}
	}
}

func TestMalformedAnswersSpoilNoQuery(t *testing.T) {
	t.Parallel()
	s, sources := malformedWorkspace(t)
	s.Write("schema.json", `{"type": "object", "properties": {"verdict": {}}}`)
	query := []string{"query", "Is it sound?", "--profile", "script", "--schema", s.Path("schema.json")}
	query = append(query, sources...)

	// Texts that the schema's check cannot read stop their targets.
	table := s.Run(query...).Exits(2).Stdout
	wantPlainText(t, "the answers", table)
	if !strings.Contains(table, "  fine") {
		t.Errorf("the sound answer is not in the table:\n%.2000s", table)
	}
	wantPortableJSON(t, "the answers", s.Run(append(query, "--json")...).Exits(2).Stdout)
}
