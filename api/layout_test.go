package api_test

import (
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
)

// below reports whether a path is one of the folders, or inside one.
func below(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(path+"/", folder+"/") })
}

// TestImportsRunDownward holds the table of docs/architecture.md.
func TestImportsRunDownward(t *testing.T) {
	type rule struct {
		folder string
		may    []string
	}
	rules := []rule{ // the first that fits
		{"did", nil},
		{"resolver", []string{"did", "internal"}},
		{"signer", []string{"did", "internal", "resolver"}},
		{"verifier/verifiertest", []string{"did", "internal", "resolver", "verifier", "signer"}},
		{"verifier", []string{"did", "internal", "resolver"}},
		{"agentd", []string{"did", "internal", "signer"}},
		{"client", []string{"did", "internal", "resolver"}},
		{"internal", []string{"did"}},
	}
	for _, p := range list(t) {
		if p.path() == "" || below(p.path(), "cmd", "testvectors", "internal/testenv", "internal/bench") {
			continue
		}
		i := slices.IndexFunc(rules, func(r rule) bool { return below(p.path(), r.folder) })
		if i < 0 {
			t.Errorf("%s has no import rule", p.path())
			continue
		}
		for _, imported := range p.Imports {
			path, ours := strings.CutPrefix(imported, module)
			if ours && (below(path, "internal/testenv") || !below(path, rules[i].folder) && !below(path, rules[i].may...)) {
				t.Errorf("%s imports %s", p.path(), path)
			}
		}
	}
}

func TestWhatAnImportLinks(t *testing.T) {
	heavy := []string{"keyring", "dbus", "filippo.io/age", "/keystore", "urfave", "valkey", "redis", "prometheus", "modelcontextprotocol", "openapi", "miekg/dns"}
	banned := map[string][]string{
		"did":        append([]string{"net/http", "os/exec"}, heavy...),
		"resolver":   heavy,
		"signer":     heavy,
		"verifier":   heavy,
		"agentd":     heavy,
		"cmd/didwba": {"a2aproject", "/testenv", "pebble", "kin-openapi"},
	}
	for _, p := range list(t) {
		for _, word := range banned[p.path()] {
			if i := slices.IndexFunc(p.Deps, func(dep string) bool { return strings.Contains(dep, word) }); i >= 0 {
				t.Errorf("%s links %s", p.path(), p.Deps[i])
			}
		}
		delete(banned, p.path())
	}
	if len(banned) > 0 {
		t.Errorf("not found: %v", banned)
	}
}

func TestPackagesExplainThemselves(t *testing.T) {
	for _, p := range list(t) {
		if p.path() != "" && p.Doc == "" {
			t.Errorf("%s has no package comment", p.path())
		}
		if !p.public() {
			continue
		}
		var files []*ast.File
		for _, name := range testenv.Must(filepath.Glob(filepath.Join(p.Dir, "*_test.go"))) {
			files = append(files, testenv.Must(parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)))
		}
		if !slices.ContainsFunc(doc.Examples(files...), func(e *doc.Example) bool { return e.Output != "" }) {
			t.Errorf("%s has no example that runs", p.path())
		}
	}
}
