package workflow

import (
	"maps"
	"path"
	"regexp"
	"slices"

	"go.starlark.net/resolve"
	"go.starlark.net/syntax"
)

// maxTexts bounds the strings that are followed through one expression.
const maxTexts = 2_000

// Reads lists the paths that the method may pass to read, or to ask as a schema, in any step. It follows
// literals through variables, collections, calls and formatting, without running anything. So it misses
// a name that a program or a worker supplies, and it lists some that name no file.
func (p *Program) Reads() []string {
	f := flow{
		sources: map[any][]syntax.Expr{}, functions: map[any]*syntax.DefStmt{}, known: map[syntax.Expr][]string{},
	}
	for _, file := range p.facts.files {
		syntax.Walk(file, f.noteDefinition)
	}
	for _, file := range p.facts.files {
		syntax.Walk(file, f.noteCall)
	}
	paths := map[string]bool{}
	for _, text := range f.textsOfAll(f.read) {
		paths[path.Clean(text)] = true
	}
	return slices.Sorted(maps.Keys(paths))
}

// Read returns a file of the method as the workflow's read does.
func (p *Program) Read(file string) (string, error) { return p.read(file) }

// flow says where the strings in a method's variables come from. A collection stands for all that it holds.
type flow struct {
	// sources and functions go by variableOf.
	sources   map[any][]syntax.Expr
	functions map[any]*syntax.DefStmt
	// read are the expressions whose values name files.
	read  []syntax.Expr
	known map[syntax.Expr][]string
}

// variableOf identifies a variable. A global goes by its name, since other files load it by that.
func (f *flow) variableOf(id *syntax.Ident) any {
	binding, ok := id.Binding.(*resolve.Binding)
	if !ok || binding.First == nil || binding.Scope == resolve.Global {
		return id.Name
	}
	if loaded := f.sources[loadOf{binding.First}]; loaded != nil {
		return loaded[0].(*syntax.Ident).Name
	}
	return binding.First
}

// loadOf is the key under which sources has the name that an identifier was loaded by.
type loadOf struct{ id *syntax.Ident }

func (f *flow) assign(to, from syntax.Expr) {
	syntax.Walk(to, func(node syntax.Node) bool {
		if id, ok := node.(*syntax.Ident); ok {
			f.sources[f.variableOf(id)] = append(f.sources[f.variableOf(id)], from)
		}
		_, indexed := node.(*syntax.IndexExpr)
		return !indexed
	})
}

func (f *flow) noteDefinition(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.LoadStmt:
		for i, id := range node.To {
			f.sources[loadOf{id}] = []syntax.Expr{node.From[i]}
		}
	case *syntax.AssignStmt:
		f.assign(node.LHS, node.RHS)
	case *syntax.ForStmt:
		f.assign(node.Vars, node.X)
	case *syntax.ForClause:
		f.assign(node.Vars, node.X)
	case *syntax.DefStmt:
		f.functions[f.variableOf(node.Name)] = node
		f.noteDefaults(node.Params)
	case *syntax.LambdaExpr:
		f.noteDefaults(node.Params)
	}
	return true
}

func (f *flow) noteDefaults(params []syntax.Expr) {
	for _, param := range params {
		if name, value := keyword(param); name != nil {
			f.assign(name, value)
		}
	}
}

// keyword takes name=value apart. Any other expression is a value without a name.
func keyword(expr syntax.Expr) (*syntax.Ident, syntax.Expr) {
	if pair, ok := expr.(*syntax.BinaryExpr); ok && pair.Op == syntax.EQ {
		return pair.X.(*syntax.Ident), pair.Y
	}
	return nil, expr
}

func (f *flow) noteCall(node syntax.Node) bool {
	call, ok := node.(*syntax.CallExpr)
	if !ok {
		return true
	}
	callee, ok := call.Fn.(*syntax.Ident)
	if !ok {
		return true
	}
	def := f.functions[f.variableOf(callee)]
	for i, arg := range call.Args {
		name, value := keyword(arg)
		isSchema := name == nil && i == schemaPosition || name != nil && name.Name == "schema"
		switch {
		case def != nil:
			if param := parameter(def, i, name); param != nil {
				f.assign(param, value)
			}
		case isAsk(callee) && isSchema:
			// The keys of a dict of schemas name outputs.
			if dict, ok := value.(*syntax.DictExpr); ok {
				for _, entry := range dict.List {
					f.read = append(f.read, entry.(*syntax.DictEntry).Value)
				}
				continue
			}
			f.read = append(f.read, value)
		case f.variableOf(callee) == "read":
			f.read = append(f.read, value)
		}
	}
	return true
}

