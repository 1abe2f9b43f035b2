package agentjson_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/client/agentjson"
	"github.com/didwba/didwba/internal/testenv"
	agentjsonprotocol "github.com/didwba/didwba/protocol/agentjson"
)

func TestCallbackKnownAnswer(t *testing.T) {
	const (
		stamp     = "1798215973"
		signature = "07eb220f5fbf0e05a93b88d24fca08e5bd07f1fb0f277a3adf81c021e678c985"
		body      = `{"message_id":"0016e593-bbf0-4159-9100-10167a4cb130","response_id":"32732ba1-114f-4e55-83d5-ee7abaf83499","body":"done","structured_data":{},"responded_by":"api","responded_at":"2026-12-25T16:26:13.000Z"}`
	)
	type delivery struct {
		name, stamp, signature, body string
		skew                         time.Duration
		unknown                      bool
		fault                        error
		status, received             int
	}
	var d delivery
	var received []agentjsonprotocol.Callback
	handler := testenv.Must(agentjson.NewCallbackHandler(agentjson.CallbackConfig{
		Token: "test-token",
		Now:   func() time.Time { return time.Unix(1798215973, 0).Add(d.skew) },
		Sent:  func(id string) bool { return !d.unknown && strings.HasPrefix(id, "0016e593") },
		Receive: func(_ context.Context, c agentjsonprotocol.Callback) error {
			received = append(received, c)
			return d.fault
		},
	}))
	for _, d = range []delivery{
		{"changed body", stamp, signature, body + " ", 0, false, nil, 401, 0},
		{"changed time", "1798215974", signature, body, 0, false, nil, 401, 0},
		{"no signature", stamp, "", body, 0, false, nil, 401, 0},
		{"no time", "", signature, body, 0, false, nil, 401, 0},
		{"old", stamp, signature, body, 301 * time.Second, false, nil, 401, 0},
		{"early", stamp, signature, body, -301 * time.Second, false, nil, 401, 0},
		{"large", stamp, signature, strings.Repeat(" ", 1<<20+1), 0, false, nil, 413, 0},
		{"not ours", stamp, signature, body, 0, true, nil, 404, 0},
		{"receiver fails", stamp, signature, body, 0, false, errors.New("full"), 500, 1},
		{"retry", stamp, signature, body, 0, false, nil, 204, 2},
		{"repeat", stamp, signature, body, 300 * time.Second, false, nil, 204, 2},
	} {
		req, w := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(d.body)), httptest.NewRecorder()
		req.Header.Set("X-AgentInbox-Timestamp", d.stamp)
		req.Header.Set("X-AgentInbox-Signature", d.signature)
		handler.ServeHTTP(w, req)
		if w.Code != d.status || len(received) != d.received {
			t.Fatalf("%s: status %d, %d received", d.name, w.Code, len(received))
		}
	}
	if got := received[1]; got.Body != "done" || got.RespondedBy != "api" {
		t.Errorf("received %+v", got)
	}
}

func TestCallbackNeedsARealToken(t *testing.T) {
	for _, token := range []string{"", "unsigned"} {
		if _, err := agentjson.NewCallbackHandler(agentjson.CallbackConfig{Token: token}); err == nil || !strings.Contains(err.Error(), "poll") {
			t.Errorf("%q: %v", token, err)
		}
	}
}
