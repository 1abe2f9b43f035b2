package resolver

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/didwba/didwba/did"
)

// A web stands in for many hosts, on synctest's clock. A URL with no page hangs.
type web struct {
	*testing.T
	*Resolver

	lock  sync.Mutex
	pages map[string]page
	open  int // requests that await their answer
}

type page struct {
	delay   time.Duration
	handler http.HandlerFunc
	// endless makes the body hang in place of its end.
	endless bool
}

func onWeb(t *testing.T, test func(*web)) {
	synctest.Test(t, func(t *testing.T) {
		w := &web{T: t, pages: map[string]page{}}
		w.restart(Config{})

		test(w)

		time.Sleep(time.Minute) // ends what is still under way
	})
}

func (w *web) restart(config Config) {
	w.Resolver = New(config)
	w.transport = w
}

func (w *web) RoundTrip(r *http.Request) (*http.Response, error) {
	w.lock.Lock()
	served, found := w.pages[r.URL.String()]
	w.lock.Unlock()

	w.countOpen(+1)
	defer w.countOpen(-1)

	if !found {
		served.delay = time.Hour
	}

	select {
	case <-time.After(served.delay):
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}

	recorder := httptest.NewRecorder()
	served.handler(recorder, r)

	response := recorder.Result()
	if served.endless {
		response.Body = io.NopCloser(io.MultiReader(response.Body, hangingReader{r.Context()}))
	}

	return response, nil
}

func (w *web) countOpen(change int) {
	w.lock.Lock()
	defer w.lock.Unlock()

	w.open += change
}

// openRequests returns how many requests await an answer, once all else is still.
func (w *web) openRequests() int {
	synctest.Wait()

	w.lock.Lock()
	defer w.lock.Unlock()

	return w.open
}

type hangingReader struct{ ctx context.Context }

func (h hangingReader) Read([]byte) (int, error) {
	<-h.ctx.Done()

	return 0, h.ctx.Err()
}

func (w *web) set(id did.DID, served page) {
	w.lock.Lock()
	defer w.lock.Unlock()

	w.pages[id.URL()] = served
}

func (w *web) serve(doc *did.Document, header ...string) *did.Document {
	w.set(doc.ID(), page{handler: text(doc.JSON(), header...)})

	return doc
}
