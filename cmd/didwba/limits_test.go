package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/internal/testenv"
)

// items joins n copies of a text, in each of which # is its number.
func items(n int, text string) string {
	all := make([]string, n)
	for i := range all {
		all[i] = strings.ReplaceAll(text, "#", strconv.Itoa(i))
	}
	return strings.Join(all, ",")
}

func padded(text string, size int) string { return text + strings.Repeat(" ", size-len(text)) }

// TestJustPastEachLimit tries those limits of docs/limits.md that one command can
// reach. Each run has 512 MiB and a minute. The servers' own tests try the rest.
func TestJustPastEachLimit(t *testing.T) {
	if runtime.GOOS != "linux" || raceDetector() {
		t.Skip("the cap on memory needs Linux, and leaves the race detector no room")
	}
	t.Parallel()
	const card = `{"name":"n","url":"ORIGIN/rpc","protocolVersion":"0.3.0","capabilities":{},"skills":[],"x":`
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	openAPI := func(operations int) string {
		return `{"openapi":"3.0.0","paths":{` + items(operations, `"/#":{"get":{}}`) + `}}`
	}
	// The input is in FILE, and is served at URL. Each is made only when its turn comes.
	for name, c := range map[string]struct {
		command, want string
		input         func() string
	}{
		"DID length":       {"resolve did:wba:a.test:" + strings.Repeat("a", 1025-len("did:wba:a.test:")), "longer than 1024", nil},
		"document size":    {"inspect FILE", "1 MiB", func() string { return padded("{}", 1<<20+1) }},
		"document nesting": {"inspect FILE", "32", func() string { return `{"a":` + nested(32) + "}" }},
		"name length":      {"new a.test --name " + strings.Repeat("a", 65), "at most 64", nil},
		"backup size":      {"restore FILE", "64 MiB", func() string { return padded("", 64<<20+1) }},
		"policy size":      {"policy FILE", "8 MiB", func() string { return padded("", 8<<20+1) }},
		"token lifetime":   {"gateway --origin https://a.test --upstream ORIGIN --allow * --tokens --token-lifetime 24h1s", "to 24h", nil},
		"OpenAPI size":     {"describe --origin https://a.test --openapi FILE --dir OUT", "32 MiB", func() string { return padded("{}", 32<<20+1) }},
		"operations":       {"describe --origin https://a.test --openapi FILE --dir OUT", "10000 operations", func() string { return openAPI(10_001) }},
		"description size": {"discover URL", "8 MiB", func() string { return padded(card+"1}", 8<<20+1) }},
		"nesting":          {"discover URL", "100", func() string { return card + nested(100) + "}" }},
		"YAML entries":     {"describe --origin https://a.test --openapi FILE --dir OUT", "500000 entries", func() string { return "a: [" + items(500_001, "1") + "]" }},
		"agents":           {"discover URL", "first 200", func() string { return `{"@type":"CollectionPage","items":[` + items(201, `{"@id":"/a#"}`) + "]}" }},
		"AWAS actions": {"discover URL", "first 500", func() string {
			return `{"name":"n","actions":[` + items(501, `{"id":"a#","method":"GET","endpoint":"/a"}`) + "]}"
		}},
		"native actions": {"discover URL", "first 200", func() string {
			return `{"protocol":"agent-resource-web","protocol_version":"0.1","endpoints":{"capabilities":"/input"},"actions":[` + items(201, `{"name":"a#"}`) + "]}"
		}},
		"form page":     {"form inspect URL", "8 MiB", func() string { return padded("<!doctype html>", 8<<20+1) }},
		"form elements": {"form inspect URL", "50000 elements", func() string { return "<!doctype html>" + strings.Repeat("<br>", 50_001) }},
		"form redirect": {"form inspect ORIGIN/hops/6", "more than 5", nil},
	} {
		t.Run(name, func(t *testing.T) {
			var input string
			if c.input != nil {
				input = c.input()
			}
			routes := http.NewServeMux()
			routes.HandleFunc("/input", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, input) })
			routes.HandleFunc("/hops/{n}", func(w http.ResponseWriter, r *http.Request) {
				if n := testenv.Must(strconv.Atoi(r.PathValue("n"))); n > 0 {
					http.Redirect(w, r, fmt.Sprint(n-1), http.StatusFound)
				}
			})
			site, u := httptest.NewServer(routes), newUser(t)
			defer site.Close()
			words := strings.NewReplacer("FILE", u.save([]byte(input)), "URL", site.URL+"/input", "ORIGIN", site.URL, "OUT", t.TempDir())

			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			cmd := exec.CommandContext(ctx, "sh", append([]string{"-c", `ulimit -d 524288 && exec didwba "$@"`, "sh"}, strings.Fields(words.Replace(c.command))...)...)
			cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "GOMAXPROCS=2"}, u.env...) // each thread's stack counts too
			output, _ := cmd.CombinedOutput()                                                 // a list that is cut is no failure
			if text := string(output); !strings.Contains(text, c.want) || strings.Contains(text, "goroutine ") || ctx.Err() != nil {
				t.Errorf("want %q, got %.2000s", c.want, text)
			}
		})
	}
}
