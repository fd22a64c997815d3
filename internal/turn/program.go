package turn

import (
	"context"
	"errors"
	"os"

	"github.com/drover-cli/drover/internal/config"
	"github.com/drover-cli/drover/internal/harness"
	"github.com/drover-cli/drover/internal/launch"
	"github.com/drover-cli/drover/internal/outcome"
)

// Program is a program of the method, run as a recorded launch.
type Program struct {
	Folder Folder
	Argv   []string
	Inputs map[string]string
	// Profile says which withheld variables the program may see.
	Profile config.Profile
	Vars    []string
}

// Exit is what a program left.
type Exit struct {
	Code           int
	Stdout, Stderr string
}

// Execute runs or replays a program. Its errors are those of Take.
func (r *Runner) Execute(ctx context.Context, p Program) (Exit, error) {
	for try := 1; ; try++ {
		l := p.Folder.launch(1, try)
		record, err := r.run(ctx, job{
			folder: p.Folder, launch: l, label: launch.Label{Role: "run"}, inputs: p.Inputs, vars: p.Vars,
			invoke: func(request harness.Request) (harness.Invocation, error) {
				request.Profile = p.Profile
				return harness.Program(p.Argv, request)
			},
		})
		if err == nil {
			err = r.barred(record)
		}
		switch settled := record.Settlement; {
		case err != nil:
			return Exit{}, err
		case settled.End == launch.TimedOut && record.Reservation.Grant == r.Grant:
			return Exit{}, outcome.Haltf(outcome.AttemptsSpent, "%s ran past the timeout of %s", p.Argv[0], record.Reservation.Timeout)
		case settled.End == launch.Exited && !settled.DiskFull:
			stdout, errOut := readLog(l.Stdout(), "the output of "+p.Argv[0])
			stderr, errErr := readLog(l.Stderr(), "the error output of "+p.Argv[0])
			return Exit{Code: settled.ExitCode, Stdout: stdout, Stderr: stderr}, errors.Join(errOut, errErr)
		}
	}
}

func readLog(path, name string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return readLimited(file, name)
}
