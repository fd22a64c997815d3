package agenttest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/drover-cli/drover/internal/sys/lease"
)

const axeVersion = "4.14.1"

// Axe returns the script of axe-core, which checks a page's accessibility. It installs that on first use.
func Axe(t testing.TB) string {
	t.Helper()
	script, err := installAxe()
	Require(t, err)
	return string(script)
}

func installAxe() ([]byte, error) {
	root, err := moduleRoot()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(root, ".tools", "axe-"+axeVersion)
	if err = os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("make a folder for axe-core: %w", err)
	}
	lock, err := lease.Wait(context.Background(), filepath.Join(dir, "lock"))
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	if err = installOnce(dir, []byte(`{"private": true, "dependencies": {"axe-core": "`+axeVersion+`"}}`)); err != nil {
		return nil, err
	}
	script, err := os.ReadFile(filepath.Join(dir, "node_modules", "axe-core", "axe.min.js"))
	if err != nil {
		return nil, fmt.Errorf("read axe-core: %w", err)
	}
	return script, nil
}
