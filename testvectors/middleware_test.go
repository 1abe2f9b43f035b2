package testvectors

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier"
)

// An exchange is a request with all that a server needs to judge it offline.
type exchange struct {
	Name, DID, Expect string
	Document          json.RawMessage
	Now               time.Time
	Request           request
}

func (e exchange) Resolve(_ context.Context, id did.DID) (*did.Document, error) {
	if id.String() != e.DID {
		return nil, errors.New("no such document")
	}
	return did.ParseDocument(e.Document)
}

// run sends the request through net/http's parser and the middleware.
func (e exchange) run(t *testing.T) {
	scheme, rest, _ := strings.Cut(e.Request.URL, "://")
	host, target, _ := strings.Cut(rest, "/")
	handler := testenv.Must(verifier.New(verifier.Config{
		Origins: []string{scheme + "://" + host}, Authorize: verifier.AnyCaller, AllowLegacy: true, Resolver: e,
		InsecureSkipRestartCheck: true, Now: func() time.Time { return e.Now }, Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
	})).Middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, _ := verifier.CallerFrom(r.Context())
		var body bytes.Buffer
		testenv.Must(body.ReadFrom(r.Body))
		if caller.DID.String() != e.DID || !bytes.Equal(body.Bytes(), e.Request.Body) {
			t.Errorf("the handler got %q from %s", body.Bytes(), caller.DID)
		}
		w.WriteHeader(http.StatusNoContent)
	}))

	header := http.Header{"Host": {host}, "Content-Length": {fmt.Sprint(len(e.Request.Body))}}
	for name, value := range e.Request.Headers {
		header.Set(name, value)
	}
	raw := bytes.NewBufferString(e.Request.Method + " /" + target + " HTTP/1.1\r\n")
	testenv.Check(header.Write(raw))
	fmt.Fprintf(raw, "\r\n%s", e.Request.Body)
	send := func() *httptest.ResponseRecorder {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, testenv.Must(http.ReadRequest(bufio.NewReader(bytes.NewReader(raw.Bytes())))))
		return w
	}

	w := send()
	if e.Expect != "ok" {
		wantRefusal(t, w, e.Expect)
		return
	}
	if w.Code != http.StatusNoContent {
		t.Fatalf("refused with %d: %s", w.Code, w.Body)
	}
	wantRefusal(t, send(), "invalid_nonce")
}

func wantRefusal(t *testing.T, w *httptest.ResponseRecorder, code string) {
	t.Helper()
	status := http.StatusUnauthorized
	if code == "did_superseded" {
		status = http.StatusConflict
	}
	var body struct{ Error string }
	if err := json.Unmarshal(w.Body.Bytes(), &body); err != nil || w.Code != status || body.Error != code {
		t.Fatalf("got %d %s, want %d %s", w.Code, w.Body, status, code)
	}
	challenge := w.Header().Get("WWW-Authenticate")
	if status == http.StatusUnauthorized && (!strings.Contains(challenge, `error="`+code+`"`) || w.Header().Get("Accept-Signature") == "") {
		t.Errorf("the challenge is incomplete: %q", w.Header())
	}
}

func TestPeerRequests(t *testing.T) {
	exchanges := testenv.ReadJSON[[]exchange](testenv.Data(t, "vectors/peer-requests.json"))
	if len(exchanges) == 0 {
		t.Fatal("no requests")
	}
	for _, e := range exchanges {
		t.Run(e.Name, e.run)
	}
}
