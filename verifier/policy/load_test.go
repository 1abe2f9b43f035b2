package policy

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier"
)

func TestFileAsPeopleSaveIt(t *testing.T) {
	clean := manual()
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, file := range map[string]string{
		"BOM and CRLF":    "\ufeff" + replace("\n", "\r\n"),
		"CR":              replace("\n", "\r"),
		"UTF-16":          testenv.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"trailing spaces": replace("\n", " \t\n\t\n\t# note\u00a0\n"),
		"inner spaces":    replace(`["`, `[ " `, `"]`, ` " ]`, "/hour", " / hour", "name:", "name :  "),
		"no-break spaces": replace("minute\n", "minute\u00a0\n"),
		"indented":        "  " + replace("\n", "\n  "),
		"letter case":     replace("POST", "post", "hour", "Hour", "example", "EXAMPLE", "level: admin", "Level: Admin", "true", "TRUE", "did:wba", "DID:WBA"),
		"markers":         "---\n" + clean + "...\n",
		"aliases":         replace("name: admin", "name: &top admin", "level: admin", "level: *top"),
	} {
		t.Run(name, func(t *testing.T) { checkManual(t, compile(file)) })
	}
}

// YAML does not take a no-break space for a space, so such a file has another structure.
func TestNoBreakSpacesAreNamed(t *testing.T) {
	for file, line := range map[string]int{
		strings.ReplaceAll(manual(), " ", "\u00a0"):           1,
		strings.ReplaceAll(manual(), "\n", " \t\u00a0\n"):     1,
		"levels:\n- name: a\n\u00a0\u00a0quotas: {did: none}": 3, // This must not become the top-level quota.
	} {
		_, err := New(Config{File: []byte(file), Allow: []string{"*"}})
		if want := fmt.Sprintf("line %d: has a no-break space", line); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.100q: got %v, want %s", file, err, want)
		}
	}
}

func badFiles() map[string]string {
	const route = "levels: [{name: a}]\nroutes:\n- "
	return map[string]string{
		"```yaml\ndeny:":                  "line 1: not valid YAML at \"```yaml\"",
		"deny: {dids: [a,\n\n":            `line 1: not valid YAML at "deny: {dids: [a,"`,
		"version: 2":                      "line 1: version must be 1",
		"- a":                             "line 1: the policy must be a mapping",
		"\nlevel: []":                     `line 2: unknown member "level" in the policy`,
		"deny:\n  did: x":                 `line 2: unknown member "did" in deny`,
		"deny:\nDeny:":                    "line 2: deny appears twice",
		"deny:\n  <<: {dids: x}":          `line 2: unknown member "<<"`,
		"deny: [did:wba:a.test]":          "line 1: deny must be a mapping",
		"deny: &a {dids: [*a]}":           "line 1: the pattern must be a single value",
		"deny:\n---\ndeny:":               "line 2: a second YAML document",
		"deny:\n\tdids: x":                "line 2: indented with a tab",
		"deny:\n\u2003quotas:":            "line 2: indented with a tab or a special space",
		"deny: {dids: *}":                 "line 1: YAML reads a leading * as an alias",
		"deny:\n  domains:\n  - *.a.test": "line 3: YAML reads a leading * as an alias",
		"deny:\n  dids: !not x":           "line 2: YAML reads a leading ! as a tag",
		"\n\ndeny:\n  dids: []\n x: 1\n":  "line 5: not valid YAML",
		"deny:\n  dids: caf\xe9\nroutes:": "line 2: not UTF-8",
		"deny:\n  dids: \x01\nroutes:":    "line 2: has a control character",
		"deny:\n  dids:\n  -\n":           "line 3: the pattern is empty",
		"deny: {dids: a.test}":            `line 1: the pattern "a.test": invalid DID`,
		"deny: {dids: did:wba:a.test*}":   "a * stands alone",
		"deny: {domains: a.test:443}":     "no scheme, port or path",
		"deny: {domains: 10.0.0.1}":       "not an IP address",
		"quotas: {level: 1/hour}":         `line 1: unknown member "level" in quotas`,
		"quotas:\n  did: 0/hour":          `line 2: "0/hour" is not a rate`,
		"levels:\n  admin: {}":            "line 2: levels must be a list",
		"levels:\n- dids: x":              "line 2: a level needs a name",
		`levels: [{name: "a\r\nb: c"}]`:   `line 1: the level name "a\r\nb: c"`,
		"levels:\n- name: a\n- name: A":   "line 3: there is already a level named a",

		"levels:\n- {name: a, dids: did:wba:a.test}\n- {name: b, dids: did:wba:A.test%3A443}": "line 3: did:wba:A.test%3A443 is already in the level a, on line 2",

		route + "level: a":                                          "line 3: a route needs a path",
		route + "path: /a":                                          "line 3: a route needs either",
		route + "{path: /a, open: false}":                           "line 3: a route needs either",
		route + "{path: /a, open: true, level: a}":                  "line 3: a route needs either",
		route + "{path: /a, open: yes}":                             "want true or false",
		route + "path: /a\n  level: b":                              `line 4: the level "b"`,
		route + "{path: a, level: a}":                               "starts with a slash",
		route + "{path: /a/*, level: a}":                            "no wildcards",
		route + "{path: /a/:id, level: a}":                          "no wildcards",
		route + "{path: /a/../b, level: a}":                         "dot segment",
		route + "{path: /a%2Fb, level: a}":                          "escaped slash",
		route + "{path: /a, level: a, methods: []}":                 "methods is empty",
		route + "{path: /a, level: a, methods: ALL}":                "not an HTTP method",
		route + "{path: /a, level: a}\n- {path: /A/, level: a}":     "line 4: the route /A repeats /a of line 3",
		route + "{path: /é, level: a}\n- {path: /%c3%a9, level: a}": "line 4: the route /é repeats",
	}
}

