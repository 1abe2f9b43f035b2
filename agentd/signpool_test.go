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

// signingServer serves handler on a socket, and returns the server with a client of it.
func signingServer(t *testing.T, handler http.HandlerFunc) (*httptest.Server, *agentd.Client) {
	socket := agentd.SocketIn(testenv.ShortDir(t))

	server := httptest.NewUnstartedServer(handler)
	server.Listener.Close()
	server.Listener = testenv.Must(net.Listen("unix", socket))
	server.Start()
	t.Cleanup(server.Close)

	client := testenv.Must(agentd.NewClient(agentd.DialConfig{Socket: socket}))
	t.Cleanup(func() { client.Close() })

	return server, client
}

const emptySignature = `{"headers": {}}`

var order = signer.Request{Method: "POST", URL: "https://api.test/orders"}

// A relay passes the daemon's close on as a half-close, so the client's next write still succeeds.
func TestSignAfterAnIdleConnectionWasHalfClosed(t *testing.T) {
	halfClosed := make(chan net.Conn, 2)
	_, client := signingServer(t, func(w http.ResponseWriter, r *http.Request) {
		testenv.Must(io.ReadAll(r.Body))

		conn, _, err := http.NewResponseController(w).Hijack()
		testenv.Check(err)

		fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(emptySignature), emptySignature)
		testenv.Check(conn.(*net.UnixConn).CloseWrite())
		halfClosed <- conn
	})

	for range 2 {
		if _, err := client.Sign(t.Context(), order); err != nil {
			t.Fatal(err)
		}

		conn := <-halfClosed
		t.Cleanup(func() { conn.Close() })
	}
}

// A net/http server that is shutting down reads a request from an idle connection, and drops it.
// Commands start the daemon again only on ErrNotRunning.
func TestSignThatAStoppingDaemonDropsIsErrNotRunning(t *testing.T) {
	stopping := make(chan net.Listener, 1)
	server, client := signingServer(t, func(w http.ResponseWriter, r *http.Request) {
		testenv.Must(io.ReadAll(r.Body))

		select {
		case listener := <-stopping:
			listener.Close()
			panic(http.ErrAbortHandler) // This closes the connection with no answer.
		default:
			fmt.Fprint(w, emptySignature)
		}
	})

	testenv.Must(client.Sign(t.Context(), order))
	stopping <- server.Listener

	if _, err := client.Sign(t.Context(), order); !errors.Is(err, agentd.ErrNotRunning) {
		t.Errorf("got %v", err)
	}
}

func TestSignIsNotSentAgainAfterANewConnectionFails(t *testing.T) {
	var asked atomic.Int32
	_, client := signingServer(t, func(w http.ResponseWriter, r *http.Request) {
		testenv.Must(io.ReadAll(r.Body))
		if asked.Add(1) > 1 {
			panic(http.ErrAbortHandler)
		}

		fmt.Fprint(w, emptySignature)
	})
	testenv.Must(client.Sign(t.Context(), order))

	// The first call has an idle connection and then a new one. The second has only a new one.
	for _, wantAsked := range []int32{3, 4} {
		_, err := client.Sign(t.Context(), order)
		if err == nil || asked.Load() != wantAsked {
			t.Errorf("got %v after %d requests, want an error after %d", err, asked.Load(), wantAsked)
		}
	}
}