// parameter is the one that takes an argument, by its name or else its position.
func parameter(def *syntax.DefStmt, position int, name *syntax.Ident) syntax.Expr {
	for i, param := range def.Params {
		if id, _ := keyword(param); id != nil {
			param = id
		}
		switch param := param.(type) {
		case *syntax.Ident:
			if name == nil && i == position || name != nil && name.Name == param.Name {
				return param
			}
		case *syntax.UnaryExpr:
			if name == nil && param.Op == syntax.STAR {
				return param.X
			}
		}
	}
	return nil
}

func (f *flow) textsOfAll(exprs []syntax.Expr) []string {
	var all []string
	for _, expr := range exprs {
		texts, done := f.known[expr]
		if !done {
			f.known[expr] = nil // A variable may be among its own sources.
			texts = f.texts(expr)
			f.known[expr] = texts
		}
		all = append(all, texts...)
	}
	slices.Sort(all)
	all = slices.Compact(all)
	return all[:min(len(all), maxTexts)]
}

func (f *flow) textsOf(exprs ...syntax.Expr) []string { return f.textsOfAll(exprs) }

// texts are the strings that an expression may be or hold.
func (f *flow) texts(expr syntax.Expr) []string {
	switch expr := expr.(type) {
	case *syntax.Literal:
		if text, ok := expr.Value.(string); ok {
			return []string{text}
		}
	case *syntax.Ident:
		return f.textsOfAll(f.sources[f.variableOf(expr)])
	case *syntax.ListExpr:
		return f.textsOfAll(expr.List)
	case *syntax.TupleExpr:
		return f.textsOfAll(expr.List)
	case *syntax.DictExpr:
		return f.textsOfAll(expr.List)
	case *syntax.DictEntry:
		return f.textsOf(expr.Key, expr.Value)
	case *syntax.Comprehension:
		return f.textsOf(expr.Body)
	case *syntax.CondExpr:
		return f.textsOf(expr.True, expr.False)
	case *syntax.ParenExpr:
		return f.textsOf(expr.X)
	case *syntax.UnaryExpr:
		return f.textsOf(expr.X)
	case *syntax.IndexExpr:
		return f.textsOf(expr.X)
	case *syntax.SliceExpr:
		return f.textsOf(expr.X)
	case *syntax.BinaryExpr:
		return f.textsOfBinary(expr)
	case *syntax.CallExpr:
		return f.textsOfCall(expr)
	}
	return nil
}

func (f *flow) textsOfBinary(expr *syntax.BinaryExpr) []string {
	left, right := f.textsOf(expr.X), f.textsOf(expr.Y)
	switch expr.Op {
	case syntax.PERCENT:
		return fillIn(left, right)
	case syntax.PLUS:
		// It joins either lists or strings.
		return slices.Concat(left, right, combine(left, right, func(a, b string) string { return a + b }))
	default:
		return slices.Concat(left, right)
	}
}

func (f *flow) textsOfCall(call *syntax.CallExpr) []string {
	switch fn := call.Fn.(type) {
	case *syntax.DotExpr:
		switch fn.Name.Name {
		case "format":
			return fillIn(f.textsOf(fn.X), f.textsOfAll(call.Args))
		case "items", "keys", "values", "get":
			return f.textsOf(fn.X)
		}
	case *syntax.Ident:
		if slices.Contains([]string{"sorted", "reversed", "enumerate", "list", "zip"}, fn.Name) {
			return f.textsOfAll(call.Args)
		}
	}
	return nil
}

var placeholder = regexp.MustCompile(`%s|\{\w*\}`)

// fillIn gives each template with each value in its placeholders.
func fillIn(templates, values []string) []string {
	return combine(templates, values, placeholder.ReplaceAllLiteralString)
}

// combine joins each pair, as long as that could make a path.
func combine(left, right []string, join func(a, b string) string) []string {
	const longest = 255
	var texts []string
	for _, a := range left {
		for _, b := range right {
			if len(a)+len(b) <= longest && len(texts) < maxTexts {
				texts = append(texts, join(a, b))
			}
		}
	}
	return texts
}
