package daemon

import (
	"bytes"
	"context"
	"net/http"
	"os"
	"runtime"
	"testing"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/signer"
)

// ask starts a request, and returns once it waits for approval.
func (r *rig) ask(ctx context.Context, guest *agentd.Client, request signer.Request) (agentd.Pending, <-chan error) {
	before, outcome := len(r.pending()), make(chan error, 1)
	go func() { outcome <- errOf(guest.Sign(ctx, request)) }()
	eventually(r.t, "the request to wait", func() bool { return len(r.pending()) > before })
	return r.pending()[before], outcome
}

func (r *rig) pending() []agentd.Pending { return testenv.Must(r.Pending(r.t.Context())) }

func TestApproveAndDeny(t *testing.T) {
	r, ctx := newRig(t).start(), t.Context()
	alice := r.create("example.com/alice")
	g, guest := r.grant(agentd.Terms{Approve: agentd.ApproveAll})
	post := signer.Request{Method: http.MethodPost, URL: origin + "/pay?to=bob", BodyDigest: signer.Digest([]byte("1"))}
	p, approved := r.ask(ctx, guest, post)
	second, denied := r.ask(ctx, guest, get)
	if p.DID != alice.DID || p.Grant != g.ID || p.Method != post.Method || p.URL != post.URL || !bytes.Equal(p.BodyDigest, post.BodyDigest) ||
		runtime.GOOS == "linux" && (p.PID != os.Getpid() || p.Process == "") {
		t.Errorf("got %+v", p)
	}
	wantCode(t, errOf(guest.Approve(ctx, p.ID)), agentd.CodeForbidden, "for the owner")
	testenv.Must(r.Approve(ctx, p.ID))
	wantIs(t, <-approved, nil)
	wantCode(t, errOf(r.Approve(ctx, p.ID)), agentd.CodeNotFound, "")
	testenv.Must(r.Deny(ctx, second.ID))
	wantCode(t, <-denied, agentd.CodeNotApproved, "denied")
	for action, path := range map[string]string{"approve": "/pay", "deny": "/"} {
		if log := r.events(agentd.LogQuery{Action: action, Grant: g.ID}); len(log) != 1 || log[0].Path != path {
			t.Errorf("%s: got %+v", action, log)
		}
	}
}

func TestOnlyWritesWait(t *testing.T) {
	r, ctx := newRig(t).start(), t.Context()
	r.create("example.com/alice")
	g, guest := r.grant(agentd.Terms{Approve: agentd.ApproveWrites, Legacy: true})
	for _, method := range []string{"GET", "HEAD", "OPTIONS"} {
		wantIs(t, errOf(guest.Sign(ctx, signer.Request{Method: method, URL: origin})), nil)
	}
	wantCode(t, errOf(guest.Sign(ctx, signer.Request{Method: "POST", URL: "https://example.com"})), agentd.CodeForbidden, "outside")
	var outcomes []<-chan error
	for i := range maxPendingPerGrant {
		method := []string{"POST", "DELETE", "PURGE", "get", "GET"}[i%5]
		_, outcome := r.ask(ctx, guest, signer.Request{Method: method, URL: origin, Legacy: method == "GET"})
		outcomes = append(outcomes, outcome)
	}
	wantCode(t, errOf(guest.Sign(ctx, signer.Request{Method: "POST", URL: origin})), agentd.CodeNotApproved, "waiting for approval already")
	testenv.Check(r.Revoke(ctx, g.ID))
	for _, outcome := range outcomes {
		if <-outcome == nil {
			t.Error("a request outlived its grant")
		}
	}
	eventually(t, "the list to empty", func() bool { return len(r.pending()) == 0 })
}

func TestNoAnswerIsNo(t *testing.T) {
	r := newRig(t).start()
	r.create("example.com/alice")
	_, hasty := r.grant(agentd.Terms{Approve: agentd.ApproveAll, ApprovalSeconds: 1})
	wantCode(t, errOf(hasty.Sign(t.Context(), get)), agentd.CodeNotApproved, "within 1s")

	_, guest := r.grant(agentd.Terms{Approve: agentd.ApproveAll})
	ctx, leave := context.WithCancel(t.Context())
	p, outcome := r.ask(ctx, guest, get)
	leave()
	wantIs(t, <-outcome, context.Canceled)
	eventually(t, "both refusals in the log", func() bool { return len(r.events(agentd.LogQuery{Refused: true})) == 2 })
	wantCode(t, errOf(r.Approve(t.Context(), p.ID)), agentd.CodeNotFound, "")
}

func TestIdleClientsSignAfterARestartWithOneApproval(t *testing.T) {
	ctx := t.Context()
	r := newRig(t).start()
	r.create("example.com/alice")
	grant, guest := r.grant(agentd.Terms{Approve: agentd.ApproveWrites})

	// Each client now has an idle connection, which the restart closes.
	testenv.Must(r.Sign(ctx, get))
	testenv.Must(guest.Sign(ctx, get))
	r.restart()

	wantIs(t, errOf(r.Sign(ctx, get)), nil)

	pending, outcome := r.ask(ctx, guest, signer.Request{Method: http.MethodPost, URL: origin})
	testenv.Must(r.Approve(ctx, pending.ID))
	wantIs(t, <-outcome, nil)

	if signed := r.events(agentd.LogQuery{Action: actionSign, Grant: grant.ID}); len(signed) != 2 {
		t.Errorf("got %+v, want one GET and one POST", signed)
	}
	if waiting := r.pending(); len(waiting) > 0 {
		t.Errorf("a second copy waits: %+v", waiting)
	}
}
