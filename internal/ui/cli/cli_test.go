package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/state"
	"github.com/drover-cli/drover/internal/workspace"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fake is a backend with one target, that notes what it is asked. Anything else panics.
type fake struct {
	app.Local
	dir     string
	target  model.Target
	failure error
	calls   []string
	options app.Options
}

func (f *fake) called(format string, args ...any) (model.Summary, error) {
	f.calls = append(f.calls, fmt.Sprintf(format, args...))
	return f.summary(), f.failure
}

func (f *fake) summary() model.Summary         { return model.Listed([]model.Target{f.target}) }
func (f *fake) Workspace() workspace.Workspace { return workspace.Workspace{Root: f.dir} }
func (f *fake) State() state.Dir               { return state.Dir(f.dir + "/state") }
func (f *fake) Close() error                   { return nil }

func (f *fake) Work(context.Context, <-chan struct{}, app.HostOptions) error { return nil }

func (f *fake) Status(context.Context) (model.Summary, error) { return f.called("status") }

func (f *fake) Retry(_ context.Context, names app.Names) (model.Summary, error) {
	return f.called("retry %v %s", names.Targets, names.Method)
}

func (f *fake) Integrate(_ context.Context, names app.Names, force bool) (model.Summary, error) {
	return f.called("integrate %v %v", names.Targets, force)
}

func (f *fake) Preview(_ context.Context, in app.Intake, _ app.Settings, check bool) (model.Summary, error) {
	return f.called("preview %s %v", in.Targets[0].Identity, check)
}

func (f *fake) Start(_ context.Context, in app.Intake, settings app.Settings) (app.Invocation, error) {
	_, err := f.called("start %s %d %v", in.Targets[0].Identity, settings.Jobs, settings.Terms.MaxCost)
	return fakeInvocation{f}, err
}

type fakeInvocation struct{ backend *fake }

func (i fakeInvocation) Notes() []string { return nil }
func (i fakeInvocation) Close()          { _, _ = i.backend.called("close") }

func (i fakeInvocation) Run(context.Context, <-chan struct{}, func(app.Event)) error {
	_, err := i.backend.called("run")
	return err
}

func (i fakeInvocation) Detach() (string, error) {
	_, err := i.backend.called("detach")
	return "log", err
}

func (i fakeInvocation) Summary(context.Context) (model.Summary, error) {
	return i.backend.summary(), nil
}
func (i fakeInvocation) Status(ctx context.Context) (model.Summary, error)   { return i.Summary(ctx) }
func (i fakeInvocation) Progress(ctx context.Context) (model.Summary, error) { return i.Summary(ctx) }

var programs = []string{"drover", "drover-fleet"}

func newFake(t *testing.T, status model.Status) *fake {
	return &fake{dir: t.TempDir(), target: model.Target{Identity: "example.com/a/b", Method: "m", Status: status}}
}

// run types a command line, and returns its exit code and all that it printed.
func (f *fake) run(program, line string) (int, string) {
	var out bytes.Buffer
	a := newCommandLine(program, strings.NewReader(""), &out, &out)
	if program == "drover" {
		a.openLocal = func(_ context.Context, options app.Options) (app.Local, error) {
			f.options = options
			return f, nil
		}
	} else {
		a.openFleet = func(_ context.Context, options app.Options) (app.Fleet, error) {
			f.options = options
			return f, nil
		}
	}
	code := a.execute(a.root(), strings.Fields(line))
	return code, out.String()
}

func TestBothProgramsAskTheSameOfTheirBackend(t *testing.T) {
	for _, c := range []struct {
		line   string
		status model.Status
		code   int
		calls  string
	}{
		{"analyse example.com/a/b -j 3 --max-cost 5", model.Integrated, 0, "start example.com/a/b 3 5, run, close"},
		{"analyse example.com/a/b", model.Failed, 1, "start example.com/a/b 0 0, run, close"},
		{"analyse example.com/a/b", model.Stopped, 2, "start example.com/a/b 0 0, run, close"},
		{"analyse example.com/a/b", model.Attention, 3, "start example.com/a/b 0 0, run, close"},
		{"analyse example.com/a/b --detach", model.Pending, 0, "start example.com/a/b 0 0, detach, close"},
		{"analyse example.com/a/b --dry-run --check-remote", model.Pending, 0, "preview example.com/a/b true"},
		{"analyse example.com/a/b --check-remote", model.Pending, 1, ""},
		{"analyse example.com/a/b --max-cost 0", model.Pending, 1, ""},
		{"status", model.Failed, 0, "status"},
		{"retry b --method m", model.Pending, 0, "retry [b] m"},
		{"retry --all", model.Pending, 0, "retry [] "},
		{"retry", model.Pending, 1, ""},
		{"retry b --all", model.Pending, 1, ""},
		{"integrate b --force", model.Integrated, 0, "integrate [b] true"},
	} {
		for _, program := range programs {
			backend := newFake(t, c.status)
			code, out := backend.run(program, c.line)
			if calls := strings.Join(backend.calls, ", "); code != c.code || calls != c.calls {
				t.Errorf("%s %s: exit %d after %q, want %d after %q\n%s", program, c.line, code, calls, c.code, c.calls, out)
			}
		}
	}
}

func TestAdviceCanBePastedAndHoldsNoKey(t *testing.T) {
	for _, c := range []struct{ program, flags, want string }{
		{"drover", "", "drover retry example.com/a/b"},
		{"drover", "-C there", "drover -C there retry example.com/a/b"},
		{"drover-fleet", "--address t:1 --api-key hush", "drover-fleet --address t:1 inspect example.com/a/b"},
	} {
		for _, line := range []string{"status ", "status --json "} {
			_, out := newFake(t, model.Failed).run(c.program, line+c.flags)
			if !strings.Contains(out, c.want) || strings.Contains(out, "hush") {
				t.Errorf("%s %s%s printed:\n%s", c.program, line, c.flags, out)
			}
		}
	}
}

func TestOnlyTheFleetPushes(t *testing.T) {
	backend := newFake(t, model.Integrated)
	if code, _ := backend.run("drover", "integrate --push"); code != 1 {
		t.Errorf("drover exited with %d", code)
	}
	if code, _ := backend.run("drover-fleet", "integrate --push"); code != 0 || !backend.options.Push {
		t.Errorf("drover-fleet exited with %d and opened %+v", code, backend.options)
	}
}

func TestAFailureIsOneJSONDocument(t *testing.T) {
	for _, program := range programs {
		backend := newFake(t, model.Pending)
		backend.failure = errors.New("no luck")
		code, out := backend.run(program, "status --json")
		if code != 1 || !strings.Contains(out, program+": no luck") || strings.Count(out, `"error": "no luck"`) != 1 {
			t.Errorf("%s exited with %d:\n%s", program, code, out)
		}
	}
}

func TestTheFleetsHelpNamesItsOwnProgram(t *testing.T) {
	a := newCommandLine("drover-fleet", nil, nil, nil)
	a.openFleet = func(context.Context, app.Options) (app.Fleet, error) { return nil, errors.New("unused") }
	for _, command := range a.root().Commands() {
		if !strings.Contains(command.Example, "drover-fleet ") || strings.Contains(command.Example, "drover ") {
			t.Errorf("the examples of %s are:\n%s", command.Name(), command.Example)
		}
	}
}
