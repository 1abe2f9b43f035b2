package main

import (
	"strings"
	"testing"

	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv/didsite"
)

// A transcript is the outcome of a command.
type transcript struct {
	status         int
	stdout, stderr string
}

func record(command func(*terminal.UI) int) transcript {
	var stdout, stderr strings.Builder
	status := command(&terminal.UI{Stdin: strings.NewReader(""), Stdout: &stdout, Stderr: &stderr})
	return transcript{status, stdout.String(), stderr.String()}
}

// want takes an empty stdout to mean that there must be none.
func (got transcript) want(t *testing.T, status int, stdout, stderr string) {
	t.Helper()
	if got.status != status || !strings.Contains(got.stdout, stdout) || stdout == "" && got.stdout != "" || !strings.Contains(got.stderr, stderr) {
		t.Errorf("got %+v\nwant status %d, %q and %q", got, status, stdout, stderr)
	}
}

func TestResolveChain(t *testing.T) {
	t.Parallel()
	site, files := didsite.New(t), &user{t: t}
	old := site.Create("alice")
	resolve := func(flags ...string) transcript {
		args := []string{"resolve", old.Document.ID().String(), "--allow-private", "localhost", "--ca-file", files.save(site.Cert.PEM())}
		return record(func(u *terminal.UI) int { return run(t.Context(), u, append(args, flags...)) })
	}
	tooEarly := files.save(old.Document.JSON())
	next := site.Rotate(old, site.AddRecovery(old))
	current, trusted := string(next.Document.JSON()), files.save(append([]byte("\ufeff"), old.Document.JSON()...))
	resolve("--follow").want(t, 1, "", "--trusted FILE")
	resolve("--follow", "--trusted", trusted).want(t, 0, current, "assurance: recovery_verified")
	resolve("--follow", "--trusted", tooEarly).want(t, 1, "", "nor a recovery key")
	resolve("--trusted", files.save(site.Create("bob").Document.JSON())).want(t, 1, "", "cannot be on this chain")

	site.Supersede(next, old.Document.ID(), next.Binding)
	resolve().want(t, 1, `"deactivated": true`, "cycle")
	resolve("--follow").want(t, 1, "", "hint: trust no successor")
	resolve("--follow", "--json").want(t, 1, `"error": "the chain fails`, "cycle")

	retired := site.Supersede(old, did.DID{}, old.Binding)
	resolve().want(t, 0, string(retired.JSON()), "authenticates nobody")
	resolve("--follow").want(t, 1, "", "retired")
	resolve("--trusted", files.save(retired.JSON())).want(t, 1, "", "when the DID was active")
}

func TestResolveTakesNoUnprovedEnding(t *testing.T) {
	t.Parallel()

	site := didsite.New(t)
	files := &user{t: t}
	old := site.Create("alice")

	resolve := func(flags ...string) transcript {
		args := []string{"resolve", old.Document.ID().String(), "--allow-private", "localhost"}
		args = append(args, "--ca-file", files.save(site.Cert.PEM()))

		return record(func(u *terminal.UI) int { return run(t.Context(), u, append(args, flags...)) })
	}

	site.Supersede(old, did.DID{}, did.Credential{})
	resolve().want(t, 1, `"deactivated":true`, "only the word of the host")

	chosen := site.Rotate(old, did.Credential{})
	site.Rotate(chosen, chosen.Binding)
	resolve("--follow").want(t, 1, "", "provider_asserted")
	resolve("--follow", "--trusted", files.save(old.Document.JSON())).want(t, 1, "", "provider_asserted")

	for _, got := range []transcript{resolve(), resolve("--follow", "--json")} {
		namesCurrent := strings.Contains(got.stdout, `"current"`) || strings.Contains(got.stderr, "current DID is")
		if got.status != 1 || namesCurrent {
			t.Errorf("got %+v", got)
		}
	}
}