func TestBadFiles(t *testing.T) {
	files := badFiles()
	files["deny: {dids: [&a '"+strings.Repeat(" ", 1<<20)+"did:wba:a.test'"+strings.Repeat(", *a", 1000)+"]}"] = "line 1: the policy is too large"
	files[strings.Repeat("#", MaxFileSize+1)] = "larger than the limit"
	levels := []byte("levels:\n")
	for i := range maxLevels + 1 {
		levels = fmt.Appendf(levels, "- name: l%d\n", i)
	}
	files[string(levels)] = "line 1002: more than 1000 levels"
	for file, want := range files {
		if _, err := New(Config{File: []byte(file), Allow: []string{"*"}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100q: got %v, want %s", file, err, want)
		}
	}
}

func TestBadConfig(t *testing.T) {
	for _, c := range []struct {
		config Config
		want   string
	}{
		{Config{}, "admits nobody"},
		{Config{File: []byte("levels: [{name: a}]")}, "admits nobody"},
		{Config{File: []byte(`deny: {dids: "*"}`), Allow: []string{"*"}}, "admits nobody"},
		{Config{Allow: []string{"a.test"}}, `the allow pattern "a.test"`},
		{Config{Allow: []string{"*"}, Quota: verifier.Rate{Limit: 1}}, "positive limit and window"},
	} {
		if _, err := New(c.config); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %s", c.config, err, c.want)
		}
	}
	if got := decide(t, compile("routes: [{path: /, open: true}]"), "", "GET /a"); got != "open" {
		t.Errorf("a policy of one open route: got %s", got)
	}
}

func FuzzFile(f *testing.F) {
	f.Add(manual())
	f.Add(routed)
	for file := range badFiles() {
		f.Add(file)
	}
	located := regexp.MustCompile(`^line [1-9]\d*: [^\x00-\x1f]+$`)
	f.Fuzz(func(t *testing.T, file string) {
		p, err := New(Config{File: []byte(file), Allow: []string{"*"}})
		if err == nil {
			decide(t, p, "did:wba:a.test", "GET /a/../admin")
		} else if !located.MatchString(err.Error()) && err.Error() != errUseless.Error() {
			t.Errorf("want one line that names a line, got %q", err)
		}
	})
}
