package identity

import (
	"encoding/json"
	"flag"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/resolver"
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

// A handle has no port, so its fetches are tested in package resolver.
func TestReportHandle(t *testing.T) {
	t.Parallel()
	doc := testenv.Must(did.Create(did.Template{Location: "agents.test/alice"})).Document
	b := resolver.Binding{
		HandleRecord: did.HandleRecord{Handle: testenv.Must(did.ParseHandle("alice.agents.test")), DID: doc.ID(), Status: did.HandleActive, Generation: "2"},
		Document:     doc, Assurance: resolver.ExactHandle,
	}
	report := func(asJSON bool, err error) transcript {
		flags := flag.NewFlagSet("resolve", flag.ContinueOnError)
		flags.Bool("json", asJSON, "")
		return record(func(u *terminal.UI) int {
			return u.Report((&group{UI: u}).reportHandle(cli.NewContext(nil, flags, nil), b, err))
		})
	}
	report(false, nil).want(t, 0, string(doc.JSON()), "assurance: exact-handle")
	var got struct {
		Handle, DID, Assurance string
		Document               struct{ ID string }
	}
	testenv.Check(json.Unmarshal([]byte(report(true, nil).stdout), &got))
	if got.Handle != "alice.agents.test" || got.DID != doc.ID().String() || got.Document.ID != got.DID || got.Assurance != "exact-handle" {
		t.Errorf("got %+v", got)
	}

	b.Document, b.Assurance = nil, resolver.Unverified
	report(false, resolver.ErrUnconfirmed).want(t, 1, "", "does not verify in both directions")
	b.DID, b.Status = did.DID{}, did.HandleRevoked
	report(true, resolver.ErrRevoked).want(t, 1, `"status": "revoked"`, "hint: do not use this name")
	report(false, resolver.ErrBlocked).want(t, 1, "", "--allow-private agents.test")
}
