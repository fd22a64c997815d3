package workflow

import (
	"context"
	"maps"
	"path"
	"slices"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// The indexes of ask's parameters.
const (
	outputsPosition  = 2
	schemaPosition   = 5
	optionalPosition = 9
)

// checkSchemas compiles each schema of a file's asks that is known once its top
// level has run. A bad one is then refused before the asks ahead of it are paid for.
func (l *loader) checkSchemas(file *syntax.File, globals starlark.StringDict) error {
	known := builtins()
	for _, statement := range file.Stmts {
		if load, ok := statement.(*syntax.LoadStmt); ok {
			for i, name := range load.To {
				known[name.Name] = l.modules[path.Clean(load.ModuleName())][load.From[i].Name]
			}
		}
	}
	maps.Copy(known, globals)
	var asks []*syntax.CallExpr
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && isAsk(call.Fn) {
			asks = append(asks, call)
		}
		return true
	})
	for _, call := range asks {
		expr := argument(call, "schema", schemaPosition)
		value := l.constant(file, expr, known)
		if value == nil || value == starlark.None {
			continue
		}
		outputs := l.constant(file, argument(call, "outputs", outputsPosition), known)
		if argument(call, "optional", optionalPosition) != nil {
			outputs = nil // The schema may be for the optional ones alone.
		}
		if err := l.program.checkSchema(value, outputs); err != nil {
			return errorAt(syntax.Start(expr), "ask: schema: %v", err)
		}
	}
	return nil
}

// checkSchema checks ask's schema argument. outputs is nil if they are not known yet.
func (p *Program) checkSchema(value, outputs starlark.Value) error {
	if outputs != nil {
		names, namesErr := toStrings(outputs)
		if namesErr == nil {
			_, err := p.schemas(value, names)
			return err
		}
	}
	_, err := p.schema(value)
	dict, isDict := value.(*starlark.Dict)
	if err == nil || !isDict {
		return err
	}
	// It may be a dict of schemas by output name.
	for _, each := range dict.Entries() {
		if _, eachErr := p.schema(each); eachErr != nil {
			if namesFiles(dict, nil) {
				return eachErr
			}
			return err
		}
	}
	return nil
}

// argument finds an argument of a call by its keyword or position, or returns nil.
func argument(call *syntax.CallExpr, name string, position int) syntax.Expr {
	for i, arg := range call.Args {
		keyword, isBinary := arg.(*syntax.BinaryExpr)
		spread, isUnary := arg.(*syntax.UnaryExpr)
		switch {
		case isBinary && keyword.Op == syntax.EQ:
			if keyword.X.(*syntax.Ident).Name == name {
				return keyword.Y
			}
		case isUnary && (spread.Op == syntax.STAR || spread.Op == syntax.STARSTAR):
			return nil
		case i == position:
			return arg
		}
	}
	return nil
}

// constant evaluates an expression that needs only the names of the top level. For any other it returns nil.
func (l *loader) constant(file *syntax.File, expr syntax.Expr, known starlark.StringDict) starlark.Value {
	if expr == nil || usesLocals(file, expr) {
		return nil
	}
	s := l.newScope(context.Background(), "")
	s.thread.Print = func(*starlark.Thread, string) {}
	startComputing(s.thread)
	defer stopComputing(s.thread)
	// A failure shows again, with its position, if the ask is ever reached.
	value, _ := starlark.EvalExprOptions(file.Options, s.thread, expr, known)
	return value
}

func usesLocals(file *syntax.File, expr syntax.Expr) (uses bool) {
	// What a file loads is local to the file.
	loaded := func(binding *resolve.Binding) bool {
		return slices.ContainsFunc(file.Stmts, func(statement syntax.Stmt) bool {
			load, ok := statement.(*syntax.LoadStmt)
			return ok && slices.Contains(load.To, binding.First)
		})
	}
	syntax.Walk(expr, func(node syntax.Node) bool {
		id, ok := node.(*syntax.Ident)
		if !ok {
			return true
		}
		binding, bound := id.Binding.(*resolve.Binding)
		if bound && slices.Contains([]resolve.Scope{resolve.Local, resolve.Cell, resolve.Free}, binding.Scope) {
			uses = uses || !loaded(binding)
		}
		return true
	})
	return uses
}
