package webagent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/staticpage"
	"github.com/didwba/didwba/protocol/agentjson"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/webagent/internal/compact"
	"github.com/didwba/didwba/webagent/internal/description"
)

const (
	maxMessageSize = 10 << 20
	// maxUnsignedMessageSize lets a request with no caller fill no more of a buffer than its headers could.
	maxUnsignedMessageSize = 64 << 10
	// maxAnswerSize bounds a result, which is held whole in order to be wrapped in a protocol's message.
	maxAnswerSize = 8 << 20
)

var (
	errTooLarge = errors.New("past the limit")
	errNoMemory = errors.New("the sender has too many large calls under way")
)

// An exchange is one request to an endpoint, on its way to a response. Each protocol's file reads the request, calls
// [exchange.run], and encodes the outcome.
type exchange struct {
	agent   *Agent
	request *http.Request
	// caller is zero if the request has none.
	caller verifier.Caller
	// mayAnswer is false while the sender is a stranger who has reached nothing that is open to strangers. Such a
	// sender gets the verifier's refusal in place of the response.
	mayAnswer bool
	// releases give back the memory that the exchange has reserved.
	releases []func()
}

// respond hands the request to the protocol of its path.
func (e *exchange) respond() response {
	path := e.request.URL.Path

	if messageID, ok := strings.CutPrefix(path, description.PollPrefix); ok {
		return e.respondToPoll(messageID)
	}

	if actionID, ok := strings.CutPrefix(path, description.ActionsPrefix); ok {
		return e.respondToPlainCall(actionID)
	}

	if e.request.Method != http.MethodPost {
		return wrongMethod(http.MethodPost)
	}

	if path == description.A2APath {
		return e.respondToA2A()
	}

	return e.respondToMessage()
}

func (e *exchange) hasCaller() bool {
	return !e.caller.DID.IsZero()
}

// readJSON decodes the request's body. An empty body is an empty object.
func (e *exchange) readJSON(message any) *failure {
	limit := int64(maxMessageSize)
	tooLarge := "the message is larger than 10 MiB"

	if !e.hasCaller() {
		limit = maxUnsignedMessageSize
		tooLarge = "the message is larger than 64 KiB"
	}

	body, err := e.readWhole(&e.agent.memory.messages, e.request.Body, e.request.ContentLength, limit)

	switch {
	case errors.Is(err, errTooLarge):
		return &failure{status: http.StatusRequestEntityTooLarge, message: tooLarge}
	case errors.Is(err, errNoMemory):
		return &failure{
			status:     http.StatusServiceUnavailable,
			message:    err.Error() + "; try again shortly",
			retryAfter: []string{"1"},
		}
	case err != nil:
		return notJSON(err)
	}

	if len(body) == 0 {
		body = []byte("{}")
	}

	if err := document.CheckDepth(body); err != nil {
		return notJSON(err)
	}

	err = json.Unmarshal(body, message)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return badRequest("%s cannot be a JSON %s", cmp.Or(mismatch.Field, "the message"), mismatch.Value)
	}
	if err != nil {
		return notJSON(err)
	}

	return nil
}

func notJSON(err error) *failure {
	return badRequest("the message is not JSON: %v", err)
}

// readWhole reads a body of at most limit bytes. A large body counts against the sender's share of a budget until the
// exchange ends. The declared length is not positive if it is unknown.
func (e *exchange) readWhole(budget *budget, body io.Reader, declared, limit int64) ([]byte, error) {
	if body == nil {
		return nil, nil
	}
	if declared > limit {
		return nil, errTooLarge
	}

	start, err := io.ReadAll(io.LimitReader(body, smallSize+1))
	if err != nil || len(start) <= smallSize {
		return start, err
	}
	if limit <= smallSize {
		return nil, errTooLarge
	}

	if declared <= 0 {
		declared = limit
	}

	release, err := budget.reserve(e.request.Context(), e.caller.DID.String(), declared)
	if err != nil {
		return nil, errNoMemory
	}
	e.releases = append(e.releases, release)

	whole, err := io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(start), body), limit+1))
	if int64(len(whole)) > limit {
		return nil, errTooLarge
	}

	return whole, err
}

func (e *exchange) releaseMemory() {
	for _, release := range e.releases {
		release()
	}
}

// shownIDs returns the ids of the actions that the caller is shown.
func (e *exchange) shownIDs() []string {
	return e.agent.catalog.ShownIDs(e.caller.Level)
}

func (e *exchange) isShown(action *servedAction) bool {
	return e.agent.catalog.Shows(e.caller.Level, action.ID)
}

// takesFreeForm reports whether the caller is shown an action that receives messages in words.
func (e *exchange) takesFreeForm() bool {
	return e.agent.freeForm != nil && e.isShown(e.agent.freeForm)
}

// actionList is the answer to a free-form message that no action receives.
func (e *exchange) actionList() json.RawMessage {
	return compact.JSON(struct {
		Message string   `json:"message"`
		Actions []string `json:"available_actions"`
	}{
		Message: "This agent takes no free-form messages. Call one of its actions.",
		Actions: e.shownIDs(),
	})
}

// A response is what an endpoint sends.
type response struct {
	status int
	header http.Header
	body   []byte
}

func jsonResponse(status int, value any) response {
	return response{status: status, header: http.Header{"Content-Type": {staticpage.JSON}}, body: compact.JSON(value)}
}

// plainFailure encodes a failure as agent.json does. AWAS has the same form.
func plainFailure(failed *failure) response {
	return jsonResponse(failed.status, agentjson.Refusal{Error: failed.message}).withRetryAfter(failed)
}

func wrongMethod(allowed string) response {
	refusal := plainFailure(&failure{status: http.StatusMethodNotAllowed, message: "this endpoint takes " + allowed})
	refusal.header.Set("Allow", allowed)

	return refusal
}

// withRetryAfter adds the Retry-After of a failure, if it has one.
func (r response) withRetryAfter(failed *failure) response {
	if failed.retryAfter != nil {
		r.header["Retry-After"] = failed.retryAfter
	}

	return r
}

func (r response) write(w http.ResponseWriter) {
	header := w.Header()
	maps.Copy(header, r.header)
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")

	w.WriteHeader(r.status)
	_, _ = w.Write(r.body) // A caller that has gone needs no answer.
}
