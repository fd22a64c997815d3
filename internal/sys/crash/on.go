//go:build crashpoints

package crash

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Point appends name to $DROVER_CRASH_DIR/trace, and kills the process if name
// is $DROVER_CRASH_AT and has been passed $DROVER_CRASH_SKIP times before. The
// file $DROVER_CRASH_DIR/crashed gets its arguments, and limits a whole tree of
// processes to one such death, so that recovery can pass the same point. With
// $DROVER_CRASH_FREEZE the process only stops, for the test to kill with all the others.
func Point(name string) {
	dir := os.Getenv("DROVER_CRASH_DIR")
	if dir == "" {
		return
	}
	path := filepath.Join(dir, "trace")
	end := trace(path, name)
	if name != os.Getenv("DROVER_CRASH_AT") {
		return
	}
	skip, _ := strconv.Atoi(os.Getenv("DROVER_CRASH_SKIP"))
	if skip > 0 && passes(path, name, end) <= skip {
		return
	}
	crashed, err := os.OpenFile(filepath.Join(dir, "crashed"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return
	}
	_, _ = fmt.Fprintln(crashed, strings.Join(os.Args, " "))
	signal := syscall.SIGKILL
	if os.Getenv("DROVER_CRASH_FREEZE") != "" {
		signal = syscall.SIGSTOP
	}
	_ = syscall.Kill(os.Getpid(), signal)
	for {
		time.Sleep(time.Hour)
	}
}

// trace appends a line to the file and returns where that line ends.
func trace(path, name string) (end int64) {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return 0
	}
	defer file.Close()
	_, _ = fmt.Fprintln(file, name)
	end, _ = file.Seek(0, io.SeekCurrent)
	return end
}

// passes counts name in the trace up to end.
func passes(path, name string, end int64) (n int) {
	text, _ := os.ReadFile(path)
	for line := range bytes.Lines(text[:min(end, int64(len(text)))]) {
		if string(line) == name+"\n" {
			n++
		}
	}
	return n
}
