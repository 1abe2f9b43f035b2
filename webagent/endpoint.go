package webagent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/openapi"
	"github.com/didwba/didwba/verifier"
)

const (
	maxMessageSize = 10 << 20
	// A stranger may fill no more of a buffer than its headers could.
	maxUnprovenSize = 64 << 10
	// An answer is held whole, to be wrapped. A larger one needs a direct call.
	maxAnswerSize = 8 << 20
)

// IsEndpoint reports whether a path is one where the agent takes calls. Such a
// request never reaches the service as it is.
func IsEndpoint(path string) bool {
	return path == pathA2A || path == pathInbox || IsPoll(path) || strings.HasPrefix(path, pathActions)
}

// IsPoll reports whether an endpoint only gives the result of an earlier call.
func IsPoll(path string) bool { return strings.HasPrefix(path, pathInbox+"/") }

// A Call is a request to an endpoint, with what the gateway knows of it.
type Call struct {
	*http.Request
	// Sender is the caller's DID.
	Sender string
	// Level is the caller's level.
	Level string
	// Unproven, if set, is the answer to all but a call of an open route.
	Unproven *verifier.Refusal
	// Send applies the policy to an operation's request, and sends it to the service.
	Send func(*http.Request) (*http.Response, *verifier.Refusal)
}

type exchange struct {
	Call
	catalog *Catalog
	w       http.ResponseWriter
	reached bool // the policy has let the call through
	status  int
	// releases give back the allowances that the call has taken.
	releases []func()
}

// Serve answers a call, and returns the status. With 0 it has written nothing, and
// the answer is [Call.Unproven].
func (c *Catalog) Serve(w http.ResponseWriter, call Call) int {
	x := &exchange{Call: call, catalog: c, w: w}
	defer x.release()

	path := call.URL.Path

	method := http.MethodPost
	if IsPoll(path) {
		method = http.MethodGet
	}

	switch {
	case call.Method != method:
		w.Header().Set("Allow", method)
		x.failPlainly(&fault{status: http.StatusMethodNotAllowed, message: "this endpoint takes " + method})
	case path == pathA2A:
		c.agent.serveA2A(x)
	case path == pathInbox:
		c.agent.serveInbox(x)
	case IsPoll(path):
		c.agent.servePoll(x)
	default:
		c.agent.serveAction(x)
	}

	return x.status
}

func (x *exchange) mayAnswer() bool { return x.Unproven == nil || x.reached }

func (x *exchange) send(status int, body []byte) {
	if !x.mayAnswer() {
		return
	}
	x.w.Header().Set("Cache-Control", "no-store")
	x.w.Header().Set("X-Content-Type-Options", "nosniff")
	x.w.WriteHeader(status)
	x.status = status
	_, _ = x.w.Write(body) //nolint:gosec // never HTML of ours; a caller that has gone needs no answer
}

func (x *exchange) sendJSON(status int, value any) {
	x.w.Header().Set("Content-Type", "application/json")
	x.send(status, encode(value))
}

// A fault is why a call has no result. Each protocol words it in its own form.
type fault struct {
	status   int
	message  string
	upstream *answer // if the service itself said no
}

func badArguments(format string, args ...any) *fault {
	return &fault{status: http.StatusBadRequest, message: fmt.Sprintf(format, args...)}
}

// failPlainly writes the error form of agent.json and AWAS.
func (x *exchange) failPlainly(f *fault) {
	x.sendJSON(f.status, struct {
		Error string `json:"error"`
	}{f.message})
}

var (
	errTooLarge    = errors.New("past the limit")
	errNoAllowance = errors.New("the sender has too many large calls under way")
)

// hold reads a whole body of at most limit bytes. A large one counts against the sender's
// allowance until the call ends. The declared length is negative if it is unknown.
func (x *exchange) hold(from *allowances, body io.Reader, declared, limit int64) ([]byte, error) {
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

	if declared < 0 {
		declared = limit
	}
	release, err := from.take(x.Context(), x.Sender, declared)
	if err != nil {
		return nil, errNoAllowance
	}
	x.releases = append(x.releases, release)

	whole, err := io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(start), body), limit+1))
	if int64(len(whole)) > limit {
		return nil, errTooLarge
	}
	return whole, err
}

func (x *exchange) release() {
	for _, release := range x.releases {
		release()
	}
}

func (x *exchange) decode(message any) *fault {
	limit := int64(maxMessageSize)
	if x.Unproven != nil {
		limit = maxUnprovenSize
	}

	body, err := x.hold(&x.catalog.agent.messages, x.Body, x.ContentLength, limit)
	if errors.Is(err, errTooLarge) {
		return &fault{status: http.StatusRequestEntityTooLarge, message: "the message is larger than 10 MiB"}
	}
	if errors.Is(err, errNoAllowance) {
		x.w.Header().Set("Retry-After", "1")
		return &fault{status: http.StatusServiceUnavailable, message: err.Error() + "; try again shortly"}
	}

	if len(body) == 0 {
		body = []byte("{}")
	}
	if err = cmp.Or(err, document.CheckDepth(body)); err == nil {
		err = json.Unmarshal(body, message)
	}

	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return badArguments("%s cannot be a JSON %s", cmp.Or(wrong.Field, "the message"), wrong.Value)
	}
	if err != nil {
		return badArguments("the message is not JSON: %v", err)
	}
	return nil
}

