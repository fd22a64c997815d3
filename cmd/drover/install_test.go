package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

const installCheckout = "../.."

// installStep runs a build tool with the developer's environment, for its caches.
func installStep(t *testing.T, dir string, argv ...string) string {
	t.Helper()
	_, err := exec.LookPath(argv[0])
	agenttest.Require(t, err)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", argv, err, out)
	}
	return string(out)
}

// packaging is held during make dist, whose first run installs its tools.
var packaging sync.Mutex

// makeDist runs a command in the checkout that calls make dist.
func makeDist(t *testing.T, argv ...string) {
	t.Helper()
	packaging.Lock()
	defer packaging.Unlock()
	installStep(t, installCheckout, argv...)
}

// installedWorks takes a new user from nothing to a committed result, with only program on PATH.
func installedWorks(t *testing.T, s *drovertest.Sandbox, program string) {
	t.Helper()
	s.Drover, s.Env = program, drovertest.Environment(s.Root, program)
	s.Write("list.csv", "url\n"+strings.Join(s.Sources("a", "b"), "\n"))
	s.Run("init").Exits(0)
	summary := s.Run("batch", "../list.csv", "--method", "inventory", "--json").Exits(0).Summary()
	report := s.Git("show", "HEAD:"+string(summary.Targets[0].Result)+"/report.md")
	if summary.Counts[model.Integrated] != 2 || !strings.Contains(report, "Markdown") {
		t.Errorf("no inventory was committed: %+v", summary)
	}
}

func TestInstallFromTheDebianPackageOrArchive(t *testing.T) {
	drovertest.Slow(t)
	t.Parallel()
	_, err := exec.LookPath("dpkg")
	agenttest.Require(t, err)
	s := drovertest.New(t)
	makeDist(t, "make", "dist",
		"VERSION=1.2.3", "PROGRAMS=drover", "PLATFORMS=linux/"+runtime.GOARCH, "DIST="+s.Path("dist"))
	deb, archive := "drover_1.2.3_"+runtime.GOARCH+".deb", "drover_1.2.3_linux_"+runtime.GOARCH
	for _, name := range []string{deb, archive + ".tar.gz"} {
		line := fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(s.Read("dist/"+name))), name)
		if !strings.Contains(s.Read("dist/checksums.txt"), line) {
			t.Errorf("checksums.txt lacks %s", line)
		}
	}

	// The scratch root has no git package, and a user's PATH none of the programs that dpkg wants for scripts.
	s.Write("root/var/lib/dpkg/status", "")
	installStep(t, s.Root, "dpkg", "--root", s.Path("root"), "--log", s.Path("dpkg.log"),
		"--force-not-root,depends,bad-path", "--install", "dist/"+deb)
	completions := []string{
		"bash-completion/completions/drover", "zsh/vendor-completions/_drover", "fish/vendor_completions.d/drover.fish",
	}
	for _, script := range completions {
		if !strings.Contains(s.Read("root/usr/share/"+script), "__complete") {
			t.Errorf("the package lacks %s", script)
		}
	}
	installedWorks(t, s, s.Path("root/usr/bin/drover"))

	installStep(t, s.Root, "tar", "-xzf", "dist/"+archive+".tar.gz")
	for _, s.Drover = range []string{s.Drover, s.Path(archive + "/bin/drover")} {
		if got := s.Run("--version").Exits(0).Stdout; got != "drover version 1.2.3\n" {
			t.Errorf("%s says %q", s.Drover, got)
		}
	}
}

// It installs HEAD, so it also fails if the build needs a file that is not committed.
func TestInstallWithGoFromAClone(t *testing.T) {
	drovertest.Slow(t)
	t.Parallel()
	checkout, err := filepath.Abs(installCheckout)
	if err != nil {
		t.Fatal(err)
	}
	_, err = os.Stat(filepath.Join(checkout, ".git"))
	agenttest.Require(t, err)
	s := drovertest.New(t)
	installStep(t, s.Root, "git", "clone", "-q", "--depth", "1", "file://"+checkout, "clone")
	// With these flags the build shares its cache with the package's.
	installStep(t, s.Path("clone"), "env", "GOBIN="+s.Path("bin"), "CGO_ENABLED=0",
		"go", "install", "-trimpath", "./cmd/drover")
	if err := os.RemoveAll(s.Path("clone")); err != nil {
		t.Fatal(err)
	}
	installedWorks(t, s, s.Path("bin/drover"))
}
