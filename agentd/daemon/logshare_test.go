package daemon

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/signer"
)

// longest is a request whose line in the log takes 3 KiB.
var longest = signer.Request{Method: http.MethodGet, URL: origin + "/" + strings.Repeat("&", 600)}

func (r *rig) logSize() (size int) {
	for _, content := range files(r.path("audit")) {
		size += len(content)
	}

	return size
}

func (r *rig) wantEvents(q agentd.LogQuery, want int) {
	r.t.Helper()

	if got := len(r.events(q)); got != want {
		r.t.Errorf("%+v: %d events, want %d", q, got, want)
	}
}

func TestRefusalsPushOutNoOtherRecord(t *testing.T) {
	r, ctx := newRig(t).start(), t.Context()
	r.create("example.com/alice")
	quiet, quietGuest := r.grant(agentd.Terms{Allow: []string{origin + "/v1"}})
	_, loudGuest := r.grant(agentd.Terms{Allow: []string{origin + "/v1"}})

	allowed := signer.Request{Method: http.MethodGet, URL: origin + "/v1"}
	for _, client := range []*agentd.Client{r.Client, quietGuest, loudGuest} {
		testenv.Must(client.Sign(ctx, allowed))
	}
	wantCode(t, errOf(quietGuest.Sign(ctx, get)), agentd.CodeForbidden, "")

	nobody := r.as("nobody")
	for range 1000 {
		wantCode(t, errOf(loudGuest.Sign(ctx, longest)), agentd.CodeForbidden, "")
		wantCode(t, errOf(nobody.Sign(ctx, longest)), agentd.CodeNotFound, "")
	}

	r.wantEvents(agentd.LogQuery{Grant: quiet.ID}, 3)
	r.wantEvents(agentd.LogQuery{}, 6+len(r.events(agentd.LogQuery{Refused: true})))
	if size := r.logSize(); size > 9*refusalFileSize {
		t.Errorf("the refusals take %d bytes", size)
	}
}

func TestAGrantsSignaturesPushOutOnlyItsOwn(t *testing.T) {
	r, ctx := newRig(t).start(), t.Context()
	r.create("example.com/alice")
	quiet, quietGuest := r.grant(agentd.Terms{})
	testenv.Must(quietGuest.Sign(ctx, get))
	testenv.Check(r.Revoke(ctx, quiet.ID))
	testenv.Must(r.Sign(ctx, get))

	loud, loudGuest := r.grant(agentd.Terms{})
	for range 5 * grantSignatureFileSize / (3 << 10) {
		testenv.Must(loudGuest.Sign(ctx, longest))
	}
	if size := r.logSize(); size > 4*grantSignatureFileSize+64<<10 {
		t.Errorf("the signatures take %d bytes", size)
	}

	var others []string
	for _, e := range r.events(agentd.LogQuery{}) {
		if e.Grant != loud.ID || e.Action != actionSign {
			others = append(others, e.Action)
		}
	}
	if got := fmt.Sprint(others); got != "[new grant sign revoke sign grant]" {
		t.Errorf("got %s", got)
	}
}

func TestRepeatedFailuresDoNotFillTheDaemonsOwnLog(t *testing.T) {
	r := newRig(t).start()
	r.create("example.com/alice")
	_, guest := r.grant(agentd.Terms{})
	testenv.Check(os.WriteFile(r.path("keys/master.age"), nil, 0o600))
	r.restart()

	for range 200 {
		wantCode(t, errOf(guest.Sign(t.Context(), get)), agentd.CodeInternal, "")
	}
	if logged := strings.Count(read(r.path("log")), "master.age"); logged == 0 || logged > 30 {
		t.Errorf("%d failures are logged", logged)
	}
}
