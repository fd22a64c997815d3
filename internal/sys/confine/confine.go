// Package confine keeps a process and its descendants to given paths, with Landlock.
package confine

import (
	"errors"
	"fmt"
	"syscall"
)

// Role is the hidden command of the drover binary that calls Main.
const Role = "__confine"

var errUsage = errors.New("usage: drover " + Role +
	" [--read PATH | --write PATH | --locks PATH]... -- PROGRAM [ARG...]")

// Rules are the files and folders that a process may use, beyond the system's
// programs and libraries. A path that does not exist grants nothing.
type Rules struct {
	Read  []string `json:"Read"`
	Write []string `json:"Write"`
	// Locks are folders in which it may make and remove empty folders, which some programs use as locks.
	Locks []string `json:"-"`
}

// Wrap returns the command line on which drover runs argv under the rules.
func (r Rules) Wrap(drover string, argv []string) []string {
	wrapped := []string{drover, Role}
	for _, path := range r.Read {
		wrapped = append(wrapped, "--read", path)
	}
	for _, path := range r.Write {
		wrapped = append(wrapped, "--write", path)
	}
	for _, path := range r.Locks {
		wrapped = append(wrapped, "--locks", path)
	}
	wrapped = append(wrapped, "--")
	return append(wrapped, argv...)
}

// Main takes the arguments that follow Role, confines this process and replaces
// it with the program. It returns only on failure.
func Main(args []string) error {
	rules, argv, err := parseArgs(args)
	if err != nil {
		return err
	}
	if err := restrict(rules); err != nil {
		return fmt.Errorf("confine %s: %w", argv[0], err)
	}
	err = syscall.Exec(argv[0], argv, withoutDeniedGitSettings())
	return fmt.Errorf("start %s confined: %w", argv[0], err)
}

// parseArgs reads what Wrap wrote. The rules include the system's paths.
func parseArgs(args []string) (rules Rules, argv []string, err error) {
	rules = system()
	for len(args) > 1 {
		switch args[0] {
		case "--read":
			rules.Read = append(rules.Read, args[1])
		case "--write":
			rules.Write = append(rules.Write, args[1])
		case "--locks":
			rules.Locks = append(rules.Locks, args[1])
		case "--":
			return rules, args[1:], nil
		default:
			return Rules{}, nil, errUsage
		}
		args = args[2:]
	}
	return Rules{}, nil, errUsage
}

// system is what any program needs to start, resolve a name and verify a
// certificate. The rest of /etc and /dev stays out, since root may be the user.
func system() Rules {
	return Rules{
		Read: []string{
			"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store",
			// Landlock itself keeps other processes' memory, files and environment private.
			"/proc", "/sys/devices/system/cpu", "/sys/fs/cgroup",
			"/etc/ld.so.cache", "/etc/alternatives", "/etc/localtime", "/etc/os-release",
			"/etc/resolv.conf", "/etc/hosts", "/etc/host.conf", "/etc/nsswitch.conf", "/etc/gai.conf",
			"/etc/passwd", "/etc/group", "/etc/gitconfig",
			"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/ca-certificates",
			"/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/pki/tls/openssl.cnf", "/etc/crypto-policies",
			"/dev/random", "/dev/urandom",
		},
		Write: []string{"/dev/null", "/dev/zero", "/dev/full"},
	}
}
