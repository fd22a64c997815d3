package workflow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
)

const (
	maxAttempts = 100
	maxRole     = 100
	// evidenceAttempts is the default of an ask whose evidence is checked, so that it can be corrected.
	evidenceAttempts = 3
)

func (s *scope) ask(unpack arguments) (starlark.Value, error) {
	var (
		request                 Ask
		outputs, inputs, schema starlark.Value
		attempts, optional      starlark.Value
		details                 bool
		check                   starlark.Callable
	)
	err := unpack("role", &request.Role, "prompt", &request.Prompt, "outputs", &outputs, "inputs??", &inputs,
		"check??", &check, "schema??", &schema, "attempts??", &attempts, "agent??", &request.Agent,
		"evidence??", &request.Evidence, "optional??", &optional, "may_decline??", &request.MayDecline,
		"details??", &details)
	if err != nil {
		return nil, err
	}
	request.Attempts, err = attemptsOf(attempts, request.Evidence)
	if err != nil {
		return nil, err
	}
	request.Outputs, err = toStrings(outputs)
	if err != nil {
		return nil, fmt.Errorf("outputs: %w", err)
	}
	if optional != nil {
		request.Optional, err = toStrings(optional)
		if err != nil {
			return nil, fmt.Errorf("optional: %w", err)
		}
	}
	request.Inputs, err = toFiles(inputs, PreviousFolder)
	if err != nil {
		return nil, fmt.Errorf("inputs: %w", err)
	}
	if err := request.validate(); err != nil {
		return nil, err
	}
	// This is checked before the ask, since by the time check is called an answer has been paid for.
	if fn, ok := check.(*starlark.Function); ok && !accepts(fn, 1) {
		return nil, errors.New("check must take one argument, the files")
	}
	schemas, err := s.program.schemas(schema, slices.Concat(request.Outputs, request.Optional))
	if err != nil {
		return nil, fmt.Errorf("schema: %w", err)
	}
	if len(schemas) > 0 {
		request.Schemas = map[string]json.RawMessage{}
		for name, schema := range schemas {
			request.Schemas[name] = schema.text
		}
	}
	var answer Files
	var origin Origin
	err = s.step(func(place Place) (err error) {
		c := checker{
			evaluation: s.evaluation, place: place, outputs: request.Outputs, schemas: schemas,
			evidence: request.Evidence, method: check,
		}
		request.Check = c.check
		request.Violations = c.violations
		answer, err = s.host.Ask(s.ctx, place, request)
		if err != nil {
			return err
		}
		origin = s.host.Origin(place)
		// The host keeps an answer as it was written, so the corrections are made to what it hands back.
		answer, _, err = c.verify(s.ctx, c.bare(answer))
		return err
	})
	if err != nil {
		return nil, err
	}
	if details {
		return detailed(answer, origin), nil
	}
	return toDict(answer), nil
}

// detailed is what an ask returns with details = True.
func detailed(files Files, origin Origin) starlark.Value {
	return starlarkstruct.FromStringDict(starlark.String("answer"), starlark.StringDict{
		"files":    toDict(files),
		"attempts": starlark.MakeInt(origin.Attempts),
		"model":    starlark.String(origin.Model),
		"harness":  starlark.String(origin.Harness),
		"profile":  starlark.String(origin.Profile),
	})
}

// attemptsOf reads the argument attempts, which is nil if it was not given.
func attemptsOf(given starlark.Value, evidence bool) (int, error) {
	switch {
	case given == nil && evidence:
		return evidenceAttempts, nil
	case given == nil:
		return 1, nil
	}
	var attempts int
	if err := starlark.AsInt(given, &attempts); err != nil {
		return 0, fmt.Errorf("for parameter \"attempts\": %w", err)
	}
	return attempts, nil
}

func (a Ask) validate() error {
	switch {
	case a.Role == "" || len(a.Role) > maxRole || strings.ContainsFunc(a.Role, unicode.IsControl):
		return fmt.Errorf("the role must be a name of 1 to %d bytes on one line; the prompt is the second argument", maxRole)
	case strings.TrimSpace(a.Prompt) == "":
		return errors.New("the prompt is empty")
	case a.Attempts < 1 || a.Attempts > maxAttempts:
		return fmt.Errorf("attempts must be from 1 to %d, not %d", maxAttempts, a.Attempts)
	case len(a.Outputs) == 0:
		return errors.New("outputs must name at least one file")
	}
	reserved := ""
	if a.MayDecline {
		reserved = strings.ToLower(DeclineFile)
	}
	if err := checkNames(slices.Concat(a.Outputs, a.Optional), reserved); err != nil {
		return fmt.Errorf("outputs: %w", err)
	}
	return nil
}

// checker judges the answers to one ask.
type checker struct {
	*evaluation
	place    Place
	outputs  []string
	schemas  map[string]*schema
	evidence bool
	method   starlark.Callable
}

func (c checker) verify(ctx context.Context, files Files) (corrected Files, problems []string, err error) {
	if !c.evidence {
		return files, nil, nil
	}
	return c.host.Verify(ctx, files)
}

// bare gives the JSON outputs as plain JSON, whatever encoding or fence they came in.
// One that holds no valid JSON stays as it was written.
func (c checker) bare(files Files) Files {
	files = maps.Clone(files)
	for name, text := range files {
		if c.schemas[name] == nil && !strings.HasSuffix(name, ".json") {
			continue
		}
		if plain := bareJSON(text); json.Valid([]byte(plain)) {
			files[name] = plain
		}
	}
	return files
}

func (c checker) violations(files Files) []string {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(c.schemas)) {
		if text, written := files[name]; written {
			for _, problem := range c.schemas[name].problems(bareJSON(text)) {
				all = append(all, name+" "+problem)
			}
		}
	}
	return all
}

func (c checker) check(ctx context.Context, turn int, files Files) ([]string, error) {
	var problems []string
	for _, name := range c.outputs {
		if _, written := files[name]; !written {
			problems = append(problems, name+" was not written")
		}
	}
	problems = append(problems, c.violations(files)...)
	if len(problems) > 0 {
		return problems, nil
	}
	// The method's check may rely on every file being there, matching its schema and citing truly.
	files, problems, err := c.verify(ctx, c.bare(files))
	if err != nil || len(problems) > 0 || c.method == nil {
		return problems, err
	}
	ctx, failed := collectFailedRuns(ctx)
	value, err := c.call(ctx, c.place.child("check-"+strconv.Itoa(turn)), c.method, toDict(files))
	// Failed programs count if the check returned or hit a mistake in the method. Any
	// other error, such as a cancel, cut it short before it could read the exit codes.
	_, mistake := errors.AsType[*Error](err)
	if err == nil || mistake {
		refusal := c.refuse(failed.unnoticed())
		err = errors.Join(refusal, err)
	}
	if err != nil {
		return nil, err
	}
	problems, err = toRemarks(value)
	if err != nil {
		return nil, errorAt(c.position(c.method), "a check returns its problems: %v", err)
	}
	return problems, nil
}

// refuse ends the evaluation over programs that failed unnoticed, if there are any.
func (c checker) refuse(runs []*runValue) error {
	var errs []error
	for _, run := range runs {
		errs = append(errs, errorAt(c.position(c.method), "%s", run.failure()))
		if err := c.host.Discard(run.place); err != nil {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
