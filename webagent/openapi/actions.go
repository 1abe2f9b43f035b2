package openapi

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	spec "github.com/didwba/didwba/internal/openapi"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/webagent"
)

// callerHeader tells the service who called.
const callerHeader = "X-Didwba-Did"

// AgentConfig returns a config with the agent's origin and free-form action, and the file's title, description and
// version. Add who may call.
func (s *Service) AgentConfig() webagent.Config {
	return webagent.Config{
		Origin:      s.origin.String(),
		Name:        s.name,
		Description: s.description,
		Version:     s.version,
		FreeForm:    s.freeForm,
	}
}

// Actions returns one action for each operation that is offered, in the file's order. Its id is the operationId. GET
// and HEAD are read-only, unless the operation's x-effect says "write"; other methods are if it says "read".
// Each has AllowPartialCheck, so an argument whose schema does not compile is left for the service to check.
//
// An action sends its request through transport, with the caller's DID in the header X-Didwba-Did, and follows no
// redirect. A transport refuses a request by returning a [*webagent.Refusal]. If transport is nil, requests go
// straight to the upstream, which has five minutes to start its answer.
func (s *Service) Actions(transport http.RoundTripper) []webagent.Action {
	if transport == nil {
		transport = newTransport()
	}

	actions := make([]webagent.Action, len(s.offered))
	for i, offered := range s.offered {
		actions[i] = webagent.Action{
			ID:          offered.ID,
			Description: offered.summary,
			ReadOnly:    !offered.Writes,
			InputSchema: offered.Input,
			// OpenAPI's patterns are those of JavaScript, and Go cannot compile all of them.
			AllowPartialCheck: true,
			Run: func(ctx context.Context, call *webagent.Call) (*webagent.Result, error) {
				return s.send(ctx, transport, offered, call)
			},
		}
	}

	return actions
}

// newTransport uses no HTTP proxy, since a proxy would be told who is calling.
func newTransport() *http.Transport {
	const connectTimeout = 10 * time.Second

	return &http.Transport{
		DialContext:           (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout:   connectTimeout,
		ResponseHeaderTimeout: 5 * time.Minute,
		ForceAttemptHTTP2:     true,
		MaxIdleConnsPerHost:   256,
		// A write that meets a connection just as the service closes it is lost, so idle ones are closed here first.
		IdleConnTimeout: 500 * time.Millisecond,
	}
}

// send runs one operation at the upstream.
func (s *Service) send(
	ctx context.Context, transport http.RoundTripper, offered *operation, call *webagent.Call,
) (*webagent.Result, error) {
	if s.upstream.Host == "" {
		return nil, errors.New("the service has no upstream")
	}

	server := *offered.server
	server.Scheme = s.upstream.Scheme
	server.Host = s.upstream.Host

	request, err := offered.Request(ctx, &server, call.Arguments)
	if errors.Is(err, spec.ErrOtherOperation) {
		// The whole error names the other operation, which may be hidden from this caller.
		err = spec.ErrOtherOperation
	}
	if err != nil {
		return nil, webagent.Refuse(http.StatusBadRequest, err.Error())
	}

	request.Header.Del(callerHeader)
	if caller, ok := verifier.CallerFrom(ctx); ok {
		request.Header.Set(callerHeader, caller.DID.String())
	}

	response, err := transport.RoundTrip(request) //nolint:bodyclose // the agent closes a result's body
	if err != nil {
		return nil, transportError(err)
	}

	result := &webagent.Result{Status: response.StatusCode, Header: response.Header, Body: response.Body}

	// The length of an answer to HEAD is that of a body which is not sent.
	if request.Method != http.MethodHead {
		result.Size = response.ContentLength
	}

	return result, nil
}

// transportError passes on a transport's own refusal. For any other error the caller learns only that there was no
// answer, since the cause may name internal hosts.
func transportError(err error) error {
	if _, ok := errors.AsType[*webagent.Refusal](err); ok {
		return err
	}

	return &webagent.Refusal{
		Status:  http.StatusBadGateway,
		Message: "the service behind this agent did not answer",
		Cause:   fmt.Errorf("calling the service: %w", err),
	}
}
