package config_test

import (
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/drover-cli/drover/internal/workspace/config"
)

const sample = `default_method = "review" # für alle
default_profile = "claude"
on_finish = ["notify"]

[profiles.claude]
harness = "claude"
prices = { input = 3, output = 1.5 }

[methods.review]
include = ["./tools/"]
context = ["notes"]
results = "reviews/"

[agents.lead]
instructions = "agents/lead.md"
delegates = ["a", "b"]
[agents.a]
delegates = ["b"]
[agents.b]
`

func TestFileAsUsersSaveIt(t *testing.T) {
	want, err := config.Parse([]byte(sample))
	if err != nil {
		t.Fatal(err)
	}
	got := want.Methods["review"].Include[0] + " " + want.ResultsOf("review") + " " + want.ResultsOf("other")
	if got != "tools reviews results/other" {
		t.Errorf("paths: %s", got)
	}
	crlf := strings.ReplaceAll(sample, "\n", "\r\n")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(sample)
	saved := map[string]string{"BOM": "\ufeff" + sample, "CRLF": crlf, "UTF-16LE": little, "UTF-16BE": big}
	for name, text := range saved {
		if got, err := config.Parse([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, test := range []struct{ text, want string }{
		{"\ndefault_method = review", "drover.toml:2: "},
		{"\n\ndefault_methd = 'a'", `:3: default_methd: unknown key; did you mean "default_method"?`},
		{"Default_Method = 'a'", `did you mean "default_method"?`},
		{"[profile.a]\nharness = 'pi'", `:1: profile: unknown key; did you mean "profiles"?`},
		{"[profiles.a]\nharness = 'pi'\nmodl = 'x'", `:3: profiles.a.modl: unknown key; did you mean "model"?`},
		{
			"[profiles.a]\nharness = 'pi'\nprices = {inptu = 1}",
			`:3: profiles.a.prices.inptu: unknown key; did you mean "input"?`,
		},
		{
			"[profiles.a]\nharness = 'pi'\ndefault_profile = 'a'",
			":3: profiles.a.default_profile: this key belongs at the top",
		},
		{"\n[profiles.a]\nharness = 'cloud'", ":2: profiles.a: harness"},
		{"[methods.a]\ninstall = 'uv sync'", `:2: methods.a.install: must be a list, such as ["uv", "sync"], not text`},
		{"[methods.a]\ninclude = [1]", ":2: methods.a.include: each item must be text in quotes, not a whole number"},
		{"[[methods]]", "methods: must be a table, not a list"},
		{"default_method = 2020-01-01", "must be text in quotes, not a date"},
		{"default_profile = 'x'", `:1: default_profile: no profile is named "x"`},
		{"default_method = '../x'", "must start with a letter"},
		{"[agents.'-a']", "must start with a letter"},
		{"on_finish = ['']", "must name a program"},
		{"[agents.a]\nprofile = 'x'", `:2: agents.a.profile: no profile is named "x"`},
		{"[agents.lead]\ndelegates = ['led']", `no agent is named "led"; did you mean "lead"?`},
		{"[agents.a]\nmax_children = -1", "at least 1"},
		{"[agents.a]\ninstructions = '/etc/motd'", "inside the workspace"},
		{"[agents.a]\ndelegates = ['a']", "cycle: a -> a"},
		{
			"agents.a.delegates = ['b']\nagents.b.delegates = ['a']",
			":2: agents.b.delegates: delegation goes in a cycle: a -> b -> a",
		},
		{"[methods.a]\ninclude = ['x/../../y']", "inside the workspace"},
		{"[methods.a]\ncontext = ['.']", "whole workspace"},
		{"[methods.a]\ninclude = ['results']", "every result would make the others stale"},
		{"[methods.a]\ninclude = ['x']\ncontext = ['x/y']", "either included or context"},
		{"[methods.a]\ncontext = ['methods/a/notes']", "in the method's folder"},
		{"[methods.a]\nresults = 'x/.GIT/y'", "inside .git"},
		{"[methods.a]\nresults = 'methods/a/out'", "outside methods"},
		{"[methods.a]\nresults = 'x\\y'", "backslash"},
		{"methods.a.results = 'out'\nmethods.b.results = 'Out/b'", "give each method its own folder"},
		{"methods.a.results = 'results'\nmethods.b.context = ['x']", `the results of method "b"`},
	} {
		if _, err := config.Parse([]byte(test.text)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%q\n got: %v\nwant: %s", test.text, err, test.want)
		}
	}
}

func TestEveryProblemIsReportedInOrder(t *testing.T) {
	for _, text := range []string{
		"default_profile = 'x'\ncolour = 1\nagents.a.delegates = ['a']",
		"on_finish = 1\ndefault_method = true\nagents.a.profile = 'x'",
	} {
		_, err := config.Parse([]byte(text))
		if err == nil {
			t.Fatalf("%q was accepted", text)
		}
		var places []string
		for line := range strings.Lines(err.Error()) {
			places = append(places, strings.Fields(line)[0])
		}
		if got := strings.Join(places, ""); got != "drover.toml:1:drover.toml:2:drover.toml:3:" {
			t.Errorf("%q:\n%v", text, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add("[[a.b]]\n'c'.\"d\" = [{e = 1}]")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := config.Parse([]byte(text)); err != nil && !strings.HasPrefix(err.Error(), config.FileName) {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}
