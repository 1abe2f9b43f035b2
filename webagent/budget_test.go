package webagent

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/verifiertest"
	"github.com/didwba/didwba/webagent/internal/description"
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

// admit returns, by location, the contexts of requests whose callers the verifier has admitted.
func admit(locations ...string) (*verifier.Verifier, map[string]context.Context) {
	var callers verifiertest.Agents
	for _, location := range locations {
		callers = append(callers, verifiertest.NewAgent(location))
	}

	admitting := testenv.Must(verifier.New(verifier.Config{
		Origins:   []string{"https://api.test"},
		Authorize: verifier.AnyCaller,
		Resolver:  callers,
		Logger:    slog.New(slog.DiscardHandler),
	}))

	contexts := map[string]context.Context{}
	for i, caller := range callers {
		verified, _ := admitting.Verify(caller.NewRequest(http.MethodGet, "https://api.test/", ""))
		contexts[locations[i]] = verified.Context()
	}

	return admitting, contexts
}

func TestASlowReaderHoldsOnlyItsOwnShare(t *testing.T) {
	locations := []string{"host.test/slow", "host.test/next", "flood.test"}
	for i := range 16 {
		locations = append(locations, fmt.Sprint("n", i, ".flood.test"))
	}
	admitting, contexts := admit(locations...)

	type answerKey struct{}
	action := Action{ID: "a", Run: func(ctx context.Context, _ *Call) (*Result, error) {
		return &Result{Body: strings.NewReader(ctx.Value(answerKey{}).(string))}, nil
	}}

	config := Config{Origin: "https://api.test", Verifier: admitting}
	agent := testenv.Must(New(config, action))
	reloaded := testenv.Must(agent.Reconfigured(config, action))

	// With no declared length, each counts as the largest that there may be.
	call := func(to *Agent, w http.ResponseWriter, sender, message, answer string) {
		ctx := context.WithValue(contexts[sender], answerKey{}, answer)
		unsized := io.MultiReader(strings.NewReader(message + "{}"))
		request := httptest.NewRequestWithContext(ctx, http.MethodPost, description.ActionsPrefix+"a", unsized)

		testenv.Check(to.ServeVerified(w, request))
	}
	statusOf := func(sender, message, answer string) int {
		recorder := httptest.NewRecorder()
		call(reloaded, recorder, sender, message, answer)

		return recorder.Code
	}

	large := strings.Repeat(" ", smallSize+1)

	for _, test := range []struct {
		message, answer string
		refusal         int
	}{{large, "", http.StatusServiceUnavailable}, {"", large, http.StatusBadGateway}} {
		synctest.Test(t, func(t *testing.T) {
			resume := make(chan struct{})
			var stalled sync.WaitGroup
			stall := func(sender string) {
				reader := stalledReader{httptest.NewRecorder(), resume}
				stalled.Go(func() { call(agent, reader, sender, test.message, test.answer) })
			}

			for i := range 16 {
				stall("host.test/slow")
				stall(fmt.Sprint("n", i, ".flood.test"))
			}
			synctest.Wait()

			for sender, want := range map[string]int{
				"host.test/slow": test.refusal,
				"flood.test":     test.refusal,
				"host.test/next": http.StatusOK,
			} {
				if got := statusOf(sender, test.message, test.answer); got != want {
					t.Errorf("%s got %d, want %d", sender, got, want)
				}
				if got := statusOf(sender, "", "small"); got != http.StatusOK {
					t.Errorf("%s got %d for a small call", sender, got)
				}
			}

			close(resume)
			stalled.Wait()
		})
	}

	if left := len(agent.memory.messages.shares) + len(agent.memory.answers.shares); left != 0 {
		t.Errorf("%d shares are still in use", left)
	}
}
