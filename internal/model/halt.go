package model

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
)

// Halt is the error with which work ends short of a result, for a known cause.
type Halt struct {
	Code   Code   `json:"code"`
	Reason string `json:"reason"`
	// HostFault goes with GitHostHeld.
	HostFault HostFault `json:"host_fault,omitzero"`
}

func (h *Halt) Error() string { return h.Reason }

// Haltf returns a Halt with a formatted reason.
func Haltf(code Code, format string, args ...any) *Halt {
	return &Halt{Code: code, Reason: fmt.Sprintf(format, args...)}
}

// gravity orders statuses by how much they ask of the operator.
var gravity = []Status{Pending, Stopped, Failed, Attention}

// Gravest picks, from an error or several joined ones, the halt that asks most
// of the operator. An error that is neither a Halt nor a disk fault is given to
// explain for its cause.
func Gravest(err error, explain func(error) Code) *Halt {
	var joined interface{ Unwrap() []error }
	if errors.As(err, &joined) {
		var gravest *Halt
		for _, part := range joined.Unwrap() {
			if halt := Gravest(part, explain); gravest == nil || halt.graverThan(gravest) {
				gravest = halt
			}
		}
		return gravest
	}
	if halt, ok := errors.AsType[*Halt](err); ok {
		return halt
	}
	if IsDiskFault(err) {
		return Haltf(DiskFault, "the disk is full or failing: %v", err)
	}
	return &Halt{Code: explain(err), Reason: shortReason(err.Error())}
}

// longestReason bounds a reason, which every listing repeats. A workflow may
// stop or fail with the whole of a worker's reply.
const longestReason = 16 << 10

func shortReason(reason string) string {
	if len(reason) <= longestReason {
		return reason
	}
	return strings.ToValidUTF8(reason[:longestReason], "") + "…"
}

// Because returns an explanation for Gravest that gives every error one cause.
func Because(code Code) func(error) Code { return func(error) Code { return code } }

func (h *Halt) graverThan(other *Halt) bool {
	return slices.Index(gravity, h.Code.Status()) > slices.Index(gravity, other.Code.Status())
}

// IsDiskFault reports whether err says that the disk is full or failing, as
// opposed to something being wrong with the work.
func IsDiskFault(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) ||
		errors.Is(err, syscall.EIO) || errors.Is(err, syscall.EROFS)
}

// WasSilent is in the reason of a run that stopped because its worker passed the profile's stall.
const WasSilent = "the worker was silent"

// ErrCancelled is the halt, and the cause to give a context, when the operator cancels.
var ErrCancelled = &Halt{Code: Cancelled, Reason: "cancelled by the operator"}
