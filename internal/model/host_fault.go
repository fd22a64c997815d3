package model

import "time"

// HostFaultKind is how a Git host failed a request.
type HostFaultKind string

// The kinds of fault that may be a whole host's.
const (
	HostLimited    HostFaultKind = "limited"    // it says that there are too many requests
	HostFailing    HostFaultKind = "failing"    // it answers with a server error
	HostUnreached  HostFaultKind = "unreached"  // the connection failed or broke
	HostUnresolved HostFaultKind = "unresolved" // its name has no address
)

// HostFault is a failed request to a Git host that may succeed later. The zero HostFault is none.
type HostFault struct {
	Kind HostFaultKind `json:"kind"`
	// RetryAt is zero unless the host named a time.
	RetryAt time.Time `json:"retry_at,omitzero"`
}

// NeededHost is the Git host that the run has yet to get its source from, or "".
func (r Run) NeededHost() string {
	if r.Revision != "" {
		return ""
	}
	return r.Target.Host()
}
