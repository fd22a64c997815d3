package answers

import (
	"flag"
	"fmt"
	"os"
	"testing"
	"time"
)

func TestPruningTakesTheLeastRecentlyUsedAndNoneThatIsHeld(t *testing.T) {
	s := In(t.TempDir())
	var refs []Ref
	for i := range 4 {
		refs = append(refs, put(t, s, entry("a", fmt.Sprint(i), "x", 0)))
		if err := os.Chtimes(s.path(refs[i]), time.Time{}, time.Now().Add(time.Duration(i-9)*time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	want := func(bytes int64, left string) {
		t.Helper()
		if _, _, err := s.Prune(bytes); err != nil {
			t.Fatal(err)
		}
		got := ""
		for i, ref := range refs {
			if s.Has(ref) {
				got += fmt.Sprint(i)
			}
		}
		if got != left {
			t.Fatalf("pruning to %d left %q, want %q", bytes, got, left)
		}
	}
	release, err := s.Hold("run")
	if err != nil {
		t.Fatal(err)
	}
	s.Touch(refs[0])
	want(3*room(1), "023")
	want(0, "0")
	release()
	want(0, "")
}

func TestAStoreKeepsToItsBound(t *testing.T) {
	s := In(t.TempDir())
	if err := s.SetBound(5 * room(1)); err != nil {
		t.Fatal(err)
	}
	for i := range 12 {
		put(t, s, entry("a", fmt.Sprint(i), "x", 0))
	}
	if size, err := s.Measure(); err != nil || size.Answers != 5 {
		t.Errorf("it holds %+v, %v", size, err)
	}
}

var mostAnswers = flag.Int("answers", 1_000_000, "the size of the largest store in BenchmarkFind")

// BenchmarkFind shows that a look-up takes the same time in a store of any size. A million answers take 8 GiB.
func BenchmarkFind(b *testing.B) {
	s := In(b.TempDir())
	nth := func(i int) Entry { return entry(fmt.Sprint("target ", i/10), fmt.Sprint(i), "an answer", 0) }
	stored := 0
	for size := 100; size <= *mostAnswers; size *= 10 {
		b.Run(fmt.Sprint(size, " answers"), func(b *testing.B) {
			// Put would wait for the disk each time.
			for ; stored < size; stored++ {
				ref, data, err := encode(nth(stored))
				if err != nil {
					b.Fatal(err)
				}
				if err := os.MkdirAll(s.keyDir(ref.Key), 0o700); err != nil {
					b.Fatal(err)
				}
				if err := os.WriteFile(s.path(ref), data, 0o600); err != nil {
					b.Fatal(err)
				}
			}
			for i := 0; b.Loop(); i++ {
				if len(s.Find(nth(i*7919%size).Key)) != 1 {
					b.Fatal("an answer is missing")
				}
			}
		})
	}
}
