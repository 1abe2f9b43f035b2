package native_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/native"
	"github.com/didwba/didwba/internal/loopback"
	"github.com/didwba/didwba/internal/testenv"
	nativeprotocol "github.com/didwba/didwba/protocol/native"
	"github.com/didwba/didwba/signer"
	"github.com/didwba/didwba/testvectors/shop"
	"github.com/didwba/didwba/verifier/verifiertest"
)

// A rig is a signed customer of a shop.
type rig struct {
	*shop.Shop
	*native.Site
	t    *testing.T
	http *http.Client
}

func newRig(t *testing.T) rig {
	t.Parallel()
	cert, alice := testenv.Must(loopback.NewCertificate()), verifiertest.NewAgent("example.com/alice")
	base := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: cert.Pool()}}
	t.Cleanup(base.CloseIdleConnections)
	r := rig{Shop: shop.Start(t, cert, alice), t: t, http: &http.Client{Transport: &signer.Transport{Signer: alice, Base: base}}}
	r.Site = testenv.Must(native.Open(t.Context(), r.http, r.URL))
	return r
}

func (r rig) previewAdd() *nativeprotocol.Preview {
	return testenv.Must(r.Preview(r.t.Context(), "cart.add", client.Arguments{"quantity": json.RawMessage("2")}))
}

func (r rig) add() { testenv.Must(r.Commit(r.t.Context(), r.previewAdd())) }

func (r rig) previewCheckout() *nativeprotocol.Preview {
	r.add()
	return testenv.Must(r.Preview(r.t.Context(), "checkout.place", client.Arguments{"address": json.RawMessage(`"1 Quay"`)}))
}

func (r rig) wantOrders(n int) {
	r.t.Helper()
	if got := r.Orders(); got != n {
		r.t.Errorf("%d purchases, want %d", got, n)
	}
}

func (r rig) action(id string) *client.Action {
	c := testenv.Must(client.New(client.Config{HTTP: r.http, Protocols: []client.Protocol{native.Protocol{}}}))
	_, action, err := testenv.Must(c.Discover(r.t.Context(), testenv.Must(client.ParseTarget(r.URL)))).Find(id)
	return testenv.Must(action, err)
}

func yes(context.Context, client.Consent) error { return nil }

func TestPurchase(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	if found := testenv.Must(r.Query(ctx, nativeprotocol.Query{})); found.Total != 1 || !strings.Contains(string(found.Items[0]), "product:kettle") {
		t.Fatalf("found %s", found.Raw)
	}
	preview := r.previewCheckout()
	before := testenv.Must(r.State(ctx, "orders"))
	r.wantOrders(0)
	if !preview.RequiresConfirmation || preview.Effect.Summary != "charged 5000" {
		t.Fatalf("preview %s", preview.Raw)
	}
	if _, err := r.Commit(ctx, &nativeprotocol.Preview{ID: preview.ID}); !errors.Is(err, native.ErrConfirmation) {
		t.Fatalf("with no confirmation: %v", err)
	}
	receipt := testenv.Must(r.Commit(ctx, preview))
	if kept := testenv.Must(r.Receipt(ctx, receipt.ID)); string(kept.Raw) != string(receipt.Raw) || receipt.Replayed {
		t.Errorf("the receipt %s is kept as %s", receipt.Raw, kept.Raw)
	}
	changes := collect(t, r.CatchUp(ctx, before))
	if len(changes) != 1 || changes[0].Event.ReceiptID != receipt.ID || changes[0].Sequence != receipt.Sequence || string(changes[0].Value) != `{"count":1}` {
		t.Errorf("changes %+v", changes)
	}
	r.wantOrders(1)
}

func TestConcurrentRetriesBuyOnce(t *testing.T) {
	r := newRig(t)
	preview, receipts := r.previewCheckout(), make([]*nativeprotocol.Receipt, 20)
	var all sync.WaitGroup
	for i := range receipts {
		all.Go(func() { // each with a Site of its own, as in a new process
			site := testenv.Must(native.Open(t.Context(), r.http, r.URL))
			receipts[i] = testenv.Must(site.Commit(t.Context(), &nativeprotocol.Preview{ID: preview.ID, RequiresConfirmation: true}))
		})
	}
	all.Wait()
	fresh := 0
	for _, receipt := range receipts {
		if !receipt.Replayed {
			fresh++
		}
	}
	if requests, different := r.Commits(preview.ID); fresh != 1 || requests != 20 || different != 1 {
		t.Errorf("%d fresh receipts from %d requests of %d kinds", fresh, requests, different)
	}
	r.wantOrders(1)
}

func TestCommitIsSentAgain(t *testing.T) {
	for _, fault := range []shop.Fault{shop.DropCommit, shop.BadGateway, shop.Busy} {
		t.Run(string(fault), func(t *testing.T) {
			r := newRig(t)
			preview := r.previewCheckout()
			r.Fail(fault, 2)
			receipt := testenv.Must(r.Commit(t.Context(), preview))
			if requests, different := r.Commits(preview.ID); receipt.Replayed != (fault != shop.Busy) || requests != 3 || different != 1 {
				t.Errorf("%d requests of %d kinds gave %s", requests, different, receipt.Raw)
			}
			r.wantOrders(1)
		})
	}
}

