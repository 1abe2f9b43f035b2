package verifier_test

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/verifiertest"
)

// A stall is the rest of a body, which never comes.
type stall struct{ context.Context }

func (s stall) Read([]byte) (int, error) {
	<-s.Done()
	return 0, s.Err()
}

func TestStalledUploadsOfOneCallerKeepNobodyOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow, honest := verifiertest.NewAgent("example.com/slow"), verifiertest.NewAgent("example.com/honest")
		handler := testenv.Must(verifier.New(verifier.Config{
			Origins: []string{"https://api.test"}, Authorize: verifier.AnyCaller,
			Resolver: verifiertest.Agents{slow, honest}, Logger: slog.New(slog.DiscardHandler),
		})).Middleware(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))

		body := strings.Repeat("x", 1<<20)
		for range 500 {
			request := slow.NewRequest(http.MethodPost, "https://api.test/", "x").WithContext(t.Context())
			request.ContentLength = int64(len(body))
			request.Body = io.NopCloser(io.MultiReader(strings.NewReader(body[:len(body)*6/10]), stall{t.Context()}))

			go handler.ServeHTTP(httptest.NewRecorder(), request)
			synctest.Wait()
		}

		w := httptest.NewRecorder()
		handler.ServeHTTP(w, honest.NewRequest(http.MethodPost, "https://api.test/", body))
		if w.Code != http.StatusOK {
			t.Errorf("the honest caller got %d: %s", w.Code, w.Body)
		}
	})
}
