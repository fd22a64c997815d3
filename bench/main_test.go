package main

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestEverySectionRunsAtTheQuickSize(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the benchmark reads /proc")
	}
	t.Setenv("TMPDIR", t.TempDir())
	// Under -short the sections that launch an agent CLI are left out.
	chosen := slices.DeleteFunc(slices.Clone(sections), func(s section) bool {
		return testing.Short() && slices.Contains(s.needs, "npm")
	})
	var names []string
	for _, s := range chosen {
		names = append(names, s.name)
	}
	var out strings.Builder
	err := bench(t.Context(), []string{"-quick", "-only=" + strings.Join(names, ",")}, &out)
	if errors.Is(err, exec.ErrNotFound) && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatalf("%v\nafter:\n%s", err, &out)
	}
	tables := strings.Split(out.String(), "\n## ")[1:]
	if len(tables) != len(chosen) {
		t.Fatalf("%d tables for %d sections:\n%s", len(tables), len(chosen), &out)
	}
	for _, table := range tables {
		if strings.Count(table, "\n| ") < 3 || strings.Contains(table, "NaN") || strings.Contains(table, "Inf") {
			t.Errorf("a table lacks figures:\n%s", table)
		}
	}
	if left, _ := os.ReadDir(os.TempDir()); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

func TestAContenderThatCommitsNothingIsRefused(t *testing.T) {
	if _, err := exec.LookPath("/bin/true"); err != nil || runtime.GOOS != "linux" {
		t.Skip("it needs Linux and /bin/true")
	}
	err := bench(t.Context(), []string{"-quick", "-only=scale", "-drover=/bin/true"}, &strings.Builder{})
	if err == nil || !strings.Contains(err.Error(), "5 targets left 0 right reports") {
		t.Errorf("got %v", err)
	}
}

func TestAMissIsMarked(t *testing.T) {
	var out strings.Builder
	r := rig{out: &out}
	r.row("slow", "21 ms", within(21*time.Millisecond, 20*time.Millisecond))
	r.row("fast", "3x", atLeast(3, 2, "x"))
	if want := "| slow | 21 ms | at most 20 ms: **missed** |\n| fast | 3x | at least 2x |\n"; out.String() != want {
		t.Errorf("got:\n%s", &out)
	}
}
