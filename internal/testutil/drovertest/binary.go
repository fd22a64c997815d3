// Package drovertest drives the real drover binary in tests: real processes,
// real git and real SQLite, in a sandbox with an environment of its own.
package drovertest

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
)

const module = "github.com/drover-cli/drover"

var (
	buildDir string
	builds   sync.Map // arguments to func() (string, error)
)

// Main is the TestMain of a package that uses Build.
func Main(m *testing.M) {
	// These tests spend much of their time waiting for other processes, so more of them run at once than there are
	// processors. The command line is parsed later, so its -parallel wins.
	if err := flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0))); err != nil {
		panic(err)
	}
	dir, err := os.MkdirTemp("", "drover-test-bin-")
	if err != nil {
		panic(err)
	}
	buildDir = dir
	code := m.Run()
	_ = os.RemoveAll(buildDir)
	os.Exit(code)
}

// Slow skips the test under -short. It is for tests that take more than about two seconds.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("too slow for -short")
	}
}

// Build compiles one of the module's programs, with crash points, once for each
// set of go build flags. It lies alone in its folder.
func Build(t testing.TB, program string, flags ...string) string {
	t.Helper()
	key := program + " " + strings.Join(flags, " ")
	build, _ := builds.LoadOrStore(key, sync.OnceValues(func() (string, error) { return compile(program, flags) }))
	path, err := build.(func() (string, error))()
	if err != nil {
		t.Fatalf("build %s: %v", program, err)
	}
	return path
}

func compile(program string, flags []string) (string, error) {
	dir, err := os.MkdirTemp(buildDir, "")
	if err != nil {
		return "", fmt.Errorf("make its folder: %w", err)
	}
	path := filepath.Join(dir, program)
	// Every sandbox hashes and copies the program to pin it, so it is built without debugging tables.
	args := append([]string{"build", "-tags", "crashpoints", "-ldflags=-s -w", "-o", path}, flags...)
	out, err := exec.Command("go", append(args, module+"/cmd/"+program)...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return path, nil
}

// PrebuiltVariable hands Binary's result to a test process that another one started.
const PrebuiltVariable = "DROVER_TEST_BINARY"

// Binary is the drover program.
func Binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv(PrebuiltVariable); path != "" {
		return path
	}
	return Build(t, "drover")
}

// BuildWithRace is Build with the race detector, if the test has it.
func BuildWithRace(t testing.TB, program string) string {
	t.Helper()
	return Build(t, program, raceFlags...)
}
