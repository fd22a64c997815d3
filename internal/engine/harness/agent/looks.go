package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/looks"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// Witness is a Driver whose CLI names every use of a file in its events.
type Witness interface {
	// Accesses reads one line of stdout. The error says how the line shows the model more than that.
	Accesses(places harness.Places, line []byte) ([]Access, error)
}

// Access is a tool's use of a path.
type Access struct {
	// Look has the path as the model gave it, and no root.
	looks.Look
	// Writes is true of a write or an edit, of which Look has only the path.
	Writes bool
}

// Looks implements harness.Witness.
func (h Harness) Looks(profile model.ProfileSettings, places harness.Places, stdout string) ([]looks.Look, error) {
	witness, ok := h.driver.(Witness)
	if !ok {
		return nil, fmt.Errorf("%s reads with a shell", h.Name())
	}
	if err := h.checkWitnessed(profile, places); err != nil {
		return nil, err
	}
	accesses, err := h.accesses(witness, places, stdout)
	if err != nil {
		return nil, err
	}
	var found []looks.Look
	for _, access := range accesses {
		look, err := access.place(places)
		if err != nil {
			return nil, fmt.Errorf("a tool used %q: %w", access.Path, err)
		}
		if look.Root != "" {
			found = append(found, look)
		}
	}
	return found, nil
}

// checkWitnessed refuses a launch in which files could reach the model by another way than its tools.
func (h Harness) checkWitnessed(profile model.ProfileSettings, places harness.Places) error {
	program := h.program(profile)
	isTheCLI := program[0] == h.Name() || filepath.IsAbs(program[0]) && filepath.Base(program[0]) == h.Name()
	if !isTheCLI || len(program) > 1 || len(profile.Args) > 0 {
		return errors.New("the profile's command or args may load any file")
	}
	intent, _, err := durable.ReadJSON[Intent](intentPath(places))
	if err != nil {
		return fmt.Errorf("read how %s was launched: %w", h.Name(), err)
	}
	if !intent.Hooked {
		return errors.New("the CLI ran without drover's hook")
	}
	return nil
}

func (h Harness) accesses(witness Witness, places harness.Places, stdout string) ([]Access, error) {
	var all []Access
	var doubt error
	watch := h.Watch()
	var progress harness.Progress
	err := harness.EachLine(stdout, 0, func(line []byte) {
		if doubt != nil || len(bytes.TrimSpace(line)) == 0 {
			return
		}
		// The marker of a cut is no JSON, nor is a torn line.
		if !json.Valid(line) {
			doubt = errors.New("the log is cut or damaged")
			return
		}
		progress = watch(line)
		var more []Access
		more, doubt = witness.Accesses(places, line)
		all = append(all, more...)
	})
	if doubt == nil && !progress.Final {
		doubt = errors.New("the log has no final event, so it may lack calls that the conversation has")
	}
	return all, errors.Join(err, doubt)
}

// place names the look's path from its root. There is no root for what the request or the worker put there.
func (a Access) place(places harness.Places) (looks.Look, error) {
	// The CLIs expand a tilde, trim spaces and replace unusual ones, and a link changes what ".." means.
	isOdd := func(r rune) bool { return r != ' ' && !unicode.IsPrint(r) }
	if strings.HasPrefix(a.Path, "~") || strings.TrimSpace(a.Path) != a.Path || strings.ContainsFunc(a.Path, isOdd) ||
		slices.Contains(strings.Split(a.Path, "/"), "..") {
		return looks.Look{}, errors.New("it is not certain where that leads")
	}
	path := a.Path
	if !filepath.IsAbs(path) {
		path = filepath.Join(places.Output, path)
	}
	// The overlay sends a look in the output folder to the source, unless it finds the worker's own file.
	for _, folder := range []struct {
		path string
		root looks.Root
	}{
		{places.Output, looks.Source}, {places.Input, ""}, {places.Source, looks.Source}, {places.Worktree, looks.Worktree},
	} {
		name, err := filepath.Rel(folder.path, path)
		switch {
		case err != nil || !filepath.IsLocal(name):
		case a.Writes && folder.path == places.Output:
			return looks.Look{}, nil
		case a.Writes:
			return looks.Look{}, errors.New("an edit outside the output folder reads the file, and may change it")
		default:
			look := a.Look
			look.Root, look.Path = folder.root, name
			return look, nil
		}
	}
	return looks.Look{}, errors.New("that is outside the source, the method and the inputs")
}

// DecodeArguments reads a tool's arguments. It refuses a name that is not among known, spelled exactly,
// and a value of another type: there is no telling what the CLI made of those.
func DecodeArguments(arguments json.RawMessage, into any, known ...string) error {
	var given map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(arguments, &given), json.Unmarshal(arguments, into)); err != nil {
		return fmt.Errorf("read a tool's arguments: %w", err)
	}
	for name := range given {
		if !slices.Contains(known, name) {
			return fmt.Errorf("a tool got the unknown argument %q", name)
		}
	}
	return nil
}
