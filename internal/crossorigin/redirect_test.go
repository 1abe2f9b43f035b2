package crossorigin

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
)

// redirecting starts a server that sends every request to the location, and counts the requests.
func redirecting(t *testing.T, location string) (*httptest.Server, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.Header().Set("Location", location)
		w.WriteHeader(http.StatusFound)
	}))
	t.Cleanup(server.Close)

	return server, &requests
}

func TestFollowWithinOriginStopsAtTheLimitAndAtAnotherOrigin(t *testing.T) {
	loop, loopRequests := redirecting(t, "/again")
	leaving, _ := redirecting(t, loop.URL)
	client := FollowWithinOrigin(loop.Client())

	response := testenv.Must(client.Get(leaving.URL))
	response.Body.Close()

	if Location(response.StatusCode, response.Header) != loop.URL || loopRequests.Load() != 0 {
		t.Errorf("got %s, and the other origin had %d requests", response.Status, loopRequests.Load())
	}

	response = testenv.Must(client.Get(loop.URL))
	response.Body.Close()

	if response.StatusCode != http.StatusFound || loopRequests.Load() != MaxRedirects+1 {
		t.Errorf("got %s after %d requests", response.Status, loopRequests.Load())
	}
}

func TestFollowNoneReturnsEvenAMalformedRedirect(t *testing.T) {
	server, requests := redirecting(t, "/%zz")
	request := testenv.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil))

	response := testenv.Must(FollowNone(server.Client().Transport, request))
	response.Body.Close()

	if Location(response.StatusCode, response.Header) != "/%zz" || requests.Load() != 1 {
		t.Errorf("got %s after %d requests", response.Status, requests.Load())
	}
	if Location(http.StatusCreated, response.Header) != "" {
		t.Error("a 201 counts as a redirect")
	}
}
