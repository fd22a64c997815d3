package workflow

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

const maxBacktrace = 6

// Stop is the workflow's own stop(reason): an ordinary stop, not a fault.
type Stop struct{ Reason string }

func (s *Stop) Error() string { return s.Reason }

// Error is a mistake in a method.
type Error struct {
	File string
	// Line is 0 if the mistake concerns the whole file.
	Line    int
	Message string
	// Backtrace lists the nearest callers, innermost first.
	Backtrace []string
}

func (e *Error) Error() string {
	where := e.File
	if e.Line > 0 {
		where = fmt.Sprintf("%s:%d", e.File, e.Line)
	}
	return strings.Join(append([]string{where + ": " + e.Message}, e.Backtrace...), "\n  called from ")
}

func errorAt(pos syntax.Position, format string, args ...any) *Error {
	return &Error{File: pos.Filename(), Line: int(pos.Line), Message: fmt.Sprintf(format, args...)}
}

// finalError carries an error through the interpreter unchanged: the Host's, a
// Stop, or an Error that already has its position.
type finalError struct{ err error }

func (f finalError) Error() string { return f.err.Error() }

// explain turns what the interpreter returned into an error of this package's
// interface. pos stands in when no Starlark frame is to blame.
func explain(err error, pos syntax.Position) error {
	if final, ok := errors.AsType[finalError](err); ok {
		return final.err
	}
	if bad, ok := errors.AsType[syntax.Error](err); ok {
		return errorAt(bad.Pos, "%s", bad.Msg)
	}
	if list, ok := errors.AsType[resolve.ErrorList](err); ok {
		all := make([]error, len(list))
		for i, bad := range list {
			all[i] = errorAt(bad.Pos, "%s", bad.Msg)
		}
		return errors.Join(all...)
	}
	eval, ok := errors.AsType[*starlark.EvalError](err)
	if !ok {
		return errorAt(pos, "%v", err)
	}
	frames := slices.DeleteFunc(slices.Clone(eval.CallStack), func(f starlark.CallFrame) bool { return f.Pos.Line == 0 })
	slices.Reverse(frames)
	if len(frames) > 0 {
		pos = frames[0].Pos
		frames = frames[1:]
	}
	explained := errorAt(pos, "%s", strings.TrimPrefix(eval.Msg, "Starlark computation cancelled: "))
	for _, f := range frames[:min(len(frames), maxBacktrace)] {
		explained.Backtrace = append(explained.Backtrace, fmt.Sprintf("%s:%d in %s", f.Pos.Filename(), f.Pos.Line, f.Name))
	}
	return explained
}
