package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/engine/harness/api"
	"github.com/drover-cli/drover/internal/engine/harness/api/worker"
	"github.com/drover-cli/drover/internal/engine/harness/overlay"
	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/engine/run"
	"github.com/drover-cli/drover/internal/engine/session"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/confine"
	"github.com/drover-cli/drover/internal/sys/debuglog"
	"github.com/drover-cli/drover/internal/sys/logfile"
	"github.com/drover-cli/drover/internal/workspace/workflow"
)

// roles are the hidden commands that drover starts itself with.
var roles = []string{
	launch.KeeperRole, launch.TrimmerRole, job.ChildRole, session.DriverRole, confine.Role, overlay.Role, app.DetachedRole,
	api.Role,
}

// startDebugLog starts a role's debug log. A role's stderr is its log already, except for
// a pinned child that only answers a question: its caller takes stderr for the error.
func startDebugLog(args []string) {
	answersCaller := args[0] == job.ChildRole && len(args) > 2 && args[1] != job.VerbRun
	if !answersCaller {
		debuglog.Start(os.Stderr, args[0])
		return
	}
	if !debuglog.Wanted() {
		return
	}
	// The log stays open until the process ends. If it cannot be opened there is none.
	log, err := job.Job(args[2]).Scope().OpenLog()
	if err != nil {
		return
	}
	debuglog.Start(log, args[0])
}

// playRole runs the parts that drover starts itself as. They start for every
// launch, so they do without the command tree.
func (a *commandLine) playRole(args []string) (code int, isRole bool) {
	if len(args) == 0 {
		return 0, false
	}
	if !slices.Contains(roles, args[0]) {
		return 0, false
	}
	startDebugLog(args)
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
	case api.Role:
		err = worker.Main(ctx, args[1:], os.Stdin, a.stdout)
	case app.DetachedRole:
		defer logfile.Bound(os.Stderr)()
		err = a.takeOver(ctx)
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
