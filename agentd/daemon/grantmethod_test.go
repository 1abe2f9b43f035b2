package daemon

import (
	"net/http"
	"testing"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/signer"
)

func TestMethodInTheQueryIsHeldToTheGrant(t *testing.T) {
	r, ctx := newRig(t).start(), t.Context()
	r.create("example.com/alice")
	_, guest := r.grant(agentd.Terms{Methods: []string{"POST", "PUT"}})

	sign := func(query string) error {
		return errOf(guest.Sign(ctx, signer.Request{Method: http.MethodPost, URL: origin + "/a?" + query}))
	}
	for _, query := range []string{"_method=DELETE", "a=1&%5Fmethod=delete", "_method=PUT;.method=PATCH"} {
		wantCode(t, sign(query), agentd.CodeForbidden, "method is outside")
	}
	for _, query := range []string{"_method=put", "payment_method=card", "q=_method", "_method="} {
		wantIs(t, sign(query), nil)
	}

	_, watched := r.grant(agentd.Terms{Approve: agentd.ApproveWrites, ApprovalSeconds: 1})
	_, err := watched.Sign(ctx, signer.Request{Method: http.MethodGet, URL: origin + "/a?_method=DELETE"})
	wantCode(t, err, agentd.CodeNotApproved, "did not approve")
}