func TestUnclearCommitIsResumed(t *testing.T) {
	for _, fault := range []shop.Fault{shop.DropCommit, shop.BadGateway, shop.WrongDigest} {
		t.Run(string(fault), func(t *testing.T) {
			r := newRig(t)
			r.add()
			r.Fail(fault, 4)
			_, err := r.action("checkout.place").Call(t.Context(), client.Call{Arguments: client.Arguments{"address": json.RawMessage(`"1 Quay"`)}, Approve: yes})
			unclear, ok := errors.AsType[*native.UnclearError](err)
			if !ok || !errors.Is(err, client.ErrUnclear) {
				t.Fatal(err)
			}
			result := testenv.Must(r.action("checkout.place").Call(t.Context(), client.Call{Resume: unclear.PreviewID, Approve: yes}))
			if requests, different := r.Commits(unclear.PreviewID); result.State != client.Done || result.ID != "receipt:"+unclear.PreviewID || requests != 5 || different != 1 {
				t.Errorf("%d requests of %d kinds gave %+v", requests, different, result)
			}
			r.wantOrders(1)
		})
	}
}

// A refusal of the second try must not pass for the outcome of the first.
func TestRefusalAfterDoubtStaysUnclear(t *testing.T) {
	r := newRig(t)
	preview := r.previewCheckout()
	r.Fail(shop.DropCommit, 1)
	r.Fail(shop.Expire, 2)
	if _, err := r.Commit(t.Context(), preview); !errors.Is(err, client.ErrUnclear) || errors.Is(err, native.ErrStale) {
		t.Error(err)
	}
}

// net/http resends a request with an Idempotency-Key when a kept connection breaks.
// The 401 for its spent signature would hide that the site has acted.
func TestTransportDoesNotResendASignature(t *testing.T) {
	t.Parallel()
	alice, s, signatures := verifiertest.NewAgent("example.com/alice"), new(shop.Shop), sync.Map{}
	server := httptest.NewUnstartedServer(nil)
	handler := s.Handler("http://"+server.Listener.Addr().String(), alice)
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, seen := signatures.Swap(r.Header.Get("Signature"), true); seen {
			t.Errorf("%s was sent twice with one signature", r.URL)
		}
		handler.ServeHTTP(w, r)
	})
	server.Start()
	defer server.Close()
	r := rig{Shop: s, Site: testenv.Must(native.Open(t.Context(), alice.Client(), server.URL)), t: t}
	preview := r.previewCheckout()
	r.Fail(shop.DropCommit, 1)
	testenv.Must(r.Commit(t.Context(), preview))
	r.wantOrders(1)
}

func TestStalePreview(t *testing.T) {
	r := newRig(t)
	moved := r.previewCheckout()
	expired := r.previewCheckout()
	for _, preview := range []*nativeprotocol.Preview{moved, {ID: "unknown"}, expired} {
		if preview == expired {
			r.Fail(shop.Expire, 1)
		}
		_, err := r.Commit(t.Context(), preview)
		if requests, _ := r.Commits(preview.ID); !errors.Is(err, native.ErrStale) || requests != 1 {
			t.Errorf("%s after %d requests: %v", preview.ID, requests, err)
		}
	}
	r.wantOrders(0)
}

func TestConfirmedRetryFindsAnUnconfirmedCommit(t *testing.T) {
	r := newRig(t)
	preview := r.previewAdd()
	first := testenv.Must(r.Commit(t.Context(), preview))
	if again := testenv.Must(r.Commit(t.Context(), &nativeprotocol.Preview{ID: preview.ID, RequiresConfirmation: true})); again.ID != first.ID || !again.Replayed {
		t.Errorf("%s, then %s", first.Raw, again.Raw)
	}
}

func TestNothingIsCommittedWithoutConsent(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	r.add()
	checkout, add, no := r.action("checkout.place"), r.action("cart.add"), errors.New("no")
	_, err := checkout.Call(ctx, client.Call{Arguments: client.Arguments{"address": json.RawMessage(`"1 Quay"`)}})
	refused, ok := errors.AsType[*client.ConsentError](err)
	if !ok || refused.Preview.Text != "charged 5000" {
		t.Fatalf("with nobody to ask: %v", err)
	}
	id, one := refused.Preview.ID, client.Arguments{"quantity": json.RawMessage("1")}
	r.Fail(shop.Escalate, 1)
	for name, tc := range map[string]struct {
		action *client.Action
		call   client.Call
		want   error
	}{
		"resuming an unapproved preview":  {checkout, client.Call{Resume: id}, client.ErrNeedsConsent},
		"resuming against a no":           {checkout, client.Call{Resume: id, Approve: func(context.Context, client.Consent) error { return no }}, no},
		"resuming with arguments":         {checkout, client.Call{Resume: id, Approve: yes, Arguments: one}, client.ErrArguments},
		"resuming by a harmless action":   {add, client.Call{Resume: id, Approve: yes}, native.ErrConfirmation},
		"a preview that raises the stake": {add, client.Call{Approve: yes, Arguments: one}, native.ErrConfirmation},
	} {
		if _, err := tc.action.Call(ctx, tc.call); !errors.Is(err, tc.want) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if state := testenv.Must(r.State(ctx, "")); state.Sequence != 1 {
		t.Errorf("the state moved: %s", state.Value)
	}
}
