package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/internal/testenv/didsite"
	"github.com/didwba/didwba/resolver"
	"github.com/didwba/didwba/signer"
	"github.com/didwba/didwba/verifier"
)

// A person waits for a server before typing the next line, and closes it in the end.
const readmePrelude = `set -e
trap 'kill $(jobs -p); wait' EXIT
await() { until (: <"/dev/tcp/127.0.0.1/$1") 2>/dev/null; do kill -0 $!; sleep 0.05; done; }
`

// TestReadmeQuickstart runs the shell blocks of that section, changing only the ports.
func TestReadmeQuickstart(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"openssl", "python3"} {
		testenv.Program(t, program)
	}

	section := readmeSection("Quickstart")
	script := readmePrelude
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1) {
		script += block[1] //nolint:modernize // a handful
	}
	script = regexp.MustCompile(`(?m)(8\d{3})(.*(?:\\\n.*)* &)$`).ReplaceAllString(script, "$1$2\nawait $1")
	// In one pass, since a free port such as 38080 holds another.
	script = strings.NewReplacer("8443", testenv.FreePort(), "8080", testenv.FreePort(), "8400", testenv.FreePort(), "8401", testenv.FreePort()).Replace(script)

	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "bash"), "-c", script)
	cmd.Dir, cmd.Stderr = testenv.ShortDir(t), t.Output()
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH")}, newUser(t).env...)
	stdout, err := cmd.Output()
	// The owner, the confined agent, the rotated key and the action each get the page.
	if err != nil || strings.Count(string(stdout), "hello, agent\n") != 4 {
		t.Fatalf("%v after:\n%s", err, stdout)
	}
}

// TestReadmeGoExamples has the README's agent call the README's server.
func TestReadmeGoExamples(t *testing.T) {
	ctx := t.Context()
	site := didsite.New(t)

	alice := newUser(t)
	id := strings.TrimSpace(alice.run(0, "", "new", site.Host+"/alice"))
	site.Publish(testenv.Must(did.ParseDocument([]byte(alice.run(0, "", "show")))))

	t.Setenv("DIDWBA_HOME", alice.home)
	t.Setenv("DIDWBA_SOCK", "")
	t.Setenv("DIDWBA_IDENTITY", "")

	server := httptest.NewUnstartedServer(nil)
	origin := "http://" + server.Listener.Addr().String()

	v, err := verifier.New(verifier.Config{
		Origins:   []string{origin},
		Authorize: verifier.AnyCaller,
		Resolver:  resolver.New(resolver.Config{RootCAs: site.Cert.Pool(), AllowPrivate: []string{"localhost"}}),
	})
	testenv.Check(err)

	handler := v.Middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, _ := verifier.CallerFrom(r.Context())
		fmt.Fprintln(w, "hello,", caller.DID)
	}))

	server.Config.Handler = handler
	server.Start()
	defer server.Close()

	s, err := agentd.Dial(ctx, agentd.DialConfig{})
	testenv.Check(err)

	resp, err := signer.NewClient(s).Get(origin + "/weather")
	testenv.Check(err)

	if got := string(testenv.Must(io.ReadAll(resp.Body))); got != "hello, "+id+"\n" {
		t.Errorf("got %q", got)
	}
}
