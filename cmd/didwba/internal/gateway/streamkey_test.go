package gateway

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/resolver"
	"github.com/didwba/didwba/signer"
	"github.com/didwba/didwba/verifier/verifiertest"
)

// A changingHost resolves one DID, to whatever was stored last.
type changingHost struct {
	document atomic.Pointer[did.Document] // nil while the resolver is busy
	refusals chan struct{}
}

func (h *changingHost) Resolve(ctx context.Context, _ did.DID) (*did.Document, error) {
	if document := h.document.Load(); document != nil {
		return document, nil
	}

	select {
	case h.refusals <- struct{}{}:
	case <-ctx.Done():
	}

	return nil, resolver.ErrBusy
}

// newStreamRig returns a gateway whose service holds streams open, and echoes on WebSockets.
func newStreamRig(t *testing.T) (*rig, *changingHost, *did.Identity) {
	identity := testenv.Must(did.Create(did.Template{Location: "staff.test/streamer"}))
	host := &changingHost{refusals: make(chan struct{})}
	host.document.Store(identity.Document)

	r := newRig(t, func(r *rig, config *Config) {
		config.Verifier.Resolver = host
		r.staff = &verifiertest.Agent{Signer: testenv.Must(signer.New(identity.Request))}
	})

	r.routes.HandleFunc("/do/events", func(w http.ResponseWriter, request *http.Request) {
		w.(http.Flusher).Flush()
		<-request.Context().Done()
	})
	r.routes.HandleFunc("/do/socket", func(w http.ResponseWriter, _ *http.Request) {
		conn, stream, err := http.NewResponseController(w).Hijack()
		testenv.Check(err)
		defer conn.Close()

		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		_, _ = io.Copy(conn, stream) // until the gateway hangs up
	})

	return r, host, identity
}

func TestAStreamEndsWithItsCallersKey(t *testing.T) {
	t.Parallel()

	for name, change := range map[string]func(keyID string) did.Revision{
		"the key is removed":     func(keyID string) did.Revision { return did.Revision{Remove: []string{keyID}} },
		"the DID is deactivated": func(string) did.Revision { return did.Revision{Deactivate: true} },
		"another key takes its name": func(keyID string) did.Revision {
			other := did.Credential{ID: keyID, Key: testenv.Must(did.GenerateKey(did.Ed25519))}

			return did.Revision{Remove: []string{keyID}, Authentication: []did.Method{other.Method()}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, host, identity := newStreamRig(t)

			events, _ := r.open(r.get(r.staff, "/do/events"))
			token := r.bearer(events.Header)
			_, socket := r.open(r.get(nil, "/do/socket", token, "Connection: Upgrade", "Upgrade: websocket"))

			host.document.Store(testenv.Must(identity.Document.Revise(change(identity.Request.ID), identity.Binding)))

			_, err := io.ReadAll(events.Body)
			r.equal("the end of the events", fmt.Sprint(err), "unexpected EOF")

			_, err = socket.ReadByte()
			r.equal("the end of the socket", fmt.Sprint(err), "EOF")
			r.contains(r.logLine(), "code=invalid_")
		})
	}
}

func TestAStreamOutlastsABusyResolver(t *testing.T) {
	r, host, _ := newStreamRig(t)
	_, socket := r.open(r.get(r.staff, "/do/socket", "Connection: Upgrade", "Upgrade: websocket"))

	host.document.Store(nil)
	<-host.refusals
	<-host.refusals // so the first did not end the watch

	testenv.Must(socket.WriteString("ping\n"))
	testenv.Check(socket.Flush())
	r.equal("the echo", testenv.Must(socket.ReadString('\n')), "ping\n")
}
