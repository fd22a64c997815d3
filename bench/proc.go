package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// peakMemory follows the process's high-water mark until it exits. The figure
// from wait would not do: it covers children, and the parent before exec.
func (p *process) peakMemory() (bytes int64) {
	for {
		bytes = max(bytes, memoryOf([]int{p.Process.Pid}, "status", "VmHWM:"))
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

// memoryOf adds up a field that a file of each process gives in KiB.
func memoryOf(pids []int, file, field string) (bytes int64) {
	for _, pid := range pids {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
		var kib int64
		if _, rest, found := strings.Cut(string(text), field); found {
			_, _ = fmt.Sscan(rest, &kib)
		}
		bytes += kib << 10
	}
	return bytes
}

// parentOf is 0 for a process that is gone.
func parentOf(pid int) (parent int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "\nPPid:")
	_, _ = fmt.Sscan(rest, &parent)
	return parent
}

// descendants lists each after its parent.
func descendants(pid int) []int {
	children := map[int][]int{}
	for _, dir := range must(filepath.Glob("/proc/[0-9]*")) {
		child := must(strconv.Atoi(filepath.Base(dir)))
		parent := parentOf(child)
		children[parent] = append(children[parent], child)
	}
	found := children[pid]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return found
}

// isAlive is false once every thread has ended, and with them the process's locks.
func isAlive(pid int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	isZombie := strings.Contains(string(status), "\nState:\tZ") && strings.Contains(string(status), "\nThreads:\t1\n")
	return err == nil && !isZombie
}

// killAll ends the process and its descendants as a power cut would, with none seeing another end.
func (p *process) killAll() {
	var stopped []int
	for found := []int{p.Process.Pid}; len(found) > 0; {
		for _, pid := range found {
			_ = syscall.Kill(pid, syscall.SIGSTOP) // it may have ended by itself
		}
		stopped = append(stopped, found...)
		found = slices.DeleteFunc(descendants(p.Process.Pid), func(pid int) bool { return slices.Contains(stopped, pid) })
	}
	// Children go first, since a parent's end can wake them.
	for _, pid := range slices.Backward(stopped) {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	<-p.exited
	for slices.ContainsFunc(stopped, isAlive) {
		time.Sleep(10 * time.Millisecond)
	}
}
