package workflow

import (
	"slices"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/syntax"
)

// agentPosition is the index of agent among ask's parameters.
const agentPosition = 7

// facts are what a method could do. They err towards yes.
type facts struct {
	asks, agents bool
	// previous, changes and reason say that it names an attribute so called.
	previous, changes, reason bool
	// evidence says that an ask names that argument, with another value than False.
	evidence bool
	// roles are those that asks spell out, and otherRoles says that one is computed.
	roles      []string
	otherRoles bool
	// promptRoles are those of a method that has only prompts.
	promptRoles []string
	// paths are the string literals in lists that start with "./".
	paths []string
	// files are the Starlark files, resolved.
	files []*syntax.File
}

// inspect learns what it can from a resolved file without running it.
func (p *Program) inspect(file *syntax.File) {
	p.facts.files = append(p.facts.files, file)
	called := map[syntax.Node]bool{}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			if isAsk(node.Fn) {
				called[node.Fn] = true
				p.inspectAsk(node)
			}
			p.noteAttribute(attributeArgument(node))
		case *syntax.DotExpr:
			p.noteAttribute(node.Name.Name)
		case *syntax.Ident:
			if isAsk(node) {
				p.facts.asks = true
				// Under another name, its arguments cannot be seen.
				p.facts.agents = p.facts.agents || !called[node]
				p.facts.otherRoles = p.facts.otherRoles || !called[node]
			}
		case *syntax.ListExpr:
			for _, element := range node.List {
				if literal, ok := element.(*syntax.Literal); ok && literal.Token == syntax.STRING {
					if text := literal.Value.(string); strings.HasPrefix(text, "./") {
						p.facts.paths = append(p.facts.paths, text)
					}
				}
			}
		case *syntax.Comprehension:
			p.warnOfSharedVariable(node)
		}
		return true
	})
}

func (p *Program) noteAttribute(name string) {
	p.facts.changes = p.facts.changes || name == "changes"
	p.facts.previous = p.facts.previous || name == "previous"
	p.facts.reason = p.facts.reason || name == "reason"
}

// attributeArgument is the name that a call of getattr or hasattr spells out, or "".
func attributeArgument(call *syntax.CallExpr) string {
	fn, ok := call.Fn.(*syntax.Ident)
	if !ok || fn.Name != "getattr" && fn.Name != "hasattr" || len(call.Args) < 2 {
		return ""
	}
	literal, ok := call.Args[1].(*syntax.Literal)
	if !ok {
		return ""
	}
	name, _ := literal.Value.(string)
	return name
}

func isAsk(expr syntax.Expr) bool {
	id, ok := expr.(*syntax.Ident)
	if !ok || id.Name != "ask" {
		return false
	}
	binding, ok := id.Binding.(*resolve.Binding)
	return ok && binding.Scope == resolve.Predeclared
}

// Roles lists the roles that the method can ask, or is nil if only running it would tell.
func (p *Program) Roles() []string {
	if p.facts.otherRoles {
		return p.facts.promptRoles
	}
	return slices.Compact(slices.Sorted(slices.Values(p.facts.roles)))
}

// literalRole is the role of an ask whose first argument spells it out.
func literalRole(call *syntax.CallExpr) (role string, ok bool) {
	if len(call.Args) == 0 {
		return "", false
	}
	literal, ok := call.Args[0].(*syntax.Literal)
	if !ok {
		return "", false
	}
	role, ok = literal.Value.(string)
	return role, ok
}

func (p *Program) inspectAsk(call *syntax.CallExpr) {
	if role, ok := literalRole(call); ok {
		p.facts.roles = append(p.facts.roles, role)
	} else {
		p.facts.otherRoles = true
	}
	for i, arg := range call.Args {
		if spread, ok := arg.(*syntax.UnaryExpr); ok && (spread.Op == syntax.STAR || spread.Op == syntax.STARSTAR) {
			p.facts.agents = true
		}
		keyword, ok := arg.(*syntax.BinaryExpr)
		if !ok || keyword.Op != syntax.EQ {
			p.facts.agents = p.facts.agents || i >= agentPosition
			continue
		}
		switch keyword.X.(*syntax.Ident).Name {
		case "agent":
			p.facts.agents = true
		case "evidence":
			value, isName := keyword.Y.(*syntax.Ident)
			p.facts.evidence = p.facts.evidence || !isName || value.Name != "False"
		}
	}
}

// ChecksEvidence reports whether the method spells out an ask whose evidence is checked.
func (p *Program) ChecksEvidence() bool { return p.facts.evidence }

// warnOfSharedVariable notices [lambda: f(x) for x in xs], whose functions all see the last x.
func (p *Program) warnOfSharedVariable(list *syntax.Comprehension) {
	lambda, ok := list.Body.(*syntax.LambdaExpr)
	if !ok {
		return
	}
	for _, free := range lambda.Function.(*resolve.Function).FreeVars {
		// The comprehension's variables are the only ones bound after its body.
		bound := free.First.NamePos
		if !before(bound, syntax.End(lambda)) && before(bound, list.Rbrack) {
			p.notes = append(p.notes, errorAt(lambda.Lambda,
				"warning: every one of these functions sees the last %s; write `lambda %[1]s = %[1]s:`", free.First.Name).Error())
		}
	}
}

func before(a, b syntax.Position) bool { return a.Line < b.Line || a.Line == b.Line && a.Col < b.Col }
