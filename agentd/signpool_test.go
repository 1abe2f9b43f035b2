package agentd_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/signer"
)

func TestSignKeepsOnlySoundConnections(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	var dialled, asked atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n := asked.Add(1)
		switch message := string(testenv.Must(io.ReadAll(r.Body))); {
		case strings.Contains(message, "/slow"):
			giveUp()
			<-r.Context().Done()
		case strings.Contains(message, "/cut"):
			w.Header().Set("Content-Length", "1000")
		}
		fmt.Fprintf(w, `{"headers": {"Answer": "%d"}}`, n)
	}))
	socket := agentd.SocketIn(testenv.ShortDir(t))
	server.Listener.Close()
	server.Listener = testenv.Must(net.Listen("unix", socket))
	server.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context { dialled.Add(1); return ctx }
	server.Start()
	defer server.Close()
	client := testenv.Must(agentd.NewClient(agentd.DialConfig{Socket: socket}))
	defer client.Close()

	expect := func(ctx context.Context, path string, wantErr error, wantAsked, wantDialled int32) {
		t.Helper()
		signed, err := client.Sign(ctx, signer.Request{Method: "GET", URL: "https://api.test" + path})
		if !errors.Is(err, wantErr) || err == nil && signed.Header.Get("Answer") != fmt.Sprint(wantAsked) ||
			asked.Load() != wantAsked || dialled.Load() != wantDialled {
			t.Fatalf("got %v, %v, after %d requests on %d connections", signed.Header, err, asked.Load(), dialled.Load())
		}
	}
	expect(t.Context(), "/", nil, 1, 1)
	expect(t.Context(), "/", nil, 2, 1)
	server.CloseClientConnections() // as a restart does
	expect(t.Context(), "/", nil, 3, 2)
	expect(ctx, "/slow", context.Canceled, 4, 2)
	expect(t.Context(), "/", nil, 5, 3) // and not the answer that came too late
	expect(ctx, "/", context.Canceled, 5, 3)
	expect(t.Context(), "/cut", io.ErrUnexpectedEOF, 6, 3) // an answered request is not sent again
	expect(t.Context(), "/", nil, 7, 4)
	server.Close()
	expect(t.Context(), "/", agentd.ErrNotRunning, 7, 4)
}

// Through a grant, a second copy of a request would ask the owner for a second approval.
func TestSignDoesNotResendWhatTheDaemonHasRead(t *testing.T) {
	var asked atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		testenv.Must(io.ReadAll(r.Body))
		if asked.Add(1) == 2 {
			panic(http.ErrAbortHandler) // This closes the connection with no answer.
		}

		fmt.Fprint(w, `{"headers": {}}`)
	}))

	socket := agentd.SocketIn(testenv.ShortDir(t))
	server.Listener.Close()
	server.Listener = testenv.Must(net.Listen("unix", socket))
	server.Start()
	defer server.Close()

	client := testenv.Must(agentd.NewClient(agentd.DialConfig{Socket: socket}))
	defer client.Close()

	request := signer.Request{Method: "POST", URL: "https://api.test/orders"}
	testenv.Must(client.Sign(t.Context(), request))

	_, err := client.Sign(t.Context(), request)
	if err == nil || asked.Load() != 2 {
		t.Errorf("got %v after %d requests", err, asked.Load())
	}

	testenv.Must(client.Sign(t.Context(), request))
}
