// Package api_test holds the Go packages to their record, and to the import rules.
package api_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
)

const module = "github.com/didwba/didwba/"

// A listed package is as 'go list' describes it.
type listed struct {
	ImportPath, Name, Dir, Doc, Export string
	GoFiles, Imports, Deps             []string
}

// path is the package's folder in this module, or "".
func (p listed) path() string {
	if path, ours := strings.CutPrefix(p.ImportPath, module); ours && len(p.GoFiles) > 0 {
		return path
	}
	return ""
}

func (p listed) public() bool {
	return p.path() != "" && p.Name != "main" && p.path() != "testvectors" && !strings.Contains(p.ImportPath+"/", "/internal/")
}

func list(t *testing.T, flags ...string) (all []listed) {
	args := append([]string{"list", "-json=ImportPath,Name,Dir,Doc,Export,GoFiles,Imports,Deps"}, flags...)
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "go"), append(args, module+"...")...)
	cmd.Stderr = t.Output()
	for decoder := json.NewDecoder(bytes.NewReader(testenv.Must(cmd.Output()))); decoder.More(); {
		var p listed
		testenv.Check(decoder.Decode(&p))
		all = append(all, p)
		if p.path() != "" {
			testenv.Must(os.ReadDir(p.Dir)) // so that a change there ends a cached result
		}
	}
	return all
}

func TestPromisedGoAPI(t *testing.T) {
	all, exports := list(t, "-export", "-deps"), map[string]string{}
	for _, p := range all {
		exports[p.ImportPath] = p.Export
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	var today []string
	for _, p := range all {
		if p.public() {
			scope := testenv.Must(compiled.Import(p.ImportPath)).Scope()
			for _, name := range scope.Names() {
				if token.IsExported(name) {
					for _, feature := range features(scope.Lookup(name)) {
						today = append(today, p.path()+": "+feature)
					}
				}
			}
		}
	}
	testenv.Promised(t, "go.txt", today)
}

// features lists what a program could rely on in one exported name.
func features(o types.Object) []string {
	switch o := o.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("const %s %s = %s", o.Name(), spell(o.Type()), o.Val().ExactString())}
	case *types.Var:
		return []string{"var " + o.Name() + " " + spell(o.Type())}
	case *types.Func:
		return []string{"func " + o.Name() + strings.TrimPrefix(spell(o.Type()), "func")}
	}
	name, t := o.Name(), o.Type()
	var lines []string
	if s, ok := t.Underlying().(*types.Struct); ok {
		lines = append(lines, "type "+name+" struct")
		if types.Comparable(t) {
			lines = append(lines, "type "+name+" is comparable")
		}
		for i := range s.NumFields() {
			if f := s.Field(i); f.Exported() {
				lines = append(lines, strings.TrimSpace(fmt.Sprintf("field %s.%s %s %s", name, f.Name(), spell(f.Type()), s.Tag(i))))
			}
		}
	} else {
		// An interface is one line, since a further method breaks its implementations.
		lines = append(lines, "type "+name+" "+spell(t.Underlying()))
	}
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if m, receiver := method.Obj(), name; m.Exported() {
			if types.NewMethodSet(t).Lookup(nil, m.Name()) == nil {
				receiver = "(*" + name + ")"
			}
			lines = append(lines, "method "+receiver+"."+m.Name()+strings.TrimPrefix(spell(m.Type()), "func"))
		}
	}
	return lines
}

// spell writes a type without the names of parameters, which may change.
func spell(t types.Type) string {
	return types.TypeString(unnamed(t), (*types.Package).Name)
}

func unnamed(t types.Type) types.Type {
	tuple := func(from *types.Tuple) *types.Tuple {
		var vars []*types.Var
		for v := range from.Variables() {
			vars = append(vars, types.NewParam(token.NoPos, nil, "", unnamed(v.Type())))
		}
		return types.NewTuple(vars...)
	}
	switch t := t.(type) {
	case *types.Signature:
		return types.NewSignatureType(nil, nil, nil, tuple(t.Params()), tuple(t.Results()), t.Variadic())
	case *types.Interface:
		var methods []*types.Func
		for m := range t.Methods() {
			methods = append(methods, types.NewFunc(token.NoPos, m.Pkg(), m.Name(), unnamed(m.Type()).(*types.Signature)))
		}
		return types.NewInterfaceType(methods, nil).Complete()
	}
	return t
}
