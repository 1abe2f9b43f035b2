package verifier_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/verifiertest"
)

func TestOnlyAPublicOrOpenAnswerMayBeShared(t *testing.T) {
	alice := verifiertest.NewAgent("example.com/alice")
	server := httptest.NewUnstartedServer(nil)
	defer server.Close()

	v := testenv.Must(verifier.New(verifier.Config{
		Origins:   []string{"http://" + server.Listener.Addr().String()},
		Authorize: verifier.AnyCaller,
		Open:      func(r *http.Request) bool { return r.URL.Path == "/open" },
		Resolver:  alice,
	}))
	server.Config.Handler = v.Middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", r.URL.RawQuery)
	}))
	server.Start()

	for target, want := range map[string]string{
		"/me?max-age=60":   "private, max-age=60",
		"/me?public":       "public",
		"/open?max-age=60": "max-age=60",
	} {
		response := testenv.Must(alice.Client().Get(server.URL + target))
		response.Body.Close()

		if got := response.Header.Get("Cache-Control"); got != want {
			t.Errorf("%s: Cache-Control is %q, want %q", target, got, want)
		}
	}
}
