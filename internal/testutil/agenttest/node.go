package agenttest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// nodeVersion is installed where PATH has no Node.js that Pi runs on.
const nodeVersion = "22.22.3"

// recentNode returns the folder of a Node.js of 22.19 or later: the one on PATH, or else conda-forge's under tools.
func recentNode(tools string) (string, error) {
	if node, err := exec.LookPath("node"); err == nil && isRecent(node) {
		return filepath.Dir(node), nil
	}
	prefix := filepath.Join(tools, "node-"+nodeVersion)
	bin := filepath.Join(prefix, "bin")
	if isRecent(filepath.Join(bin, "node")) {
		return bin, nil
	}
	if err := os.RemoveAll(prefix); err != nil {
		return "", fmt.Errorf("remove a half-installed Node.js: %w", err)
	}
	install := exec.Command("micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", "nodejs="+nodeVersion)
	if output, err := install.CombinedOutput(); err != nil {
		return "", fmt.Errorf("pi needs Node.js 22.19 or later on PATH, or micromamba to install it: %w\n%s", err, output)
	}
	return bin, nil
}

func isRecent(node string) bool {
	output, _ := exec.Command(node, "--version").Output()
	var major, minor int
	_, _ = fmt.Sscanf(string(output), "v%d.%d", &major, &minor) // a failure leaves 0
	return major > 22 || major == 22 && minor >= 19
}
