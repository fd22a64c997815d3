package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/sys/host"
)

// handover is all that a detached process needs to go on with an invocation.
type handover struct {
	Number    int64           `json:"Number"`
	Scope     map[string]bool `json:"Scope"`
	Branch    string          `json:"Branch"`
	Withholds bool            `json:"Withholds"`
	Push      bool            `json:"Push"`
}

// Detach implements app.Invocation.
func (in *invocation) Detach() (string, error) {
	f := in.fleet
	self, err := host.Executable()
	if err != nil {
		return "", err
	}
	if err := f.state.Create(); err != nil {
		return "", err
	}
	log, err := os.OpenFile(f.state.Path("controller.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return "", fmt.Errorf("open the background process's log: %w", err)
	}
	defer log.Close()
	detached := exec.Command(self, app.DetachedRole)
	detached.Dir = f.origin.Root
	detached.Stdout = log
	detached.Stderr = log
	detached.Env = append(detached.Environ(), "DROVER_STATE="+f.state.Root())
	// These may include a key, which an argument would show to every user.
	for name, value := range f.options.Server {
		detached.Env = append(detached.Env, name+"="+value)
	}
	detached.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	pipe, err := detached.StdinPipe()
	if err != nil {
		return "", fmt.Errorf("start the background process: %w", err)
	}
	defer pipe.Close()
	if err := detached.Start(); err != nil {
		return "", fmt.Errorf("start the background process: %w", err)
	}
	given := handover{Number: in.number, Scope: in.scope, Branch: in.branch, Withholds: in.withholds, Push: f.options.Push}
	if err := json.NewEncoder(pipe).Encode(given); err != nil {
		return "", fmt.Errorf("hand the work to the background process: %w", err)
	}
	return log.Name(), nil
}

// TakeOver implements app.Starter.
func (f *Fleet) TakeOver(ctx context.Context, stdin io.Reader) (app.Invocation, error) {
	var given handover
	if err := json.NewDecoder(stdin).Decode(&given); err != nil {
		return nil, fmt.Errorf("read the work to take over: %w", err)
	}
	f.options.Push = given.Push
	if err := f.look(ctx); err != nil {
		return nil, err
	}
	// The server's index may not have caught up with what was just submitted.
	var stale []string
	for key := range given.Scope {
		record, found := f.known(key)
		if !found || record.Invocation < given.Number {
			stale = append(stale, key)
		}
	}
	if err := each(ctx, stale, f.refresh); err != nil {
		return nil, err
	}
	in := &invocation{fleet: f, number: given.Number, scope: given.Scope, branch: given.Branch, withholds: given.Withholds}
	in.control.Store(&workflows.Control{})
	return in, nil
}
