// Package drovertest drives the real drover binary in tests: real processes,
// real git and real SQLite, in a sandbox with an environment of its own.
package drovertest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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
	var err error
	if buildDir, err = os.MkdirTemp("", "drover-test-bin-"); err != nil {
		panic(err)
	}
	code := m.Run()
	_ = os.RemoveAll(buildDir)
	os.Exit(code)
}

// Build compiles one of the module's programs, with crash points, once for each
// set of go build flags. It lies alone in its folder.
func Build(t testing.TB, program string, flags ...string) string {
	t.Helper()
	build, _ := builds.LoadOrStore(program+" "+strings.Join(flags, " "), sync.OnceValues(func() (string, error) {
		dir, err := os.MkdirTemp(buildDir, "") //nolint:usetesting // the build outlives this test
		if err != nil {
			return "", err
		}
		path := filepath.Join(dir, program)
		args := append(append([]string{"build", "-tags", "crashpoints", "-o", path}, flags...), module+"/cmd/"+program)
		if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
			return "", fmt.Errorf("%w: %s", err, out)
		}
		return path, nil
	}))
	path, err := build.(func() (string, error))()
	if err != nil {
		t.Fatalf("build %s: %v", program, err)
	}
	return path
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

// Watchful is Build with the race detector, if the test has it.
func Watchful(t testing.TB, program string) string {
	t.Helper()
	return Build(t, program, raceFlags...)
}
