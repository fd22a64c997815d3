package drovertest

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// LastRelease is the commit of the newest release.
const LastRelease = "b37d5e9"

var record = flag.String("record", "", "have the release at this `commit` write the fixtures under testdata")

// Recording is the commit whose fixtures are to be written. Without -record it skips the test.
func Recording(t testing.TB) string {
	t.Helper()
	if *record == "" {
		t.Skip("it writes fixtures, and only with -record COMMIT")
	}
	return *record
}

// Release builds one of the module's programs as it was at a commit, which is also
// its version. It skips the test in a clone that lacks the commit.
func Release(t testing.TB, program, commit string) string {
	t.Helper()
	Slow(t)
	path, err := BuildRelease(t.TempDir(), program, commit)
	if errors.Is(err, ErrNoCommit) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// ErrNoCommit means that this clone's history is too short to build a release from.
var ErrNoCommit = errors.New("this clone does not have the commit")

// BuildRelease is Release outside a test. It works in the folder dir.
func BuildRelease(dir, program, commit string) (string, error) {
	root, err := exec.Command("git", "rev-parse", "--show-toplevel", "--verify", commit+"^{commit}").Output()
	if err != nil {
		return "", fmt.Errorf("%w %s: %w", ErrNoCommit, commit, err)
	}
	repository, _, _ := strings.Cut(string(root), "\n")
	source := filepath.Join(dir, "source")
	if err := os.MkdirAll(source, 0o755); err != nil {
		return "", fmt.Errorf("make a folder for the source of %s: %w", commit, err)
	}
	archive := filepath.Join(source, "source.tar")
	path := filepath.Join(dir, program)
	// The first release has the package in internal/version. The linker ignores the name that a commit lacks.
	version := fmt.Sprintf("-ldflags=-s -w -X %[1]s/internal/version.release=%[2]s", module, commit) +
		fmt.Sprintf(" -X %[1]s/internal/sys/host.release=%[2]s", module, commit)
	for _, command := range [][]string{
		{"git", "-C", repository, "archive", "--output", archive, commit},
		{"tar", "-xf", archive},
		// With -trimpath, Go's build cache works although the source is in a new folder each time.
		{"go", "build", "-trimpath", "-buildvcs=false", version, "-o", path, "./cmd/" + program},
	} {
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Dir = source
		cmd.Env = append(os.Environ(), "GOWORK=off", "CGO_ENABLED=0")
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("build %s at %s: %w\n%s", program, commit, err, out)
		}
	}
	return path, nil
}

// Use makes another build the sandbox's drover, also on PATH.
func (s *Sandbox) Use(drover string) {
	s.Drover = drover
	s.Env = append(slices.Clone(s.Env), searchPath(drover))
}
