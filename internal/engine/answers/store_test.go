package answers

import (
	"errors"
	"os"
	"reflect"
	"testing"
	"time"
)

func entry(target, question, text string, age time.Duration) Entry {
	at := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(-age)
	return Entry{
		Key: NewKey(target, question), Target: target, Origin: Origin{At: at},
		Files: map[string][]byte{"report.md": []byte(text)},
	}
}

func put(t testing.TB, s Store, e Entry) Ref {
	t.Helper()
	ref, err := s.Put(e)
	if err != nil {
		t.Fatal(err)
	}
	return ref
}

func TestAnswersAreFoundNewestFirstAndWhole(t *testing.T) {
	s := In(t.TempDir())
	older, newer := entry("a", "q", "\xff not UTF-8", time.Hour), entry("a", "q", "new", 0)
	for _, e := range []Entry{older, newer, older, entry("a", "other", "x", 0), entry("b", "q", "x", 0)} {
		put(t, s, e)
	}
	found := s.Find(older.Key)
	if len(found) != 2 || !reflect.DeepEqual(found[0].Entry, newer) || !reflect.DeepEqual(found[1].Entry, older) {
		t.Errorf("found %+v", found)
	}
	if refs, err := s.List("a"); err != nil || len(refs) != 3 {
		t.Errorf("the target has %v, %v", refs, err)
	}
	if refs, err := s.All(); err != nil || len(refs) != 4 {
		t.Errorf("the store has %v, %v", refs, err)
	}
}

func TestADamagedEntryCostsThatAnswerAndImportMendsIt(t *testing.T) {
	s := In(t.TempDir())
	put(t, s, entry("a", "q", "sound", time.Hour))
	ref := put(t, s, entry("a", "q", "to be damaged", 0))
	data, err := s.Export(ref)
	if err != nil {
		t.Fatal(err)
	}
	cut := data[:len(data)-1]
	if err := os.WriteFile(s.path(ref), cut, 0o600); err != nil {
		t.Fatal(err)
	}
	if found := s.Find(ref.Key); len(found) != 1 || string(found[0].Files["report.md"]) != "sound" {
		t.Errorf("found %+v", found)
	}
	if _, _, err := s.Import(cut); !errors.Is(err, ErrDamaged) {
		t.Errorf("importing half an entry: %v", err)
	}
	if got, added, err := s.Import(data); got != ref || !added || err != nil || len(s.Find(ref.Key)) != 2 {
		t.Errorf("importing it whole: %v, %v, %v", got, added, err)
	}
}

func TestAnAnswerThatWasForcedAwayStaysAway(t *testing.T) {
	store, key := In(t.TempDir()), NewKey("t", "question")
	origins := []Origin{
		{Run: "old"}, {Run: "once", Force: "e"}, {Run: "forced", Force: "f"}, {Run: "retyped", Force: "f"}, {Run: "later"},
	}
	for i, origin := range origins {
		origin.At = time.Unix(int64(i), 0)
		if _, err := store.Put(Entry{Key: key, Target: "t", Origin: origin}); err != nil {
			t.Fatal(err)
		}
	}
	runs := ""
	for _, stored := range store.Find(key) {
		runs += stored.Origin.Run + " "
	}
	if runs != "later retyped forced " {
		t.Errorf("found the answers of %s", runs)
	}
}
