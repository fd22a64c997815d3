package workflow

import (
	"errors"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// The interpreter repeats a list in a loop that the Go runtime cannot preempt,
// which holds up the memory guard until gigabytes are filled. So the size of a
// repetition is checked beforehand: x * y is compiled as x * factor(y).

const (
	// factorName is no identifier, so a workflow can neither call nor shadow it.
	factorName   = "<factor>"
	elementBytes = 16
)

// checkRepetitions rewrites the multiplications of a file that has not been resolved yet.
func checkRepetitions(file *syntax.File) {
	wrap := func(operand *syntax.Expr) {
		start, end := (*operand).Span()
		name := &syntax.Ident{NamePos: start, Name: factorName}
		*operand = &syntax.CallExpr{Fn: name, Lparen: start, Args: []syntax.Expr{*operand}, Rparen: end}
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if product, ok := node.(*syntax.BinaryExpr); ok && product.Op == syntax.STAR {
			wrap(&product.Y)
		}
		if assignment, ok := node.(*syntax.AssignStmt); ok && assignment.Op == syntax.STAR_EQ {
			wrap(&assignment.RHS)
		}
		return true
	})
}

func newFactor(
	_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple,
) (starlark.Value, error) {
	return factor{args[0]}, nil
}

// factor is the right operand of a multiplication.
type factor struct{ starlark.Value }

// Binary implements starlark.HasBinary.
func (f factor) Binary(op syntax.Token, left starlark.Value, _ starlark.Side) (starlark.Value, error) {
	if repeatsTooOften(left, f.Value) || repeatsTooOften(f.Value, left) {
		return nil, errors.New(memoryLimit)
	}
	return starlark.Binary(op, left, f.Value) //nolint:wrapcheck // The author must see the error of a plain x * y.
}

func repeatsTooOften(sequence, times starlark.Value) bool {
	switch sequence.(type) {
	case *starlark.List, starlark.Tuple:
		n, err := starlark.AsInt32(times)
		return err == nil && int64(n)*int64(starlark.Len(sequence)) > maxMemory/elementBytes
	}
	return false
}
