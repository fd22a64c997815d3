package browse

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

func folderOf(t testing.TB, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600))
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func mustShow(t testing.TB, dir, name string, request Request) string {
	t.Helper()
	page, err := Show(t.Context(), dir, name, request)
	if err != nil || page.Failed || len(page.Text) > maxPage+200 {
		t.Fatalf("%+v gave %d bytes, %.200q, and %v", request, len(page.Text), page.Text, err)
	}
	return page.Text
}

var goOn = regexp.MustCompile(`\[[^\n]*go on with offset=(\d+)(?: and column=(\d+))?\.\]\n$`)

// pages follows the notes to the end, as a model would, and returns the pages without them.
func pages(t *testing.T, dir, name string, request Request) (all []string) {
	for {
		text := mustShow(t, dir, name, request)
		note := goOn.FindStringSubmatch(text)
		if note == nil {
			return append(all, text)
		}
		all = append(all, strings.TrimSuffix(text, note[0]))
		request.Offset, _ = strconv.Atoi(note[1])
		request.Column, _ = strconv.Atoi(note[2])
	}
}

func TestThePagesOfAReadMakeTheWholeFile(t *testing.T) {
	t.Parallel()
	want := []string{
		"short", strings.Repeat("é€", 15_000), "", strings.Repeat("x", maxPage), strings.Repeat("y", maxPage+1),
	}
	for i := range mostLines + 5 {
		want = append(want, strconv.Itoa(i))
	}
	dir := folderOf(t, map[string]string{"a": strings.Join(want, "\r\n")})
	got := make([]string, len(want))
	for line := range strings.Lines(strings.Join(pages(t, dir, "a", Request{Action: Read}), "")) {
		digits, text, _ := strings.Cut(line, "\t")
		number, _ := strconv.Atoi(digits)
		got[number-1] += strings.TrimSuffix(text, "\n")
	}
	for i := range want {
		if got[i] != want[i] {
			t.Errorf("line %d came as %d bytes, want %d", i+1, len(got[i]), len(want[i]))
		}
	}
}

func TestThePagesOfAListingOrSearchHaveEachItemOnce(t *testing.T) {
	t.Parallel()
	files := map[string]string{}
	var names, matches string
	for i := range 21 {
		name := fmt.Sprintf("d/%02d", i)
		files[name] = "hit\nmiss\nhit"
		names += name + "\n"
		matches += name + ":1:hit\n" + name + ":3:hit\n"
	}
	dir := folderOf(t, files)
	for request, want := range map[Request]string{
		{Action: List, Limit: 7}:                   names,
		{Action: List, Glob: "*", Limit: 4}:        names,
		{Action: Search, Pattern: "hit", Limit: 5}: matches,
	} {
		if got := pages(t, dir, "d", request); strings.Join(got, "") != want || len(got) < 3 {
			t.Errorf("%+v gave %q", request, got)
		}
	}
}

func TestAMatchInALongLineIsShownWhereAReadFindsIt(t *testing.T) {
	t.Parallel()
	dir := folderOf(t, map[string]string{"min.js": strings.Repeat("€", 20_000) + "needle" + strings.Repeat("z", 999)})
	found := mustShow(t, dir, ".", Request{Action: Search, Pattern: "needle"})
	parts := regexp.MustCompile(`^min.js:1:\[from column (\d+)\] (€+needlez+) \[...\]\n$`).FindStringSubmatch(found)
	if parts == nil {
		t.Fatalf("the search gave %q", found)
	}
	column, _ := strconv.Atoi(parts[1])
	if got := mustShow(t, dir, "min.js", Request{Action: Read, Column: column}); !strings.HasPrefix(got, "1\t"+parts[2]) {
		t.Errorf("from that column the read gave %.300q", got)
	}
}

// It is not parallel, since it counts the whole process's allocations.
func TestAHugeFileIsNeverHeldWhole(t *testing.T) {
	const size = 24 << 20
	dir := folderOf(t, map[string]string{"huge": strings.Repeat("x", size) + "\nlast\n"})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	read := mustShow(t, dir, "huge", Request{Action: Read, Offset: 2})
	found := mustShow(t, dir, ".", Request{Action: Search, Pattern: "last"})
	runtime.ReadMemStats(&after)
	if read != "2\tlast\n" || !strings.Contains(found, "not searched.]\nhuge:2:last\n") {
		t.Errorf("the read gave %.200q, and the search %.200q", read, found)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > size/2 {
		t.Errorf("they allocated %d bytes", allocated)
	}
}

func TestACancelledRequestGivesNoPage(t *testing.T) {
	t.Parallel()
	dir := folderOf(t, map[string]string{"a": "text"})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for name, request := range map[string]Request{"a": {Action: Read}, ".": {Action: Search, Pattern: "x"}} {
		if _, err := Show(ctx, dir, name, request); !errors.Is(err, context.Canceled) {
			t.Errorf("%+v ended with %v", request, err)
		}
	}
}

func TestTheMapOfAWideSourceIsCut(t *testing.T) {
	t.Parallel()
	files := map[string]string{"go.mod": ""}
	for i := range 80 {
		files[fmt.Sprintf("folder-%02d/a", i)] = ""
	}
	got := mustShow(t, folderOf(t, files), ".", Request{Action: Map})
	if !strings.HasPrefix(got, "go.mod, folder-00/, ") || !strings.HasSuffix(got, "/, ...") || len(got) > maxMap+3 {
		t.Errorf("the map is %q", got)
	}
}

// BenchmarkSearch finds nothing in this module's own code, so it reads all of it.
func BenchmarkSearch(b *testing.B) {
	for b.Loop() {
		mustShow(b, "../..", ".", Request{Action: Search, Pattern: `(?i)(absent|nowhere)_\w+`})
	}
}
