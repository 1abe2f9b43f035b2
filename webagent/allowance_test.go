package webagent

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/didwba/didwba/verifier"
)

// A stalledReader is a caller that does not read its answer until it is told to.
type stalledReader struct {
	*httptest.ResponseRecorder
	resume <-chan struct{}
}

func (s stalledReader) Write(p []byte) (int, error) {
	if s.Code == http.StatusOK {
		<-s.resume
	}

	return len(p), nil
}

func TestASlowReaderHoldsOnlyItsOwnAllowance(t *testing.T) {
	catalog := load("openapi: 3.1.0\npaths: {/a: {get: {operationId: a}}}").Catalog(nil)
	large := strings.Repeat(" ", smallSize+1)

	// With no declared length, each counts as the largest that there may be.
	call := func(w http.ResponseWriter, sender, message, answer string) int {
		send := func(*http.Request) (*http.Response, *verifier.Refusal) {
			body := io.NopCloser(strings.NewReader(answer))
			return &http.Response{StatusCode: http.StatusOK, ContentLength: -1, Body: body}, nil
		}
		unsized := io.MultiReader(strings.NewReader(message + "{}"))
		request := httptest.NewRequest(http.MethodPost, pathActions+"a", unsized)

		return catalog.Serve(w, Call{Request: request, Sender: sender, Send: send})
	}

	for _, test := range []struct {
		message, answer string
		refusal         int
	}{{large, "", http.StatusServiceUnavailable}, {"", large, http.StatusBadGateway}} {
		synctest.Test(t, func(t *testing.T) {
			resume := make(chan struct{})
			var stalled sync.WaitGroup
			stall := func(sender string) {
				reader := stalledReader{httptest.NewRecorder(), resume}
				stalled.Go(func() { call(reader, sender, test.message, test.answer) })
			}

			for i := range 16 {
				stall("did:wba:host.test:slow")
				stall(fmt.Sprint("did:wba:n", i, ".flood.test"))
			}
			synctest.Wait()

			for sender, want := range map[string]int{
				"did:wba:host.test:slow": test.refusal,
				"did:wba:flood.test":     test.refusal,
				"did:wba:host.test:next": http.StatusOK,
			} {
				if got := call(httptest.NewRecorder(), sender, test.message, test.answer); got != want {
					t.Errorf("%s got %d, want %d", sender, got, want)
				}
				if got := call(httptest.NewRecorder(), sender, "", "small"); got != http.StatusOK {
					t.Errorf("%s got %d for a small call", sender, got)
				}
			}

			close(resume)
			stalled.Wait()
		})
	}

	if left := len(catalog.agent.messages.inUse) + len(catalog.agent.answers.inUse); left != 0 {
		t.Errorf("%d allowances are still in use", left)
	}
}
