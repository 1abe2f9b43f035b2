package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/internal/guard"
	"github.com/didwba/didwba/internal/loopback"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier"
)

// startServers starts a script's TLS servers, and returns their settings:
//
//	$HOST    localhost:PORT, which serves the folder "site"
//	$API     the URL of a protected server that names its caller
//	$OLD     the same, from before signatures: it knows only the legacy header
//	$OPEN    the URL of a server that asks for no credentials
//	$WEATHER localhost:PORT, the agent of [startWeather]
//	$ESCAPE  the character that starts a terminal's commands
//
// $API, $OLD and $OPEN have the routes of [routes].
func startServers(t testing.TB, work string) []string {
	cert := testenv.Must(loopback.NewCertificate())
	caFile := filepath.Join(work, "ca.pem")
	testenv.Check(os.WriteFile(caFile, cert.PEM(), 0o600))

	protected := func(legacy bool) string {
		server := testenv.Must(cert.Serve(func(origin string) (http.Handler, error) {
			handler := testenv.Must(verifier.New(verifier.Config{
				Origins:     []string{origin},
				Authorize:   notAdmin,
				Resolver:    cmdline.NewResolver(guard.Config{RootCAs: cert.Pool(), AllowPrivate: []string{"localhost"}}),
				AllowLegacy: legacy,
				Logger:      slog.New(slog.DiscardHandler),
			})).Middleware(routes())
			if legacy {
				handler = onlyLegacy(handler)
			}
			return handler, nil
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	open := testenv.Serve(t, cert, routes()).URL
	return []string{
		"HOST=" + testenv.Serve(t, cert, http.FileServer(http.Dir(filepath.Join(work, "site")))).Host,
		"API=" + protected(false),
		"OLD=" + protected(true),
		"OPEN=" + open,
		"WEATHER=" + startWeather(t, cert, open).Host,
		"DIDWBA_CA_FILE=" + caFile,
		"ESCAPE=\x1b",
	}
}

func notAdmin(_ verifier.Caller, r *http.Request) (verifier.Permit, error) {
	if r.URL.Path == "/admin" {
		return verifier.Permit{}, errors.New("nobody is an administrator")
	}
	return verifier.Permit{}, nil
}

func onlyLegacy(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.Header.Get("Authorization"), "DIDWba ") {
			http.Error(w, `{"detail":"Missing authorization header"}`, http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if caller, ok := verifier.CallerFrom(r.Context()); ok {
			fmt.Fprintf(w, "hello %s by %s\n", caller.DID, caller.Via)
		}
		fmt.Fprintf(w, "%s %s\n", r.Method, r.RequestURI)
		for _, name := range slices.Sorted(maps.Keys(r.Header)) {
			fmt.Fprintf(w, "%s: %s\n", name, strings.Join(r.Header[name], ", "))
		}
		fmt.Fprintf(w, "body %q\n", testenv.Must(io.ReadAll(r.Body)))
	})
	// /answer/307?Location=/x answers with that status and those headers.
	mux.HandleFunc("/answer/{status}", func(w http.ResponseWriter, r *http.Request) {
		for name, values := range r.URL.Query() {
			w.Header().Set(name, values[0])
		}
		w.WriteHeader(testenv.Must(strconv.Atoi(r.PathValue("status"))))
		fmt.Fprintln(w, "as asked")
	})
	mux.HandleFunc("/loop", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/loop", http.StatusFound) })
	mux.HandleFunc("/binary", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "\x1b[2J\xff") })
	mux.HandleFunc("/silent", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	// /held starts its answer, and ends it at the next request for /release.
	released := make(chan struct{})
	mux.HandleFunc("/release", func(http.ResponseWriter, *http.Request) { released <- struct{}{} })
	mux.HandleFunc("/held", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "held")
		testenv.Check(http.NewResponseController(w).Flush())
		select {
		case <-released:
			fmt.Fprintln(w, "released")
		case <-r.Context().Done():
		}
	})
	return mux
}
