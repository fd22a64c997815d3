package formattest

import (
	"fmt"
	"go/ast"
	"go/types"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"
)

const module = "github.com/drover-cli/drover"

// Without a JSON name, renaming a field in Go would silently drop what users have stored under it.
// The stored types are found in the source, so that a new one needs no entry in a list.
func TestStoredFieldsHaveJSONNames(t *testing.T) {
	program := loadProgram(t)
	seen := map[types.Type]bool{}
	for _, root := range append(encodedTypes(program), workflowTypes(program)...) {
		eachField(root, seen, func(field *types.Var, name string) {
			if name == "" {
				t.Errorf("%s: %s needs a JSON name; if it was released without one, that is `json:%q`",
					program[0].Fset.Position(field.Pos()), field.Name(), field.Name())
			}
		})
	}

	// One type for each way of being stored shows that the search still finds them.
	var found []string
	for typ := range seen {
		if named, ok := typ.(*types.Named); ok {
			found = append(found, named.Obj().Name())
		}
	}
	for _, name := range []string{"Plan", "Receipt", "Provenance", "Budget"} {
		if !slices.Contains(found, name) {
			t.Errorf("%s was not found among the stored types", name)
		}
	}
}

// loadProgram type-checks this module's packages that are part of either program.
func loadProgram(t *testing.T) []*packages.Package {
	t.Helper()
	programs, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedImports | packages.NeedDeps},
		module+"/cmd/...")
	if err != nil {
		t.Fatal(err)
	}
	var paths []string
	for pkg := range packages.Postorder(programs) {
		if strings.HasPrefix(pkg.PkgPath, module) {
			paths = append(paths, pkg.PkgPath)
		}
	}
	program, err := packages.Load(&packages.Config{Mode: packages.LoadSyntax}, paths...)
	if err != nil {
		t.Fatal(err)
	}
	if packages.PrintErrors(program) > 0 {
		t.Fatal("the programs do not compile")
	}
	return program
}

// encodedTypes are the types of all values that reach a JSON encoder, directly or
// through functions that take any value and pass it on.
func encodedTypes(program []*packages.Package) []types.Type {
	// encodes holds "function/position" for each parameter that ends up encoded.
	encodes := map[string]bool{
		"encoding/json.Marshal/0":           true,
		"encoding/json.MarshalIndent/0":     true,
		"(*encoding/json.Encoder).Encode/0": true,
	}
	for {
		known := len(encodes)
		var encoded []types.Type
		eachArgument(program, func(info *types.Info, caller, callee *types.Func, position int, argument ast.Expr) {
			if !encodes[parameterKey(callee, position)] {
				return
			}
			encoded = append(encoded, info.TypeOf(argument))
			name, _ := argument.(*ast.Ident)
			for i, parameter := range slices.Collect(caller.Signature().Params().Variables()) {
				if info.Uses[name] == parameter {
					encodes[parameterKey(caller, i)] = true
				}
			}
		})
		if len(encodes) == known {
			return encoded
		}
	}
}

func parameterKey(function *types.Func, position int) string {
	return fmt.Sprintf("%s/%d", function.FullName(), position)
}

type argumentVisitor func(info *types.Info, caller, callee *types.Func, position int, argument ast.Expr)

func eachArgument(program []*packages.Package, visit argumentVisitor) {
	for _, pkg := range program {
		for _, file := range pkg.Syntax {
			for _, declaration := range file.Decls {
				if function, ok := declaration.(*ast.FuncDecl); ok {
					eachArgumentIn(pkg.TypesInfo, function, visit)
				}
			}
		}
	}
}

func eachArgumentIn(info *types.Info, function *ast.FuncDecl, visit argumentVisitor) {
	caller := info.Defs[function.Name].(*types.Func)
	for node := range ast.Preorder(function) {
		call, ok := node.(*ast.CallExpr)
		if !ok {
			continue
		}
		if callee := typeutil.StaticCallee(info, call); callee != nil {
			for position, argument := range call.Args {
				visit(info, caller, callee, position, argument)
			}
		}
	}
}

// workflowTypes are the exported types of the packages that define Temporal workflows.
func workflowTypes(program []*packages.Package) []types.Type {
	var exported []types.Type
	for _, pkg := range program {
		if pkg.Imports["go.temporal.io/sdk/workflow"] == nil {
			continue
		}
		scope := pkg.Types.Scope()
		for _, name := range scope.Names() {
			if declared, ok := scope.Lookup(name).(*types.TypeName); ok && declared.Exported() {
				exported = append(exported, declared.Type())
			}
		}
	}
	return exported
}

// eachField visits the fields of this module that are encoded with a value of typ, at any depth.
func eachField(typ types.Type, seen map[types.Type]bool, visit func(field *types.Var, name string)) {
	if seen[typ] {
		return
	}
	seen[typ] = true
	// What such a method encodes in its place is found like any other value.
	if _, encodesItself := types.LookupSelection(typ, false, nil, "MarshalJSON"); encodesItself {
		return
	}
	switch typ := typ.Underlying().(type) {
	case interface{ Elem() types.Type }:
		eachField(typ.Elem(), seen, visit)
	case *types.Struct:
		for i := range typ.NumFields() {
			field := typ.Field(i)
			name, _, _ := strings.Cut(reflect.StructTag(typ.Tag(i)).Get("json"), ",")
			encoded := name != "-" && (field.Exported() || field.Embedded())
			if !encoded || !strings.HasPrefix(field.Pkg().Path(), module) {
				continue
			}
			if !field.Embedded() {
				visit(field, name)
			}
			eachField(field.Type(), seen, visit)
		}
	}
}
