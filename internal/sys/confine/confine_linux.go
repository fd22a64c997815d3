package confine

import (
	"fmt"
	"os"
	"runtime"

	"github.com/landlock-lsm/go-landlock/landlock"
	kernel "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// Available says why processes cannot be confined here, or returns nil.
func Available() error {
	_, err := version()
	return err
}

func version() (int, error) {
	abi, err := kernel.LandlockGetABIVersion()
	if err != nil {
		return 0, fmt.Errorf("this kernel does not offer Landlock, which takes Linux 5.13 with it enabled: %w", err)
	}
	return abi, nil
}

func restrict(rules Rules) error {
	abi, err := version()
	if err != nil {
		return err
	}
	var granted []landlock.Rule
	for _, path := range rules.Read {
		info, err := os.Stat(path)
		switch {
		case err != nil:
		case info.IsDir():
			granted = append(granted, landlock.RODirs(path))
		default:
			granted = append(granted, landlock.ROFiles(path))
		}
	}
	for _, path := range rules.Write {
		info, err := os.Stat(path)
		switch {
		case err != nil:
		case !info.IsDir():
			granted = append(granted, landlock.RWFiles(path))
		case abi < 2:
			// Asked to allow moves between folders on such a kernel, best effort would confine nothing.
			granted = append(granted, landlock.RWDirs(path))
		default:
			granted = append(granted, landlock.RWDirs(path).WithRefer())
		}
	}
	for _, path := range rules.Locks {
		access := landlock.AccessFSSet(kernel.AccessFSMakeDir | kernel.AccessFSRemoveDir)
		granted = append(granted, landlock.PathAccess(access, path).IgnoreIfMissing())
	}
	// A script's "> /dev/stderr" opens its log again by name.
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if info, err := stream.Stat(); err == nil && info.Mode().IsRegular() {
			granted = append(granted, landlock.RWFiles(stream.Name()))
		}
	}
	if err := landlock.V5.BestEffort().RestrictPaths(granted...); err != nil {
		return fmt.Errorf("restrict paths: %w", err)
	}
	// Where the kernel can, the worker also loses the power to signal its keeper.
	if err := landlock.V6.BestEffort().RestrictScoped(); err != nil {
		return fmt.Errorf("restrict signals and sockets: %w", err)
	}
	return dropInspection()
}

// dropInspection gives up the capabilities with which root reads other processes' environments in spite of Landlock.
// They belong to a thread, so the goroutine stays on this one, and must start the program itself.
func dropInspection() error {
	runtime.LockOSThread()
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return fmt.Errorf("read the capabilities: %w", err)
	}
	held := sets
	for _, capability := range []int{unix.CAP_SYS_ADMIN, unix.CAP_PERFMON} {
		set, bit := &sets[capability/32], uint32(1)<<(capability%32)
		set.Effective &^= bit
		set.Permitted &^= bit
		set.Inheritable &^= bit
	}
	if sets == held {
		return nil
	}
	if err := unix.Capset(&header, &sets[0]); err != nil {
		return fmt.Errorf("drop capabilities: %w", err)
	}
	return nil
}
