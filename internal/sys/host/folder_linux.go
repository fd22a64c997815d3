package host

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// WorkingIn maps the processes whose working folder is dir to their command lines.
func WorkingIn(dir string) map[int][]string {
	found := map[int][]string{}
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil
	}
	for _, pid := range pids() {
		// The link is read and not followed, since another's folder may be on a mount that hangs.
		folder, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid))
		if folder == dir {
			found[pid] = strings.Split(string(procFile(pid, "cmdline")), "\x00")
		}
	}
	return found
}
