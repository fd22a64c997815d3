package finding

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"
)

// version is a source, whose files have a line for each word, and its findings as "PLACE TITLE".
type version struct {
	files    map[string]string
	findings []string
}

// life tracks findings through versions, by one of the two ways of knowing the last source.
type life struct {
	stored bool
	hidden string
	n      int
	source fstest.MapFS
	last   []Tracked
	// names has a letter for each id, in the order in which they came.
	names map[string]string
}

// next returns the findings as "LETTER STATE", with a ! if their code has changed in this version.
func (l *life) next(t interface{ Fatal(...any) }, v version) string {
	source := fstest.MapFS{}
	for name, words := range v.files {
		source[name] = &fstest.MapFile{Data: []byte(strings.NewReplacer(" ", "\n", "~", " ").Replace(words) + "\n")}
	}
	var items []string
	for _, f := range v.findings {
		place, title, _ := strings.Cut(f, " ")
		title, more, _ := strings.Cut(title, "|")
		items = append(items, fmt.Sprintf(`{"title": %q, "evidence": %q%s}`, title, strings.Trim(place, "-"), more))
	}
	findings, err := Read([]byte(`{"findings": [` + strings.Join(items, ",") + `]}`))
	if err != nil {
		t.Fatal(err)
	}
	l.n++
	u := Update{
		Origin: Origin{Revision: strconv.Itoa(l.n)}, Findings: findings, Source: source, Anchor: l.stored,
		Covers: func(path string) bool { return l.hidden == "" || path != l.hidden },
		Last:   l.last, LastRevision: strconv.Itoa(l.n - 1),
	}
	if !l.stored && l.source != nil {
		u.LastSource = l.source
	}
	l.last, l.source = u.Track().Join(u.Origin, findings), source
	if l.names == nil {
		l.names = map[string]string{}
	}
	var got []string
	for _, f := range l.last {
		if l.names[f.ID] == "" {
			l.names[f.ID] = string(rune('a' + len(l.names)))
		}
		said := l.names[f.ID] + " " + string(f.State)
		if f.CodeChanged == u.Origin.Revision {
			said += "!"
		}
		got = append(got, said)
	}
	return strings.Join(got, ", ")
}

func one(code string, findings ...string) version {
	return version{map[string]string{"f": code}, findings}
}

func TestWhatBecomesOfAFinding(t *testing.T) {
	const query, twins = "f1 f2 f3 query(input) f4 f5 f6", "f1 f2 call f3 g1 g2 call g3"
	for name, c := range map[string]struct {
		versions []version
		want     string
	}{
		"moved and reworded": {
			[]version{one(query, "f:4 SQL injection"), one("x y "+query, "f:6 Unchecked text reaches the database")},
			"a open",
		},
		"indented, between new neighbours": {
			[]version{one(query, "f:4 SQL injection"), one("f1 x ~~query(input) y", "f:3 Injection")}, "a open",
		},
		"a short line, with all else changed": {
			[]version{one("a x b", "f:2 Old"), one("c d x e", "f:3 Other")}, "a open",
		},
		"cited by a wider range": {[]version{one(query, "f:4 SQL injection"), one(query, "f:2-6 Injection")}, "a open"},
		"cited a line away":      {[]version{one(query, "f:4 SQL injection"), one(query, "f:3 SQL injection")}, "a open"},
		"in a renamed file": {
			[]version{one(query, "f:4 Injection"), {map[string]string{"g": query}, []string{"g:4 Other words"}}}, "a open",
		},
		"edited in place": {
			[]version{one(query, "f:4 Injection"), one("f1 f2 f3 query(other) f4 f5 f6", "f:4 Injection")}, "a open!",
		},
		"mended, and the same fault elsewhere": {
			[]version{one(query, "f:4 Injection"), one("f1 f2 f3 f4 f5 f6 g1 query(other) g2", "f:8 Injection")},
			"b new, a resolved",
		},
		"the same line in a file that had it already": {
			[]version{
				{map[string]string{"f": query, "g": "g1 query(input) g2"}, []string{"f:4 Injection", "f:1 Injection"}},
				{map[string]string{"f": "f1", "g": "g1 query(input) g2"}, []string{"g:2 Injection", "f:1 Injection"}},
			},
			"c new, b open, a resolved",
		},
		"twins change places": {
			[]version{one(twins, "f:3 Call", "f:7 Call"), one("g1 g2 call g3 f1 f2 call f3", "f:3 Call", "f:7 Call")},
			"b open, a open",
		},
		"a twin is removed": {
			[]version{one(twins, "f:3 Call"), one("f1 f2 f3 g1 g2 call g3", "f:6 Call")}, "b new, a resolved",
		},
		"twins swap what is above them": {
			[]version{one("a call x b call x", "f:2 Call", "f:5 Call"), one("b call x y a call z", "f:2 Call", "f:6 Call")},
			"b open, c new, a resolved",
		},
		"a twin is added above": {
			[]version{one(twins, "f:3 Call"), one("h1 h2 call h3 "+twins, "f:3 Call", "f:7 Call")}, "b new, a open",
		},
		"two at one line": {
			[]version{one(query, "f:4 SQL injection", "f:4 Error ignored"), one(query, "f:4 Slow", "f:4 The error is lost")},
			"c new, b open, a resolved",
		},
		"another rule at its line": {
			[]version{one(query, `f:4 Injection|, "rule": "sql"`), one(query, `f:4 Slow|, "rule": "speed"`)},
			"b new, a resolved",
		},
		"another claim and severity at its line": {
			[]version{one(query, `f:4 Slow|, "severity": "low"`), one(query, `f:4 Injection|, "severity": "high"`)},
			"b new, a resolved",
		},
		"missed for a while": {
			[]version{one(query, "f:4 Injection"), one("x " + query), one("x y " + query), one("z "+query, "f:5 Unsafe")},
			"a new",
		},
		"said twice": {[]version{one(query, "f:4 T", "f:4 T"), one("x "+query, "f:5 T", "f:5 T")}, "a open, b open"},
		"with no evidence": {
			[]version{one(query, "- No tests", "- No licence"), one("x", "- No tests at all", "- Old README")},
			"a open, c new, b resolved",
		},
		"a whole file that changes": {[]version{one(query, "./f Too long"), one(query+" x", "./f Too long")}, "a open!"},
		"a quotation on another page": {
			[]version{
				one("pdf", `f#page=2 No notice period|, "quote": "at any time"`),
				one("pdf2", `f#page=3 May end it freely|, "quote": "at any  time"`),
			},
			"a open",
		},
	} {
		for _, stored := range []bool{false, true} {
			l := life{stored: stored}
			var got string
			for _, v := range c.versions {
				got = l.next(t, v)
			}
			if got != c.want {
				t.Errorf("%s (stored anchors: %v): got %q, want %q", name, stored, got, c.want)
			}
		}
	}
}

