package report

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
)

func rowWith(identity, summary string) Row {
	whole := func(text string) content { return content{data: []byte(text), size: int64(len(text)), found: true} }
	held := parseResult(place{}, whole(`{"format":1,"identity":"x"}`), whole(summary))
	return Row{Target: model.Target{Identity: identity}, Held: held}
}

// sheet is the CSV of some rows, as each line's cells by column.
func sheet(t *testing.T, rows ...Row) (header []string, lines []map[string]string) {
	t.Helper()
	r := Report{Rows: rows, Overview: Overview{Counts: map[model.Status]int{}}}
	r.sum()
	var out strings.Builder
	if err := r.WriteCSV(&out); err != nil {
		t.Fatal(err)
	}
	records, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range records[1:] {
		line := map[string]string{}
		for i, cell := range record {
			line[records[0][i]] = cell
		}
		lines = append(lines, line)
	}
	return records[0][len(leadingColumns) : len(records[0])-len(trailingColumns)], lines
}

func TestASummarysFieldsBecomeCells(t *testing.T) {
	for summary, want := range map[string]map[string]string{
		`{"id": 12345678901234567890, "price": 1.50, "loss": -3, "tiny": 1e-7}`: {
			"id": "12345678901234567890", "price": "1.50", "loss": "-3", "tiny": "1e-7",
		},
		"\ufeff{\r\n\"ok\": true,\r\n\"none\": null}\r\n": {"ok": "true"},
		`{"a": {"b": 1}, "a.b": 2, "": 3}`:                {"a.b": "1", `"a.b"`: "2", `""`: "3"},
		`{"Status": "x", "summary": {"Status": "y"}}`:     {"summary.Status": "x", "summary.summary.Status": "y"},
		`{"tags": ["a", 2, null], "findings": [{}, {}]}`:  {"tags": "a, 2", "findings": "2"},
		`{"a":{"a":{"a":{"a":{"a":{"a":{"a":1}}}}}}}`:     {"a.a.a.a.a.a": `{"a":1}`},
		`"just words"`: {"summary": "just words"},
		`{"cut off`:    {},
		`{"=key": "=1+1", "b": " \t@SUM(A1)", "c": "-3", "d": "\r+x", "e": "a=b", "f": "\u001b[2J"}`: {
			"'=key": "'=1+1", "b": "' \t@SUM(A1)", "c": "'-3", "d": "'\r+x", "e": "a=b", "f": "\ufffd[2J",
		},
	} {
		header, lines := sheet(t, rowWith("x", summary))
		got := map[string]string{}
		for _, name := range header {
			got[name] = lines[0][name]
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s gives %q, want %q", summary, got, want)
		}
	}
}

func TestAnEmptyListIsZeroOnlyAmongCounts(t *testing.T) {
	header, lines := sheet(t,
		rowWith("a", `{"tags": [], "findings": []}`), rowWith("b", `{"findings": [{}], "tags": ["x"]}`))
	if !slices.Equal(header, []string{"tags", "findings"}) || lines[0]["findings"] != "0" || lines[0]["tags"] != "" {
		t.Errorf("got %q and %q", header, lines[0])
	}
}

func TestANullKeepsItsColumnsPlace(t *testing.T) {
	header, lines := sheet(t,
		rowWith("a", `{"licence": null, "never": null, "files": 1}`), rowWith("b", `{"licence": "MIT", "files": 2}`))
	if !slices.Equal(header, []string{"licence", "files"}) || lines[0]["licence"] != "" {
		t.Errorf("got %q and %q", header, lines[0])
	}
}

func TestTheCommonestFieldsAreKept(t *testing.T) {
	wide := map[string]int{"zz": 1}
	for i := range 3 * mostColumns {
		wide[fmt.Sprint("file", i)] = i
	}
	summary, _ := json.Marshal(wide)
	header, _ := sheet(t, rowWith("a", string(summary)), rowWith("b", `{"zz": 2}`))
	if len(header) != mostColumns || !slices.Contains(header, "zz") {
		t.Errorf("got the columns %q", header)
	}
}

func TestOneSprawlingSummaryCrowdsOutNoOther(t *testing.T) {
	wide := map[string]int{}
	for i := range 3 * mostColumns {
		wide[fmt.Sprint("file", i)] = i
	}
	summary, _ := json.Marshal(wide)
	if _, lines := sheet(t, rowWith("a", string(summary)), rowWith("b", `{"zz": 2}`)); lines[1]["zz"] != "2" {
		t.Error("the second result lost its only column")
	}
}

func TestNoTwoColumnsAreAlikeInCSV(t *testing.T) {
	long := strings.Repeat("k", 2*mostCellBytes)
	summary := `{"a\u0001": 1, "a\u0002": 2, "=b": 3, "'=b": 4, "` + long + `1": 5, "` + long + `2": 6}`
	header, _ := sheet(t, rowWith("a", summary))
	if distinct := slices.Compact(slices.Sorted(slices.Values(header))); len(distinct) != 6 {
		t.Errorf("six fields have the columns %.300q", header)
	}
}

func TestNoTwoPathsShareAColumn(t *testing.T) {
	keys := []string{"a", "a.a", `"a.a"`, `"a`, `a"`, "", "summary", "status", "summary.status"}
	path := rapid.SliceOfN(rapid.SampledFrom(keys), 1, 3)
	rapid.Check(t, func(t *rapid.T) {
		seen := map[string][]string{}
		for _, p := range rapid.SliceOfN(path, 50, 50).Draw(t, "paths") {
			name := columnName(p)
			if other, taken := seen[name]; taken && !slices.Equal(other, p) || isOwnColumn(name) {
				t.Fatalf("%q is named %s, as is %q", p, name, other)
			}
			seen[name] = p
		}
	})
}

func TestCostsAreNeverGuessed(t *testing.T) {
	for want, used := range map[[2]string]usage.Usage{
		{"0.3", ""}:                     usage.Usage{KnownUSD: 0.1}.Add(usage.Usage{KnownUSD: 0.2}),
		{"2", "notional"}:               {KnownUSD: 2, Notional: true},
		{"", "unknown"}:                 usage.Unknown(),
		{"", "unknown, at least $2.00"}: {KnownUSD: 2, CostUnknown: true},
	} {
		_, lines := sheet(t, Row{Target: model.Target{}.WithUsage(used)})
		if got := [2]string{lines[0]["cost_usd"], lines[0]["cost_note"]}; got != want {
			t.Errorf("%+v gives %q, want %q", used, got, want)
		}
	}
}
