package crossorigin

import (
	"net/http"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
)

// redirected returns the last request of a chain of redirects, which a link led to.
func redirected(t *testing.T, linkedFrom []string, urls ...string) *http.Request {
	var last *http.Request
	for _, address := range urls {
		next := testenv.Must(http.NewRequestWithContext(LinkedFrom(t.Context(), linkedFrom), http.MethodGet, address, nil))
		if last != nil {
			next.Response = &http.Response{Request: last}
		}
		last = next
	}

	return last
}

func TestAnyOtherOriginCrosses(t *testing.T) {
	for _, c := range []struct {
		linkedFrom, urls string
		want             bool
	}{
		{"", "https://a.test/x", false},
		{"https://a.test", "https://A.test:443/x https://a.test/y", false},
		{"https://b.test", "https://a.test/x", true},
		{"https://a.test https://b.test", "https://a.test/x", true},
		{"", "https://a.test https://a.test:8443", true},
		{"", "https://a.test http://a.test", true},
		{"", "https://a.test https://www.a.test", true},
		{"", "https://a.test https://b.test https://a.test https://a.test", true},
	} {
		if got := Crossed(redirected(t, strings.Fields(c.linkedFrom), strings.Fields(c.urls)...)); got != c.want {
			t.Errorf("from %q by %q: crossed is %v", c.linkedFrom, c.urls, got)
		}
	}
}

func TestUnrecordedHopCrosses(t *testing.T) {
	request := redirected(t, nil, "https://a.test")
	request.Response = &http.Response{}

	if !Crossed(request) {
		t.Error("a redirect from nowhere is trusted")
	}
}

func TestCrossedRequestHasOnlyThePublicHeader(t *testing.T) {
	request := redirected(t, []string{"https://b.test"}, "https://a.test")
	request = request.WithContext(WithPublicHeader(request.Context(), http.Header{"Accept": {"text/plain"}}))
	request.Header.Set("X-Api-Key", "k3y")

	prepared := testenv.Must(Prepare(request))
	if len(prepared.Header) != 1 || prepared.Header.Get("Accept") != "text/plain" || len(request.Header) != 1 {
		t.Errorf("prepared %v from %v", prepared.Header, request.Header)
	}
}
