package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// peakMemory follows the process's high-water mark until it exits. The figure
// from wait would not do: it covers children, and the parent before exec.
func (p *process) peakMemory() (bytes int64) {
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
		var kib int64
		if _, rest, found := strings.Cut(string(status), "VmHWM:"); found {
			_, _ = fmt.Sscan(rest, &kib)
		}
		bytes = max(bytes, kib<<10)
		select {
		case <-p.exited:
			return bytes
		case <-time.After(2 * time.Millisecond):
		}
	}
}

// inRole finds the processes in one of drover's roles that work in the place's state folder.
func (p place) inRole(role string) (pids []int) {
	for _, file := range must(filepath.Glob("/proc/[0-9]*/cmdline")) {
		line, _ := os.ReadFile(file)
		if strings.HasPrefix(string(line), p.state()+"/") && strings.Contains(string(line), "\x00"+role+"\x00") {
			pids = append(pids, must(strconv.Atoi(filepath.Base(filepath.Dir(file)))))
		}
	}
	return pids
}

// cpuSoFar is the time that a living process has used, with the children that it has waited for.
func cpuSoFar(pid int) (total time.Duration) {
	for _, file := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))) {
		total += time.Duration(must(strconv.ParseInt(strings.Fields(string(must(os.ReadFile(file))))[0], 10, 64)))
	}
	const childUser, childSystem, tick = 13, 14, 10 * time.Millisecond
	stat := string(must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))))
	fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:])
	return total + tick*time.Duration(must(strconv.Atoi(fields[childUser]))+must(strconv.Atoi(fields[childSystem])))
}
