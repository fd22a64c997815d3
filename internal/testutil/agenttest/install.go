// Package agenttest runs the real agent CLIs against a scripted model, for tests.
//
//	model := agenttest.NewModel(t, agenttest.Steps(agenttest.Write("report.md", "ok"), agenttest.Say("Done.")))
//	user := agenttest.NewUser(t, agenttest.Claude, agenttest.APIKey, model)
//
// A process given user.Env and nothing else, with user.ProfileTOML("name") in
// its drover.toml, reaches only that CLI and that model.
package agenttest

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/drover-cli/drover/internal/sys/lease"
)

// CLI names an agent CLI, and its harness.
type CLI string

// The CLIs that package.json pins.
const (
	Claude CLI = "claude"
	Codex  CLI = "codex"
	Pi     CLI = "pi"
)

// CLIs lists them all.
func CLIs() []CLI { return []CLI{Claude, Codex, Pi} }

//go:embed package.json
var manifest []byte

// installation has the folders of the pinned CLIs and of the Node.js that runs them.
type installation struct{ bin, node string }

var installed = sync.OnceValues(install)

// Program returns the path of a pinned CLI, which it installs on first use. Under -short it skips the test.
func Program(t testing.TB, cli CLI) string {
	t.Helper()
	if testing.Short() {
		t.Skip("the real agent CLIs are too slow for -short")
	}
	found, err := installed()
	Require(t, err)
	return filepath.Join(found.bin, string(cli))
}

// Ripgrep returns the path of the one that comes with Codex.
func Ripgrep() (string, error) {
	found, err := installed()
	if err != nil {
		return "", err
	}
	paths, _ := fs.Glob(os.DirFS(filepath.Dir(found.bin)), "@openai/codex-*/vendor/*/codex-path/rg")
	if len(paths) == 0 {
		return "", errors.New("the installed Codex has no ripgrep")
	}
	return filepath.Join(filepath.Dir(found.bin), paths[0]), nil
}

// Require skips a test whose precondition failed with err. With CI=true it fails it.
func Require(t testing.TB, err error) {
	t.Helper()
	if err == nil {
		return
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("cannot be skipped in CI: %v", err)
	}
	t.Skip(err)
}

func install() (installation, error) {
	root, err := moduleRoot()
	if err != nil {
		return installation{}, err
	}
	// Each list of versions has its own folder, so a change leaves the CLIs of running tests alone.
	tools := filepath.Join(root, ".tools")
	digest := sha256.Sum256(manifest)
	dir := filepath.Join(tools, fmt.Sprintf("agents-%x", digest[:4]))
	if err = os.MkdirAll(dir, 0o755); err != nil {
		return installation{}, fmt.Errorf("make a folder for the agent CLIs: %w", err)
	}
	// The tests of several packages run at once.
	lock, err := lease.Wait(context.Background(), filepath.Join(tools, "agents.lock"))
	if err != nil {
		return installation{}, err
	}
	defer lock.Release()
	node, err := recentNode(tools)
	if err != nil {
		return installation{}, err
	}
	return installation{bin: filepath.Join(dir, "node_modules", ".bin"), node: node}, installOnce(dir, manifest)
}

func installOnce(dir string, manifest []byte) error {
	stamp := filepath.Join(dir, "installed")
	if _, err := os.Stat(stamp); err == nil {
		return nil
	}
	if err := os.WriteFile(filepath.Join(dir, "package.json"), manifest, 0o644); err != nil {
		return fmt.Errorf("list the packages for npm: %w", err)
	}
	if err := npmInstall(dir); err != nil {
		return err
	}
	if err := os.WriteFile(stamp, nil, 0o644); err != nil {
		return fmt.Errorf("note that the packages are installed: %w", err)
	}
	return nil
}

// npmInstall keeps the user's way to the registry, and gives the packages'
// install scripts neither the user's home nor the rest of the environment.
func npmInstall(dir string) error {
	home, err := os.MkdirTemp("", "drover-npm-")
	if err != nil {
		return fmt.Errorf("make a home for npm: %w", err)
	}
	npm := exec.Command("npm", "install", "--no-audit", "--no-fund", "--no-package-lock")
	npm.Dir = dir
	settings := filepath.Join(userHome, ".npmrc")
	npm.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "npm_config_userconfig=" + settings}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(strings.ToLower(entry), "=")
		if strings.HasPrefix(name, "npm_config_") || strings.HasSuffix(name, "_proxy") || name == "node_extra_ca_certs" {
			npm.Env = append(npm.Env, entry)
		}
	}
	output, err := npm.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("npm could not install into %s: %w\n%s", dir, err, output)
	}
	return errors.Join(err, os.RemoveAll(home))
}

// Tests change both of these, so they are read before any starts.
var (
	userHome    = os.Getenv("HOME")
	startDir, _ = os.Getwd()
)

func moduleRoot() (string, error) {
	dir := startDir
	if _, file, _, _ := runtime.Caller(0); filepath.IsAbs(file) {
		dir = filepath.Dir(file)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("the tests run outside the module, so there is no place for the agent CLIs")
}
