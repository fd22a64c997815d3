package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/drover-cli/drover/internal/backend/local"
	"github.com/drover-cli/drover/internal/engine/harness/overlay"
	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/engine/run"
	"github.com/drover-cli/drover/internal/engine/session"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/confine"
	"github.com/drover-cli/drover/internal/sys/logfile"
	"github.com/drover-cli/drover/internal/workspace/workflow"
)

// playRole runs the parts that drover starts itself as. They start for every
// launch, so they do without the command tree.
func (a *commandLine) playRole(args []string) (code int, isRole bool) {
	if len(args) == 0 {
		return 0, false
	}
	ctx := context.Background()
	var err error
	switch args[0] {
	case launch.KeeperRole:
		err = turn.Keep(args[len(args)-1])
	case launch.TrimmerRole:
		err = turn.TrimOrphan(args[len(args)-1])
	case job.ChildRole:
		workflow.LimitMemory()
		defer logfile.Bound(os.Stderr)()
		err = run.Main(ctx, args[1:], a.stdout)
	case session.DriverRole:
		defer logfile.Bound(os.Stderr)()
		err = session.Drive(ctx, args[1:])
	case confine.Role:
		err = confine.Main(args[1:])
	case overlay.Role:
		err = overlay.Main(args[1:], os.Stdin, a.stdout)
	case local.ControllerRole:
		defer logfile.Bound(os.Stderr)()
		err = a.takeOver(ctx)
	default:
		return 0, false
	}
	if exit, ok := errors.AsType[exitCode](err); ok || err == nil {
		return int(exit), true
	}
	fmt.Fprintln(a.stderr, err)
	if model.IsDiskFault(err) {
		return launch.ExitDiskFault, true
	}
	return 1, true
}
