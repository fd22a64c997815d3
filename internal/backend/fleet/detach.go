package fleet

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/sys/host"
)

// handover is all that a detached process needs to go on with a shift.
type handover struct {
	Number    int64           `json:"Number"`
	Scope     map[string]bool `json:"Scope"`
	Branch    string          `json:"Branch"`
	Withholds bool            `json:"Withholds"`
}

// Detach hands the shift to this program, started with args in a session of its
// own, which must call TakeOver. It returns the path of that process's log.
func (s *Invocation) Detach(args ...string) (string, error) {
	f := s.fleet
	self, err := host.Executable()
	if err == nil {
		err = f.local.State.Create()
	}
	if err != nil {
		return "", err
	}
	log, err := os.OpenFile(f.local.LogPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return "", err
	}
	defer log.Close()
	detached := exec.Command(self, args...)
	detached.Dir, detached.Stdout, detached.Stderr = f.depot.Root, log, log
	detached.Env = append(detached.Environ(), "DROVER_STATE="+f.local.State.Root())
	// These may include a key, which an argument would show to every user.
	for name, value := range f.server {
		detached.Env = append(detached.Env, name+"="+value)
	}
	detached.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	pipe, err := detached.StdinPipe()
	if err != nil {
		return "", err
	}
	defer pipe.Close()
	if err := detached.Start(); err != nil {
		return "", err
	}
	return log.Name(), json.NewEncoder(pipe).Encode(handover{s.number, s.scope, s.branch, s.withholds})
}

// TakeOver is the other end of Detach.
func (f *Fleet) TakeOver(ctx context.Context, from io.Reader) (*Invocation, error) {
	var h handover
	if err := json.NewDecoder(from).Decode(&h); err != nil {
		return nil, err
	}
	if err := f.look(ctx); err != nil {
		return nil, err
	}
	// The server's index may not have caught up with what was just submitted.
	var stale []string
	for key := range h.Scope {
		if record, known := f.records[key]; !known || record.Invocation < h.Number {
			stale = append(stale, key)
		}
	}
	shift := &Invocation{fleet: f, number: h.Number, scope: h.Scope, branch: h.Branch, withholds: h.Withholds}
	shift.control.Store(&workflows.Control{})
	return shift, each(ctx, stale, f.refresh)
}