func TestAResultThatCouldNotSeeAFileResolvesNothingInIt(t *testing.T) {
	for _, stored := range []bool{false, true} {
		l := life{stored: stored}
		l.next(t, version{map[string]string{"f": "f1 f2", "sub/g": "g1 g2 g3"}, []string{"f:1 One", "sub/g:2 Two"}})
		l.hidden = "sub/g"
		if got := l.next(t, one("f1 f2")); got != "a resolved, b open" {
			t.Errorf("without the file: %s", got)
		}
		l.hidden = ""
		back := version{map[string]string{"f": "f1 f2", "sub/g": "x g1 g2 g3"}, []string{"sub/g:3 Other words"}}
		if got := l.next(t, back); got != "b open, a resolved" {
			t.Errorf("with the file again: %s", got)
		}
	}
}

func TestUniqueLinesKeepTheirIDsHoweverTheyAreShuffled(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var lines, before, after, want []string
		for i := range rapid.IntRange(1, 20).Draw(t, "lines") {
			lines = append(lines, fmt.Sprintf("a_long_enough_call(%d)", i))
			before = append(before, fmt.Sprintf("f:%d Same title", i+1))
		}
		shuffled := rapid.Permutation(lines).Draw(t, "order")
		for i, line := range shuffled {
			after = append(after, fmt.Sprintf("f:%d Other words", i+1))
			want = append(want, string(rune('a'+slices.Index(lines, line)))+" open")
		}
		var l life
		l.next(t, one(strings.Join(lines, " "), before...))
		if got := l.next(t, one(strings.Join(shuffled, " "), after...)); got != strings.Join(want, ", ") {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

// A verdict on a result from before tracking is stored under this id, so it must never change.
func TestTheIDOfAFindingWithNoRecordIsFixed(t *testing.T) {
	var none *Tracking
	joined := none.Join(Origin{"github.com/a/b", "review", "abc"}, read(t, `{"findings": [
		{"title": "T", "evidence": "a.go:3"}, {"title": "T", "evidence": "a.go:3"}]}`))
	if got := joined[0].ID + " " + joined[1].ID; got != "0d060cd8c667 aedae3f880a3" || joined[0].State != Open {
		t.Errorf("got %s", got)
	}
}

func TestAnEditedSummaryKeepsItsIDs(t *testing.T) {
	const a, b = `{"title": "A"}`, `{"title": "B"}`
	tracking := Update{Findings: read(t, `{"findings": [`+a+`,`+b+`]}`)}.Track()
	for _, edited := range []string{b, b + `, {"title": "Added"},` + a} {
		if got := tracking.Join(Origin{}, read(t, `{"findings": [`+edited+`]}`)); got[0].ID != tracking.Listed[1].ID {
			t.Errorf("%s: B is %s", edited, got[0].ID)
		}
	}
	got := tracking.Join(Origin{}, read(t, `{"findings": [{"title": "Mended"},`+b+`]}`))
	if got[0].ID != tracking.Listed[0].ID {
		t.Errorf("a reworded finding is %s", got[0].ID)
	}
}

func TestResultsFromBeforeTrackingAreComparedByWording(t *testing.T) {
	var none *Tracking
	before := none.Join(Origin{Revision: "1"}, read(t, `{"findings": [
		{"title": "The key is logged", "evidence": "a.go:3"}, {"title": "No timeout", "evidence": "a.go:9"}]}`))
	after := none.Join(Origin{Revision: "2"}, read(t, `{"findings": [
		{"title": "Race", "evidence": "a.go:9"}, {"title": "The API key is logged", "evidence": "a.go:5"}]}`))
	c := Compare(before, after, true)
	if len(c.New) != 1 || c.New[0].Title != "Race" || len(c.Resolved) != 1 || c.Resolved[0].Title != "No timeout" {
		t.Errorf("new: %+v\nresolved: %+v", c.New, c.Resolved)
	}
}