// An answer is the service's response, read whole.
type answer struct {
	status int
	header http.Header
	body   []byte
}

// NotAllowed is what a caller is told of an action that is not for its level.
const NotAllowed = "this server's policy does not allow the caller's DID this action"

// run is the one way from any face to the service. A fault of the service's own
// comes with its answer.
func (x *exchange) run(one *action, arguments map[string]json.RawMessage) (*answer, *fault) {
	request, err := one.request(x.Context(), arguments)
	if err != nil && !x.catalog.shows(x.Level, one) {
		// What is wrong with the arguments would describe the action.
		return nil, &fault{status: http.StatusForbidden, message: NotAllowed}
	}
	if err != nil {
		return nil, badArguments("%v", err)
	}

	resp, refusal := x.Send(request)
	x.reached = refusal == nil || refusal != x.Unproven
	if refusal != nil {
		return nil, &fault{status: refusal.Status, message: refusal.Detail}
	}
	defer resp.Body.Close()

	if request.Method == http.MethodHead {
		resp.ContentLength = 0 // it is that of a GET
	}

	body, err := x.hold(&x.catalog.agent.answers, resp.Body, resp.ContentLength, maxAnswerSize)
	if errors.Is(err, errNoAllowance) {
		const message = "the action was run, but its answer was dropped: "
		return nil, &fault{status: http.StatusBadGateway, message: message + err.Error()}
	}
	if err != nil {
		const message = "the action was run, but its answer broke off or is larger than 8 MiB"
		return nil, &fault{status: http.StatusBadGateway, message: message}
	}

	a := &answer{status: resp.StatusCode, header: resp.Header, body: body}
	if a.status == http.StatusTooManyRequests {
		x.w.Header()["Retry-After"] = a.header["Retry-After"]
	}
	return a, a.fault()
}

func (a *action) request(ctx context.Context, arguments map[string]json.RawMessage) (*http.Request, error) {
	if err := a.validator.Check(arguments); err != nil {
		return nil, err
	}

	request, err := a.Request(ctx, a.server, arguments)
	if errors.Is(err, openapi.ErrOtherOperation) {
		return nil, openapi.ErrOtherOperation // without its id, since that operation may be hidden
	}
	return request, err
}

// fault returns nil if the service did as it was asked.
func (a *answer) fault() *fault {
	status := http.StatusBadRequest

	switch {
	case a.status/100 == 2:
		return nil
	case a.status == http.StatusUnauthorized || a.status == http.StatusForbidden:
		status = http.StatusForbidden // a 401 would say that the signature was at fault
	case a.status == http.StatusTooManyRequests:
		status = a.status
	case a.status/100 != 4:
		status = http.StatusBadGateway
	}

	message := fmt.Sprintf("the service answered HTTP %d: %s", a.status, a.excerpt())
	return &fault{status: status, message: message, upstream: a}
}

func (a *answer) isText() bool { return utf8.Valid(a.body) }

// content returns the body as JSON if it is that, or else as text if it is that.
func (a *answer) content() (text string, data json.RawMessage) {
	switch body := bytes.TrimSpace(a.body); {
	case len(body) == 0:
		return "", encode(map[string]int{"status": a.status})
	case !a.isText():
		return "", nil
	case json.Valid(body) && !strings.HasPrefix(a.header.Get("Content-Type"), "text/html"):
		return "", body
	}
	return string(a.body), nil
}

func (a *answer) excerpt() json.RawMessage {
	text, data := a.content()
	if data != nil && len(data) <= 2000 {
		return data
	}
	return document.Quote(fmt.Sprintf("%.2000s", text+string(data)))
}

// fromWords makes arguments of a free-form message, or returns nil if none takes text.
func (a *action) fromWords(subject, body string) map[string]json.RawMessage {
	schema := document.Lenient[struct {
		Properties document.Object
		Required   []string
	}](a.Input)
	var texts []string
	for _, m := range schema.Properties {
		if slices.Contains(document.Lenient[struct{ Type document.List[string] }](m.Value).Type, "string") {
			texts = append(texts, m.Name)
		}
	}
	if slices.Contains(texts, "subject") && slices.Contains(texts, "body") {
		return map[string]json.RawMessage{"subject": document.Quote(cmp.Or(subject, fmt.Sprintf("%.80s", body))), "body": document.Quote(body)}
	}
	if texts == nil {
		return nil
	}
	name := texts[max(0, slices.IndexFunc(texts, func(name string) bool { return slices.Contains(schema.Required, name) }))]
	return map[string]json.RawMessage{name: document.Quote(strings.TrimSpace(subject + "\n\n" + body))}
}

// ids returns those of the actions that the caller is shown.
func (x *exchange) ids() []string {
	return x.catalog.view(x.catalog.byLevel[x.Level], false).ids()
}

// takesWords reports whether the caller is shown an operation that receives messages in words.
func (x *exchange) takesWords() bool {
	freeForm := x.catalog.agent.freeForm

	return freeForm != nil && x.catalog.shows(x.Level, freeForm)
}

// menu answers words that no operation receives.
func (x *exchange) menu() json.RawMessage {
	return encode(struct {
		Message string   `json:"message"`
		Actions []string `json:"available_actions"`
	}{"This agent takes no free-form messages. Call one of its actions.", x.ids()})
}
