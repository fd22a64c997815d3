// Package launch supervises one process: reserved before it starts, and settled
// only when it and all its descendants have ended.
//
// A launch is a folder. Its lock, its reservation, its started mark and its
// settlement are made in that order, so whoever comes after a crash knows what
// to do: locked means wait, unmarked means start it, and marked without a
// settlement means that nobody knows what happened.
package launch

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"time"

	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/host"
	"github.com/drover-cli/drover/internal/sys/lease"
)

// Launch is the folder of one launch.
type Launch string

func (l Launch) path(name string) string { return filepath.Join(string(l), name) }

func (l Launch) lock() string        { return l.path("lock") }
func (l Launch) reservation() string { return l.path("reservation.json") }
func (l Launch) startedMark() string { return l.path("started") }
func (l Launch) suspendMark() string { return l.path("suspended") }
func (l Launch) settlement() string  { return l.path("settlement.json") }

// Stdin is the file that the worker reads.
func (l Launch) Stdin() string { return l.path("stdin") }

// Stdout is the file that the worker writes.
func (l Launch) Stdout() string { return l.path("stdout") }

// Stderr is the file of the worker's diagnostics.
func (l Launch) Stderr() string { return l.path("stderr") }

// Output is where a settled launch's files are archived.
func (l Launch) Output() string { return l.path("output") }

// Mailbox is where the worker leaves its delegations. Its stored name is "desk".
func (l Launch) Mailbox() string { return l.path("desk") }

// ID is unique on this machine.
func (l Launch) ID() string {
	digest := sha256.Sum256([]byte(l))
	return hex.EncodeToString(digest[:10])
}

// ChargeKey names the launch in the ledger. A superseded step's replacement has the same path, so the ID
// alone is not enough.
func (l Launch) ChargeKey(r Reservation) string { return fmt.Sprint(l.ID(), "@", r.At.UnixNano()) }

// markerVariable holds the launch's ID in the environment of the worker and its descendants.
const markerVariable = "DROVER_LAUNCH"

// Reservation says what is to be started. It holds no credential.
type Reservation struct {
	Label
	Argv []string `json:"argv"`
	Dir  string   `json:"dir"`
	// Archive moves Dir into the launch's folder at settlement.
	Archive bool          `json:"archive,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
	Stall   time.Duration `json:"stall,omitempty"`
	Scope   Scope         `json:"scope"`
	// StdoutData and StderrData are how much of a log's start is read as data, and so is never cut.
	StdoutData int64 `json:"stdout_data,omitempty"`
	StderrData int64 `json:"stderr_data,omitempty"`
	// CancelMarkers are files, besides the scope's, whose existence cancels the launch.
	CancelMarkers []string  `json:"cancel_markers,omitempty"`
	Boot          string    `json:"boot"`
	At            time.Time `json:"at"`
}

// Label says what a launch is for.
type Label struct {
	Role    string `json:"role"`
	Agent   string `json:"agent,omitempty"`
	Session string `json:"session,omitempty"`
	Turn    int    `json:"turn,omitempty"`
	Attempt int    `json:"attempt,omitempty"`
	// Harness and Profile are empty for a plain program.
	Harness string `json:"harness,omitempty"`
	Profile string `json:"profile,omitempty"`
	// HoldKey names the login and model that it used.
	HoldKey string `json:"hold_key,omitempty"`
	// Grant is how many times the operator had said retry when it was reserved.
	Grant int `json:"grant,omitempty"`
	// Excused is how many of its turn's failures the operator had acknowledged.
	// Each is followed by one more launch of the same turn.
	Excused int `json:"excused,omitempty"`
}

// End says why a launch ended.
type End string

// The ways in which a launch ends.
const (
	Exited      End = "exited"
	Lingered    End = "lingered" // it gave its final event and did not exit
	TimedOut    End = "timed_out"
	Stalled     End = "stalled"
	Flooded     End = "flooded" // its log could not be bounded
	Cancelled   End = "cancelled"
	Suspended   End = "suspended" // it waited for a child or driver that cannot go on now, or met a shutdown
	Unstartable End = "unstartable"
	Abandoned   End = "abandoned" // its keeper died, and the operator allowed a replacement
	Adopted     End = "adopted"   // its keeper died, and the operator took the answer in its log
)

// Settlement is the final word on a launch.
type Settlement struct {
	End End `json:"end"`
	// ExitCode is 128+n after signal n, and -1 unless End is Exited.
	ExitCode int `json:"exit_code"`
	// Signaled says that a signal ended the worker, which so did not choose its code.
	Signaled bool   `json:"signaled,omitempty"`
	Message  string `json:"message,omitempty"`
	// DiskFull says that the worker may have failed for want of space.
	DiskFull bool      `json:"disk_full,omitempty"`
	At       time.Time `json:"at"`
}

// State is how far a launch has come.
type State string

// The states of a launch.
const (
	Unstarted State = "unstarted"
	Alive     State = "running"
	Settled   State = "settled"
	Unsettled State = "unsettled"
)

// Record is what is known of a launch.
type Record struct {
	State       State
	Reservation Reservation
	Settlement  Settlement
}

// Read observes the launch and changes nothing.
func (l Launch) Read() (Record, error) {
	// The order matters: a launch that was marked and is then seen unlocked
	// has no keeper, so the files read after that are final.
	started := durable.Exists(l.startedMark())
	locked := lease.Held(l.lock())
	record, err := l.read(started)
	if locked && record.State != Settled {
		record.State = Alive
	}
	return record, err
}

// read is for a launch that has no keeper.
func (l Launch) read(started bool) (Record, error) {
	settlement, settled, err := durable.ReadJSON[Settlement](l.settlement())
	if err != nil {
		return Record{}, fmt.Errorf("read the settlement of launch %s: %w", l, err)
	}
	record := Record{State: Unstarted, Settlement: settlement}
	switch {
	case settled:
		record.State = Settled
	case started:
		record.State = Unsettled
	}
	record.Reservation, err = l.readReservation()
	return record, err
}

// readReservation returns the zero Reservation if there is none yet.
func (l Launch) readReservation() (Reservation, error) {
	reservation, _, err := durable.ReadJSON[Reservation](l.reservation())
	if err != nil {
		return Reservation{}, fmt.Errorf("read the reservation of launch %s: %w", l, err)
	}
	return reservation, nil
}

// Processes lists the living processes that carry the launch's marker.
func (l Launch) Processes() []host.Process { return Living()[l.ID()] }

// Survivors is Processes for a decision that rests on there being none. It looks
// twice, since a process shows no marker while it changes its program.
func (l Launch) Survivors() []host.Process {
	if alive := l.Processes(); len(alive) > 0 {
		return alive
	}
	time.Sleep(killEvery)
	return l.Processes()
}

// Living lists the living processes of every launch, by its ID.
func Living() map[string][]host.Process { return host.Marked(markerVariable) }

// Rebooted reports whether the machine has restarted since the reservation.
func (r Reservation) Rebooted() bool { return r.Boot != host.Boot() }
