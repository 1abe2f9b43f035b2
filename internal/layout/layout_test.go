// Package layout_test checks what the packages link and export. The rules for direct imports
// are those of depguard, in .golangci.yml.
package layout_test

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/doc"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
)

const module = "github.com/didwba/didwba/"

// A goPackage is a package as 'go list' describes it.
type goPackage struct {
	ImportPath string
	Name       string
	Dir        string
	Doc        string
	Export     string
	GoFiles    []string
	Deps       []string
}

// folder returns the package's folder in this module. It is empty for another module's
// package, and for one that has only tests.
func (p goPackage) folder() string {
	folder, ours := strings.CutPrefix(p.ImportPath, module)
	if !ours || len(p.GoFiles) == 0 {
		return ""
	}

	return folder
}

// isPublic reports whether the package is meant for other modules.
func (p goPackage) isPublic() bool {
	isTestRig := strings.HasPrefix(p.folder(), "testvectors")

	return p.folder() != "" && p.Name != "main" && !isTestRig && !isInternal(p.ImportPath)
}

func isInternal(importPath string) bool {
	return strings.Contains(importPath+"/", "/internal/")
}

func listPackages(t *testing.T, flags ...string) []goPackage {
	args := slices.Concat([]string{"list", "-json=ImportPath,Name,Dir,Doc,Export,GoFiles,Deps"}, flags)

	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "go"), append(args, module+"...")...)
	cmd.Stderr = t.Output()
	decoder := json.NewDecoder(bytes.NewReader(testenv.Must(cmd.Output())))

	var packages []goPackage

	for decoder.More() {
		var listed goPackage
		testenv.Check(decoder.Decode(&listed))
		packages = append(packages, listed)

		// 'go test' keeps a result until a file or folder that the test has read changes.
		if listed.folder() != "" {
			testenv.Must(os.ReadDir(listed.Dir))
		}
	}

	return packages
}

func TestWhatAnImportLinks(t *testing.T) {
	heavy := []string{
		"keyring", "dbus", "filippo.io/age", "/keystore", "urfave", "valkey", "redis", "prometheus",
		"modelcontextprotocol", "openapi", "miekg/dns",
	}

	banned := map[string][]string{
		"did":            append([]string{"net/http", "os/exec"}, heavy...),
		"resolver":       heavy,
		"signer":         heavy,
		"verifier":       heavy,
		"agentd":         heavy,
		"agentd/publish": heavy,
		"client":         heavy,
		"webagent":       heavy,
		"cmd/didwba":     {"a2aproject", "/testenv", "/testvectors", "pebble", "kin-openapi"},
	}

	for _, listed := range listPackages(t) {
		for _, dependency := range listed.Deps {
			for _, word := range banned[listed.folder()] {
				if strings.Contains(dependency, word) {
					t.Errorf("%s links %s", listed.folder(), dependency)
				}
			}
		}

		delete(banned, listed.folder())
	}

	if len(banned) > 0 {
		t.Errorf("not found: %v", banned)
	}
}

func TestPackagesExplainThemselves(t *testing.T) {
	for _, listed := range listPackages(t) {
		if listed.folder() != "" && listed.Doc == "" {
			t.Errorf("%s has no package comment", listed.folder())
		}

		if listed.isPublic() && !hasExampleThatRuns(listed.Dir) {
			t.Errorf("%s has no example that runs", listed.folder())
		}
	}
}

func hasExampleThatRuns(dir string) bool {
	var files []*ast.File
	for _, name := range testenv.Must(filepath.Glob(filepath.Join(dir, "*_test.go"))) {
		files = append(files, testenv.Must(parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)))
	}

	return slices.ContainsFunc(doc.Examples(files...), func(example *doc.Example) bool { return example.Output != "" })
}

// Another module can neither name an internal type nor read its documentation.
func TestPublicAPIsNameNoInternalType(t *testing.T) {
	packages := listPackages(t, "-export", "-deps")

	exportFiles := map[string]string{}
	for _, listed := range packages {
		exportFiles[listed.ImportPath] = listed.Export
	}

	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(importPath string) (io.ReadCloser, error) {
		return os.Open(exportFiles[importPath])
	})

	for _, listed := range packages {
		if !listed.isPublic() {
			continue
		}

		for _, object := range exportedObjects(testenv.Must(compiled.Import(listed.ImportPath))) {
			if isInternal(types.Unalias(object.Type()).String()) {
				t.Errorf("%s exports %s", listed.folder(), object)
			}
		}
	}
}

// exportedObjects returns a package's exported names, with their exported fields and methods.
func exportedObjects(compiled *types.Package) []types.Object {
	var objects []types.Object

	for _, name := range compiled.Scope().Names() {
		object := compiled.Scope().Lookup(name)
		if !object.Exported() {
			continue
		}

		objects = append(objects, object)

		if _, ok := object.(*types.TypeName); ok {
			objects = append(objects, members(object.Type())...)
		}
	}

	return slices.DeleteFunc(objects, func(object types.Object) bool { return !object.Exported() })
}

func members(of types.Type) []types.Object {
	var objects []types.Object

	if structure, ok := of.Underlying().(*types.Struct); ok {
		for field := range structure.Fields() {
			objects = append(objects, field)
		}
	}

	if !types.IsInterface(of) {
		of = types.NewPointer(of)
	}

	for method := range types.NewMethodSet(of).Methods() {
		objects = append(objects, method.Obj())
	}

	return objects
}
