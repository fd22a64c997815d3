// Package cli is the command line. A command parses its flags, calls one
// operation and prints what that returns.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/debuglog"
	"github.com/drover-cli/drover/internal/sys/host"
	"github.com/drover-cli/drover/internal/ui/tui"
	"github.com/drover-cli/drover/internal/workspace/locator"
)

// commandLine is what all commands share: the backend's opener, the global flags and the streams.
type commandLine struct {
	// name is the program's.
	name string
	// Exactly one of these is set.
	openLocal app.Opener[app.Local]
	openFleet app.Opener[app.Fleet]

	dir  string
	json bool
	// server and push are drover-fleet's flags, as app.Options has them.
	server map[string]string
	push   bool

	stdin  io.Reader
	stdout io.Writer
	stderr io.Writer
	// printed says that the one JSON document has been written.
	printed bool
	// progress shows events. It has a live view while an invocation runs.
	progress atomic.Pointer[tui.Progress]
}

// exitCode ends a command that has already said all there is to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit status ", int(c)) }

// exitWith is nil for code 0.
func exitWith(code int) error {
	if code == 0 {
		return nil
	}
	return exitCode(code)
}

// Main runs drover and returns its exit code.
func Main(args []string, open app.Opener[app.Local]) int {
	a := newCommandLine("drover", os.Stdin, os.Stdout, os.Stderr)
	a.openLocal = open
	return a.main(args)
}

// FleetMain runs drover-fleet and returns its exit code.
func FleetMain(args []string, open app.Opener[app.Fleet]) int {
	a := newCommandLine("drover-fleet", os.Stdin, os.Stdout, os.Stderr)
	a.openFleet = open
	return a.main(args)
}

func newCommandLine(name string, stdin io.Reader, stdout, stderr io.Writer) *commandLine {
	a := &commandLine{name: name, dir: ".", server: map[string]string{}, stdin: stdin, stdout: stdout, stderr: stderr}
	a.progress.Store(tui.NewProgress(stderr, nil))
	return a
}

func (a *commandLine) main(args []string) int {
	if code, isRole := a.playRole(args); isRole {
		return code
	}
	debuglog.Start(a.stderr, a.name)
	return a.execute(a.root(), args)
}

// newRoot makes a program's root command, with the global flags.
func (a *commandLine) newRoot(short, long, example string) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use: a.name, Short: short, Long: long, Example: example,
		SilenceUsage: true, SilenceErrors: true,
	}
	showVersion := root.Flags().BoolP("version", "v", false, "print the version")
	root.RunE = func(*cobra.Command, []string) error {
		switch {
		case !*showVersion:
			return root.Help()
		case a.json:
			return a.printJSON(struct {
				Version string `json:"version"`
			}{host.ProgramVersion()})
		}
		return a.println(a.name, "version", host.ProgramVersion())
	}
	root.AddCommand(a.completionCommand(root))
	root.PersistentFlags().StringVarP(&a.dir, "directory", "C", ".", "run as if started in `DIR`")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print one JSON document; progress goes to stderr")
	_ = root.MarkPersistentFlagDirname("directory")
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
	})
	return root
}

func (a *commandLine) execute(root *cobra.Command, args []string) int {
	root.SetArgs(args)
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	err := root.ExecuteContext(context.Background())
	if code, ok := errors.AsType[exitCode](err); ok || err == nil {
		return int(code)
	}
	// The parser quotes what it cannot place, which may be a locator with a password.
	message := err.Error()
	for _, arg := range args {
		if strings.Contains(arg, "://") {
			message = strings.ReplaceAll(message, arg, locator.Redact(arg))
		}
	}
	fmt.Fprintln(a.stderr, root.Name()+":", tui.Harmless(model.TextIn(a.elsewhere(), message)))
	// A command line that does not parse may have been given up before its --json.
	if (a.json || slices.Contains(args, "--json")) && !a.printed {
		_ = a.printJSON(struct {
			Error string `json:"error"`
		}{message})
	}
	return model.ExitFailed
}

// printJSON writes a struct's fields, after "format", as the command's one document.
func (a *commandLine) printJSON(document any) error {
	fields, err := json.MarshalIndent(document, "", "  ")
	if err != nil {
		return fmt.Errorf("encode the output: %w", err)
	}
	a.printed = true
	return a.print(fmt.Sprintf("{\n  \"format\": %d,%s\n", model.Format, fields[1:]))
}

// print writes a command's result.
func (a *commandLine) print(text string) error {
	if _, err := io.WriteString(a.stdout, text); err != nil {
		return fmt.Errorf("write the output: %w", err)
	}
	return nil
}

func (a *commandLine) println(words ...any) error { return a.print(fmt.Sprintln(words...)) }

// note tells the operator something that is not the command's result.
func (a *commandLine) note(format string, args ...any) {
	fmt.Fprintln(a.stderr, tui.Harmless(model.TextIn(a.elsewhere(), fmt.Sprintf(format, args...))))
}

// elsewhere is the -C that a suggested command needs, or "".
func (a *commandLine) elsewhere() string {
	if a.dir == "." {
		return ""
	}
	return a.dir
}

// path resolves a path that the user typed, which like git's -C starts at the chosen folder.
func (a *commandLine) path(typed string) string {
	if !filepath.IsAbs(typed) {
		typed = filepath.Join(a.dir, typed)
	}
	if absolute, err := filepath.Abs(typed); err == nil {
		return absolute
	}
	return typed
}

// needs is an argument check whose error says what is missing. A negative most is no bound.
func needs(what string, least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return fmt.Errorf("%s takes %s; see `%s --help`", command.Name(), what, command.CommandPath())
		}
		return nil
	}
}

func noArguments() cobra.PositionalArgs { return needs("no arguments", 0, 0) }
