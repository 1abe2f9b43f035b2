package main

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/didwba/didwba/internal/testenv"
)

func TestProxyClosesAnIdleConnectionBeforeTheServiceDoes(t *testing.T) {
	t.Parallel()

	// The service gives up on a connection after the second that it announces.
	var lastUse sync.Map
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		last, reused := lastUse.Swap(r.RemoteAddr, time.Now())
		if reused && time.Since(last.(time.Time)) > time.Second {
			panic(http.ErrAbortHandler)
		}

		w.Header().Set("Keep-Alive", "timeout=1")
	}))
	defer service.Close()

	owner := newUser(t)
	owner.run(0, "", "new", "agents.test/alice")

	dir := t.TempDir()
	proxy := startProcess(t, dir, owner.env, filepath.Join(dir, "log"), "proxy", service.URL)
	baseURL := regexp.MustCompile(`(?m)^http://\S+`).FindString(proxy.log())

	write := func() {
		t.Helper()

		response := testenv.Must(http.Post(baseURL+"/orders", "text/plain", strings.NewReader("one hat")))
		defer response.Body.Close()

		if response.StatusCode != http.StatusOK {
			t.Fatalf("the write got %s:\n%s", response.Status, proxy.log())
		}
	}

	write()
	time.Sleep(1300 * time.Millisecond) // the proxy is another process, with the real clock
	write()
}
