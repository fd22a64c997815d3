package workflow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
	"go.starlark.net/syntax"
)

func (s *scope) run(unpack arguments) (starlark.Value, error) {
	var argv, inputs starlark.Value
	err := unpack("argv", &argv, "inputs??", &inputs)
	if err != nil {
		return nil, err
	}
	var request Run
	request.Argv, err = toStrings(argv)
	if err != nil {
		return nil, fmt.Errorf("argv: %w", err)
	}
	if len(request.Argv) == 0 || request.Argv[0] == "" {
		return nil, errors.New("argv must begin with a program")
	}
	if strings.ContainsRune(strings.Join(request.Argv, ""), 0) {
		return nil, errors.New("argv cannot hold a NUL byte; pass such text in inputs")
	}
	request.Inputs, err = toFiles(inputs, "")
	if err != nil {
		return nil, fmt.Errorf("inputs: %w", err)
	}
	value := &runValue{program: request.Argv[0]}
	err = s.step(func(place Place) (err error) {
		value.place = place
		value.result, err = s.host.Run(s.ctx, place, request)
		return err
	})
	if err != nil {
		return nil, err
	}
	if value.result.Code != 0 {
		s.lastFailed = value
		if failed, inCheck := s.ctx.Value(failedRunsKey{}).(*failedRuns); inCheck {
			failed.add(value)
		}
	}
	return value, nil
}

// runValue is a RunResult in Starlark. It notices what the workflow learns from it.
type runValue struct {
	place   Place
	program string
	result  RunResult
	// readBlank is set once the workflow has read a stream with nothing in it,
	// and informed once it has read the code or a stream that says something.
	readBlank, informed atomic.Bool
}

func (r *runValue) Type() string         { return "run" }
func (r *runValue) Freeze()              {}
func (r *runValue) Truth() starlark.Bool { return true }
func (r *runValue) String() string       { return r.whole().String() }
func (r *runValue) AttrNames() []string  { return []string{"code", "stderr", "stdout"} }

//nolint:wrapcheck // Starlark words this error for the workflow's author, and adds its position.
func (r *runValue) Hash() (uint32, error) { return r.whole().Hash() }

//nolint:wrapcheck // As for Hash.
func (r *runValue) CompareSameType(op syntax.Token, other starlark.Value, depth int) (bool, error) {
	return r.whole().CompareSameType(op, other.(*runValue).whole(), depth)
}

func (r *runValue) whole() *starlarkstruct.Struct {
	fields := starlark.StringDict{}
	for _, name := range r.AttrNames() {
		fields[name], _ = r.Attr(name)
	}
	return starlarkstruct.FromStringDict(starlark.String("run"), fields)
}

func (r *runValue) Attr(name string) (starlark.Value, error) {
	switch name {
	case "code":
		r.informed.Store(true)
		return starlark.MakeInt(r.result.Code), nil
	case "stdout":
		return r.stream(r.result.Stdout), nil
	case "stderr":
		return r.stream(r.result.Stderr), nil
	}
	return nil, nil
}

func (r *runValue) stream(text string) starlark.Value {
	if strings.TrimSpace(text) == "" {
		r.readBlank.Store(true)
	} else {
		r.informed.Store(true)
	}
	return starlark.String(text)
}

// failure describes a failed program whose empty output a check took to mean that all is well.
func (r *runValue) failure() string {
	const keep = 300
	message := fmt.Sprintf("%s exited with %d and gave the check nothing to read, so the answer is kept but not judged",
		r.program, r.result.Code)
	if said := strings.Join(strings.Fields(r.result.Stderr), " "); said != "" {
		return message + ". It said: " + strings.ToValidUTF8(said[max(0, len(said)-keep):], "")
	}
	return message + ". If that exit is its verdict, have the check read .code"
}

// failedRuns collects the programs of one check that exited with an error.
// It travels in the context, to reach the branches of a parallel.
type failedRuns struct {
	mu   sync.Mutex
	runs []*runValue
}

type failedRunsKey struct{}

func collectFailedRuns(ctx context.Context) (context.Context, *failedRuns) {
	failed := &failedRuns{}
	return context.WithValue(ctx, failedRunsKey{}, failed), failed
}

func (f *failedRuns) add(run *runValue) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.runs = append(f.runs, run)
}

// unnoticed returns the failed programs of which the check read nothing but an empty output.
// To the check, those look like programs that found no problem.
func (f *failedRuns) unnoticed() []*runValue {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.runs), func(r *runValue) bool {
		// That is how grep and its like say that they found nothing.
		foundNothing := r.result.Code == 1 && r.result.Stderr == ""
		return foundNothing || r.informed.Load() || !r.readBlank.Load()
	})
}
