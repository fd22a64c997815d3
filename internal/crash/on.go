//go:build crashpoints

package crash

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// Point appends name to $DROVER_CRASH_DIR/trace, and kills the process if name
// is $DROVER_CRASH_AT. The file $DROVER_CRASH_DIR/crashed limits a whole tree
// of processes to one such death, so that recovery can pass the same point.
func Point(name string) {
	dir := os.Getenv("DROVER_CRASH_DIR")
	if dir == "" {
		return
	}
	if trace, err := os.OpenFile(filepath.Join(dir, "trace"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		_, _ = fmt.Fprintln(trace, name)
		_ = trace.Close()
	}
	if name != os.Getenv("DROVER_CRASH_AT") {
		return
	}
	if _, err := os.OpenFile(filepath.Join(dir, "crashed"), os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
}
