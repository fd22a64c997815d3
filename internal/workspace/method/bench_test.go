package method_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/workspace/method"
)

// BenchmarkWorkspace has 2,500 unrelated files (42 MB), and then 30,000 result files as well.
func BenchmarkWorkspace(b *testing.B) {
	f := newFixture(b)
	for i := range 2500 {
		f.Write(fmt.Sprintf("docs/%d/%d.md", i/50, i), strings.Repeat(fmt.Sprintf("%15d\n", i), 1050))
	}
	// Git reads again any file that is as young as its index.
	time.Sleep(time.Second)
	f.Commit(nil)
	m := f.selects(byDefault)
	selects := func(b *testing.B) {
		for b.Loop() {
			if _, err := f.attempt(byDefault); err != nil {
				b.Fatal(err)
			}
		}
	}
	b.Run("Select", selects)
	b.Run("Checkout", func(b *testing.B) {
		dir := b.TempDir()
		for i := 0; b.Loop(); i++ {
			if err := method.Checkout(m, filepath.Join(dir, fmt.Sprint(i))); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("Verify", func(b *testing.B) {
		dir := f.checkout(m).Dir
		for b.Loop() {
			if err := method.Verify(m, dir); err != nil {
				b.Fatal(err)
			}
		}
	})
	for i := range 30000 {
		f.Write(fmt.Sprintf("reviews/%d/%d.md", i/3, i%3), "A result.\n")
	}
	f.Commit(nil)
	b.Run("SelectWithResults", selects)
	f.configure(`"notes"`, `"reviews"`)
	f.Commit(nil)
	b.Run("FirstSelectWithResultsAsContext", func(b *testing.B) {
		for b.Loop() {
			f.store = b.TempDir()
			if _, err := f.attempt(byDefault); err != nil {
				b.Fatal(err)
			}
		}
	})
}
